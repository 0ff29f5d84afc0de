"""The released import path of `protocols.text`."""

from .protocols.text import REACT_SYSTEM, EnvelopeProtocol, TextProtocol, parse_step

__all__ = ["REACT_SYSTEM", "EnvelopeProtocol", "TextProtocol", "parse_step"]

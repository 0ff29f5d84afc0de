"""The released import path of `protocols.base`."""

from .protocols.base import Protocol, ToolCall

__all__ = ["Protocol", "ToolCall"]

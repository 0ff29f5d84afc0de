"""The released import path of `protocols.parsing`."""

from .protocols.parsing import MAX_REPLY_CHARS, Answer, Call, parse_arguments, parse_reply, strip_reasoning

__all__ = ["MAX_REPLY_CHARS", "Answer", "Call", "parse_arguments", "parse_reply", "strip_reasoning"]

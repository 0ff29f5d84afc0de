"""JSON as models write it. Valid JSON reads as `json.loads` reads it, and nothing unfinished is ever completed.

Also taken: Python literals, bare keys, trailing commas, comments, raw control characters and invalid escapes.
`json` itself is not tried first, because each of its errors counts the lines of the whole reply.
"""

import re
from typing import Any

from .steps import SPACE, Malformed, skip

MAX_DEPTH = 100

_GAP = re.compile(r"\s+|\\[nrt]|(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_QUOTE = re.compile(r"""([rRuU]?)("{3}|'{3}|["'“‘]|<\|"\|>|<escape>)""")
_CLOSING_QUOTE = {"“": "”", "‘": "’"}
_HEX = "[0-9a-fA-F]"
_SURROGATE_PAIR = rf"u([dD][89abAB]{_HEX}{{2}})\\u([dD][c-fC-F]{_HEX}{{2}})"
_ESCAPE = re.compile(rf"\\(?:{_SURROGATE_PAIR}|u{_HEX}{{4}}|x{_HEX}{{2}}|U00(?:0{_HEX}|10){_HEX}{{4}}|.)", re.DOTALL)
_ESCAPED = {'"': '"', "\\": "\\", "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORD = re.compile(r"[\w$][\w$.-]*")
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_FENCE = re.compile(r"(?:`{3,}|~{3,})[\w-]*|`{1,2}|<\|constrain\|>\w*|json\b|\*\*", re.IGNORECASE)


def skip_gap(text: str, at: int) -> int:
    while found := _GAP.match(text, at):
        at = found.end()
    return at


def skip_dressing(text: str, at: int) -> int:
    """Pass the white space and the opening of a fence or code span that may stand before arguments."""
    return skip(SPACE, text, skip(_FENCE, text, skip(SPACE, text, at)))


def read_value(text: str, at: int, depth: int = 0, *, python: bool = False) -> tuple[Any, int]:
    if depth > MAX_DEPTH:
        raise Malformed(len(text))
    if text.startswith("{{", at):  # copied from a prompt template
        value, at = read_value(text, at + 1, depth + 1, python=python)
        return value, _expect(text, at, "}")
    if text.startswith("{", at):
        return read_pairs(text, at + 1, "}", depth, python=python)
    if text.startswith(("[", "("), at):
        return _read_items(text, at + 1, "]" if text[at] == "[" else ")", depth, python)
    if quote := _QUOTE.match(text, at):
        return _read_string(text, quote, python)
    if number := _NUMBER.match(text, at):
        try:
            return (float if number[1] or number[2] else int)(number[0]), number.end()
        except ValueError:  # more digits than Python converts
            raise Malformed(number.end()) from None
    word = _WORD.match(text, at)
    if word and word[0].lower() in _CONSTANTS:
        return _CONSTANTS[word[0].lower()], word.end()
    raise Malformed(at)


def read_pairs(text: str, at: int, closer: str, depth: int = 0, *, python: bool = False) -> tuple[dict[str, Any], int]:
    """Read `key: value` or `key=value` pairs, from just inside their opening bracket."""
    pairs: dict[str, Any] = {}
    at = skip_gap(text, at)
    while not text.startswith(closer, at):
        if quote := _QUOTE.match(text, at):
            key, at = _read_string(text, quote, python)
        elif word := _WORD.match(text, at):
            key, at = word[0], word.end()
        else:
            raise Malformed(at)
        pairs[key], at = read_value(text, skip_gap(text, _expect(text, at, ":", "=", "：")), depth + 1, python=python)
        at = _skip_comma(text, at, closer)
    return pairs, at + 1


def read_arguments(text: str, at: int) -> tuple[dict[str, Any], int]:
    value, end = read_value(text, skip_dressing(text, at))
    arguments = as_arguments(value)
    if arguments is None:
        raise Malformed(end)
    return arguments, end


def as_arguments(value: Any) -> dict[str, Any] | None:
    """An object, or a string that holds one: OpenAI's shape encodes arguments twice."""
    if isinstance(value, str):
        try:
            value, _ = read_value(value, skip_gap(value, 0))
        except Malformed:
            return None
    return value if isinstance(value, dict) else None


def _read_items(text: str, at: int, closer: str, depth: int, python: bool) -> tuple[list[Any], int]:
    items = []
    at = skip_gap(text, at)
    while not text.startswith(closer, at):
        item, at = read_value(text, at, depth + 1, python=python)
        items.append(item)
        at = _skip_comma(text, at, closer)
    return items, at + 1


def _expect(text: str, at: int, *signs: str) -> int:
    at = skip_gap(text, at)
    if not text.startswith(signs, at):
        raise Malformed(at)
    return at + 1


def _skip_comma(text: str, start: int, closer: str) -> int:
    at = skip_gap(text, start)
    if text.startswith((",", "，"), at):
        return skip_gap(text, at + 1)
    # On one line, a missing comma is more likely an unescaped quote, and then the string's end is unknown.
    if text.startswith(closer, at) or text.find("\n", start, at) >= 0:
        return at
    raise Malformed(at)


def _read_string(text: str, quote: re.Match[str], python: bool) -> tuple[str, int]:
    closer = _CLOSING_QUOTE.get(quote[2], quote[2])
    is_token = closer.startswith("<")  # Gemma's delimiters, between which nothing is escaped
    for found in re.compile(re.escape(closer) + ("" if is_token else r"|\\."), re.DOTALL).finditer(text, quote.end()):
        if found[0] == closer:
            body = text[quote.end() : found.start()]
            if is_token or quote[1] in ("r", "R"):
                return body, found.end()
            return _ESCAPE.sub(_python_escape if python or closer != '"' else _json_escape, body), found.end()
    raise Malformed(len(text))


def _json_escape(found: re.Match[str]) -> str:
    escape = found[0]
    if found[1]:
        return bytes.fromhex(found[1] + found[2]).decode("utf-16-be")
    if escape[1] == "u" and len(escape) > 2:
        return chr(int(escape[2:], 16))
    return _ESCAPED.get(escape[1], escape)


def _python_escape(found: re.Match[str]) -> str:
    escape = found[0]
    if escape[1] in "xU" and len(escape) > 2:
        return chr(int(escape[2:], 16))
    return "'" if escape[1] == "'" else _json_escape(found)

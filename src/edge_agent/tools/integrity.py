"""What a model cannot see of a file, and so must not change: its encoding, and the keys that were masked."""

import re
from collections.abc import Iterable

from ..common.keys import MASK, known_keys, redact
from ..errors import ToolError
from .words import Span

_NOT_UTF_8 = re.compile("[\ud800-\udfff]")  # how such bytes pass through our text
_NOT_ASCII = re.compile("[^\0-\x7f]")
_UTF_16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")
# Shift-JIS, GBK and Big5 end a character with such a byte, and GB18030 also has digits inside one.
_SECOND_BYTE = re.compile(r"(?<=[^\0-\x7f\ufeff])(?:[@-~]|\d[^\0-\x7f]\d)|(?<=[^\0-\x7f]\d[^\0-\x7f])\d")
_CONVERT = "Only the user can convert it to UTF-8."


def is_utf_8(text: str) -> bool:
    return text.isascii() or not _NOT_UTF_8.search(text)


def check_encoding(before: str, after: str) -> None:
    """We do not guess an encoding, so a file that is not UTF-8 takes only what all such files spell alike: ASCII."""
    if is_utf_8(before):
        if not is_utf_8(after):
            raise ToolError("the text holds half of a character (a lone surrogate). Write the character itself.")
    elif before.startswith(_UTF_16_MARKS):
        raise ToolError(f"this file is UTF-16, and cannot be changed. {_CONVERT}")
    elif added := _NOT_ASCII.findall("".join(sorted(set(after) - set(before)))):
        shown = "".join(added[:10])
        raise ToolError(f"this file is not UTF-8, so {shown!r} cannot be written in its encoding. {_CONVERT}")


def check_whole_characters(text: str, spans: Iterable[Span]) -> None:
    if not is_utf_8(text) and any(_SECOND_BYTE.match(text, a) or not text[a:b].isascii() for a, b in spans):
        raise ToolError(f"this file is not UTF-8, and the match may be a part of another character. {_CONVERT}")


def check_old(text: str, old: str) -> None:
    """What `read_file` showed in place of the real bytes must not be taken for them, nor for text that looks alike."""
    if "\ufffd" in old and not is_utf_8(text):
        raise _stands_for("\ufffd", "bytes that are not UTF-8")
    if MASK in old and (shown := redact(text)) != text and (MASK not in text or shown.count(old) > text.count(old)):
        raise _stands_for(MASK, "a secret")


def check_keys_kept(before: str, after: str, old: str) -> None:
    if any(key not in old and after.count(key) < before.count(key) for key in known_keys()):
        raise ToolError(f"that would also change a secret in this file, which is shown as {MASK}.")


def check_content(text: str, content: str) -> None:
    """Content for the whole file must not put a mask in the place of what it stands for."""
    if "\ufffd" in content and not is_utf_8(text):
        raise _stands_for("\ufffd", "bytes that are not UTF-8")
    if MASK in content and any(content.count(key) < text.count(key) for key in known_keys()):
        raise _stands_for(MASK, "a secret")


def _stands_for(mask: str, meaning: str) -> ToolError:
    return ToolError(f"{mask} stands for {meaning} in this file. Use edit_file, with an old that leaves it out.")

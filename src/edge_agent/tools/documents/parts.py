"""A document's parts and lines, extracted within limits and remembered while the file is unchanged."""

import re
import stat
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...common.keys import redact_data
from ...errors import ToolError
from ..apart import OverLimit, call_apart
from .formats import READERS, SCANNED_PAGE, extract

MAX_DOCUMENT_BYTES = 100_000_000
MAX_DOCUMENT_SECONDS = 20
_PIECE = re.compile(r".{1,1000}$|.{1,1000} |.{1000}")  # a paragraph is one line, unless it is too long to show


class Part(NamedTuple):
    label: str  # "page 3", "sheet Budget", "cell 4", or "" where the format has no such thing
    text: str


class Line(NamedTuple):
    label: str
    text: str


def is_document(path: str) -> bool:
    return path.lower().endswith(tuple(READERS))


def read_document(real: Path) -> list[Part]:
    """The text, with keys masked. Raises `ToolError`, which names the file and the cause."""
    try:
        status = real.stat()
    except OSError as error:
        raise ToolError(f"{real.name!r} cannot be read: {error.strerror}.") from None
    outcome: list[list[str]] | str
    if not stat.S_ISREG(status.st_mode):
        outcome = "it is not a regular file."
    elif status.st_size > MAX_DOCUMENT_BYTES:
        outcome = f"it is over {MAX_DOCUMENT_BYTES // 1_000_000} MB. Split it."
    else:
        outcome = _extracted(str(real.absolute()), (status.st_ino, status.st_size, status.st_ctime_ns))
    if isinstance(outcome, str):
        raise ToolError(f"{real.name!r} cannot be read: {outcome}")
    return [Part(*part) for part in redact_data(outcome)]


def document_lines(real: Path) -> list[Line]:
    """The lines that `read_file` and `grep` number from 1, each with the label of its part."""
    return [
        Line(label, piece)
        for label, text in read_document(real)
        for line in text.split("\n")
        for piece in _PIECE.findall(line) or [""]
    ]


def scanned_pages(parts: Iterable[Part | Line]) -> list[str]:
    """The labels of the pages that are only pictures, in a document whose other pages have text."""
    return [label for label, text in parts if text == SCANNED_PAGE]


@lru_cache(maxsize=32)
def _extracted(path: str, _version: object) -> list[list[str]] | str:
    """The parts, or why there are none: a file that ran into a limit must not cost that time again."""
    try:
        parts = call_apart(extract, path, seconds=MAX_DOCUMENT_SECONDS)
    except OverLimit as limit:
        return f"it takes {limit}. Split it."
    except ToolError as error:
        return str(error)
    return [[label, re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text))] for label, text in parts]

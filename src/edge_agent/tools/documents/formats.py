"""One reader for each format. They run in a child process, and yield (label, text)."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from ...errors import ToolError
from .office import named_damage, sheets
from .word import read_word

MAX_DOCUMENT_CHARS = 5_000_000
SCANNED_PAGE = "[This page is a picture, with no text to read.]"
_OUTPUT_CHARS = 600

_Parts = Iterator[tuple[str, str]]


def extract(path: str) -> list[tuple[str, str]]:
    suffix = "." + path.lower().rpartition(".")[2]
    if suffix not in READERS:
        raise ToolError(f"it is a link to a file that is not one of {', '.join(READERS)}.")
    parts, size = [], 0
    with named_damage(suffix):
        if not os.path.getsize(path):
            return []
        for label, text in READERS[suffix](path):
            _check_size(size := size + len(text), "Split it.")
            if text.strip():
                parts.append((label, text.rstrip().encode(errors="replace").decode()))
    return parts


def _check_size(characters: int, advice: str) -> None:
    if characters > MAX_DOCUMENT_CHARS:
        raise ToolError(f"it holds over {MAX_DOCUMENT_CHARS:,} characters of text. {advice}")


def _read_pdf(path: str) -> _Parts:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error):
            raise ToolError("it is locked with a password. Save a copy without one.") from None
        raise
    has_text = has_pictures = False
    with closing(document):
        for number, page in enumerate(document, 1):
            with closing(page):
                text = re.sub("[\x02\ufffe]", "", page.get_textpage().get_text_range())  # a hyphen at a line's end
                if text.strip():
                    has_text = True
                elif any(True for _ in page.get_objects()):
                    has_pictures, text = True, SCANNED_PAGE
            yield f"page {number}", text
    if has_pictures and not has_text:
        raise ToolError("it is a scan, with pictures and no text. Run it through OCR first.")


def _read_workbook(path: str) -> _Parts:
    for name, rows in sheets(path):
        lines, size = [], 0
        for row in rows:
            if any(row):
                lines.append(" | ".join(" ".join(cell.split()) for cell in row))
                _check_size(size := size + len(lines[-1]), "Use query on it.")
        yield f"sheet {name}", "\n".join(lines)


def _read_notebook(path: str) -> _Parts:
    with open(path, "rb") as file:
        cells = json.load(file)["cells"]
    for number, cell in enumerate(cells, 1):
        yield f"cell {number}", "".join(cell["source"])
        output = "\n".join(_output_text(output).rstrip() for output in cell.get("outputs") or [])
        if len(output) > _OUTPUT_CHARS:  # whole lines or words, so that no key is halved; a result is often last
            head = re.sub(r"\S*\Z", "", output[: _OUTPUT_CHARS // 2])
            tail = re.sub(r"\A\S*", "", output[-_OUTPUT_CHARS // 2 :])
            output = f"{head.rstrip()}\n[output cut]\n{tail.lstrip()}"
        yield f"cell {number} output", output


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    text = "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
    return re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)


READERS: dict[str, Callable[[str], _Parts]] = {
    ".docx": read_word,
    ".pdf": _read_pdf,
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".ipynb": _read_notebook,
}

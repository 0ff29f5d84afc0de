"""Changing the source of a notebook's cells, and no other byte of it."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import ToolError
from .words import Span

_BORDER = "\n\0\n"  # between two cells, so that no match runs from one into the next
_BETWEEN = re.compile(r"[\s,:]*")
_CELL_FIELDS = {"code": {"outputs", "execution_count"}, "markdown": set(), "raw": set()}


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def in_cells(text: str, transform: Callable[[str], str]) -> str:
    """Applies `transform` to the cells' source, as one text. A notebook too damaged to have cells is plain text."""
    try:
        sources = [_source(cell) for cell in _parsed(text)["cells"]]
    except (ValueError, LookupError, TypeError):
        return transform(text)
    joined = _BORDER.join(sources)
    try:
        changed = re.split(r"(?:\r?\n)?\0(?:\r?\n)?" if "\r" in joined else "\n?\0\n?", transform(joined))
    except ToolError as error:
        raise ToolError(_by_cell(str(error), joined)) from None
    if len(changed) != max(len(sources), 1):
        raise ToolError("a notebook's cell cannot hold a NUL character.")
    cells = dict(_members(text, text.index("{")))["cells"]
    escaped = text[1:].isascii() and "\\u" in text
    pieces, position = [], 0
    for (_, cell), old, new in zip(_members(text, cells[0]), sources, changed, strict=False):
        if new != old:
            start, end = dict(_members(text, cell[0]))["source"]
            pieces += [text[position:start], _written_like(text[start:end], new, escaped)]
            position = end
    return "".join([*pieces, text[position:]])


def check_stays_valid(before: str, after: str) -> None:
    """A notebook that was damaged already may be mended step by step."""
    if (fault := _fault(after)) and (not before.strip() or not _fault(before) or _is_json(before) > _is_json(after)):
        raise ToolError(f"that would not be a valid notebook: {fault}. To change a cell's source, use edit_file.")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _is_json(text: str) -> bool:
    try:
        _parsed(text)
    except ValueError:
        return False
    return True


def _source(cell: Any) -> str:
    return "".join(cell["source"])


def _fault(text: str) -> str | None:
    try:
        notebook = _parsed(text)
        for number, cell in enumerate(notebook["cells"] + [], 1):
            if missing := {"metadata", "source", *_CELL_FIELDS[cell["cell_type"]]} - cell.keys():
                return f"cell {number} lacks {', '.join(sorted(missing))}"
            _source(cell)
    except ValueError as error:
        return f"it is not JSON ({error})"
    except (LookupError, TypeError):
        return "it needs a list of cells, each with a cell_type (code, markdown or raw) and a source"
    missing = {"metadata", "nbformat", "nbformat_minor"} - notebook.keys()
    return f"it lacks {', '.join(sorted(missing))}" if missing else None


def _members(text: str, start: int) -> Iterator[tuple[str, Span]]:
    """The name and place of each value in the valid JSON object or list that opens at `start`."""
    decode, position, name = json.JSONDecoder().raw_decode, start + 1, ""

    def skipped(position: int) -> int:
        return gap.end() if (gap := _BETWEEN.match(text, position)) else position

    while text[position := skipped(position)] not in "]}":
        if text[start] == "{":
            name, position = decode(text, position)
        first = skipped(position)
        position = decode(text, first)[1]
        yield name, (first, position)


def _written_like(original: str, source: str, ensure_ascii: bool) -> str:
    """One string or a list of lines, laid out as the cell's was."""
    if not original.startswith("["):
        return json.dumps(source, ensure_ascii=ensure_ascii)
    inner = original[1:-1]
    opening, closing = inner.removesuffix(inner.lstrip()), inner.removeprefix(inner.rstrip())
    lines = [json.dumps(line, ensure_ascii=ensure_ascii) for line in re.findall(r".*\n|.+", source)]
    return f"[{opening}{(',' + (opening or ' ')).join(lines)}{closing}]" if lines else "[]"


def _by_cell(message: str, joined: str) -> str:
    """Line numbers in the joined text mean nothing to a reader."""
    lines = joined.split("\n")
    return re.sub(r"(?m)^(\d+): ", lambda line: f"cell {lines[: int(line[1])].count(chr(0)) + 1}: ", message)

"""What Word and Excel files share, and a workbook's cells as text."""

import datetime
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from itertools import islice
from typing import Any

from ...errors import ToolError

UNCOMPUTED = "[formula with no saved result]"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # what Office wraps an encrypted file in, and its format before 2007


@contextmanager
def named_damage(suffix: str) -> Iterator[None]:
    """Parsers raise every kind of exception at a damaged file."""
    try:
        yield
    except ToolError:
        raise
    except PermissionError:
        raise ToolError("permission is denied.") from None
    except ImportError as error:
        raise ToolError(f"a package is missing ({error.name}). Install edge-agent again.") from None
    except Exception as error:
        raise ToolError(f"it is damaged, or not really a {suffix} file ({str(error)[:100]}).") from None


def check_unlocked(path: str) -> None:
    with open(path, "rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise ToolError("it is locked with a password, or in Office's old format. Save a plain copy.")


def sheets(path: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's name and rows. A formula gives its saved result."""
    from openpyxl import load_workbook

    check_unlocked(path)
    with ExitStack() as stack:

        @cache
        def workbook(results: bool) -> Any:
            file = stack.enter_context(open(path, "rb"))
            return stack.enter_context(closing(load_workbook(file, read_only=True, data_only=results)))

        def cells(name: str, results: bool) -> Iterator[Any]:
            sheet = workbook(results)[name]
            sheet.reset_dimensions()  # some programs state a wrong size
            yield from sheet.iter_rows()

        def rows(name: str) -> Iterator[list[str]]:
            results, behind = cells(name, True), 0  # a second pass, which only a formula starts
            for row in cells(name, False):
                if any(cell.data_type == "f" for cell in row):
                    saved, behind = next(islice(results, behind, None)), 0
                    texts = [
                        UNCOMPUTED if cell.data_type == "f" and _is_unset(result) else _shown(result)
                        for cell, result in zip(row, saved, strict=True)
                    ]
                else:
                    texts, behind = list(map(_shown, row)), behind + 1
                while texts and not texts[-1]:
                    texts.pop()
                yield texts

        for sheet in workbook(False).worksheets:
            yield sheet.title, rows(sheet.title)


def _is_unset(result: Any) -> bool:
    return result.value is None and result.data_type == "n"  # a formula that gave "" is of another type


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)

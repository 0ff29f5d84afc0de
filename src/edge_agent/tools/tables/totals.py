"""Rows that are no data: totals and footnotes. What is left out is named, and so is what may be one but stays."""

import math
import re

from .numbers import readings, value_places

FOOT_ROWS = 5
_SAMPLE_ROWS = 50
_LABEL = re.compile(r"(?:grand |sub[- ]?)?totals?:?|sum:?", re.IGNORECASE)
_LABEL_WITH_NAME = re.compile(r"(?:sub[- ]?)?total\b.*|.* (?:sub)?total:?", re.IGNORECASE)

Row = list[str]


def without_totals(rows: list[Row], lone: set[str]) -> tuple[list[Row], list[Row], list[str]]:
    """The data, what was left out, and the notes on it. `lone` holds the cells that stand apart under the table."""
    plain = [row for row in rows[:_SAMPLE_ROWS] if not _label(row, _LABEL_WITH_NAME) and not _label(row, _LABEL)]
    plain = [row for row in plain if row[0] not in lone]
    kept: list[Row] = []
    subtotals: list[Row] = []
    for row in rows:  # a subtotal has its word, and nothing where every record has a name or date
        is_subtotal = (
            _label(row, _LABEL_WITH_NAME) and set(_gaps(row, plain)) - _number_places(plain) and not _is_record(row)
        )
        (subtotals if is_subtotal else kept).append(row)
    dropped, notes = foot(kept[-FOOT_ROWS - 1 :], kept, lone, whole=True)
    kept = kept[: len(kept) - len(dropped)]
    if subtotals:
        more = f" and {len(subtotals) - 1} like it" * (len(subtotals) > 1)
        notes.append(f"Left out as a total: the row {_shown(subtotals[-1])}{more}.")
    if label := next(filter(None, (_label(row, _LABEL) for row in kept)), None):
        notes.append(f"Rows marked {label!r} are counted too. If they are totals, leave them out with WHERE.")
    return kept, dropped + subtotals, notes


def foot(last: list[Row], rows: list[Row], lone: set[str], *, whole: bool) -> tuple[list[Row], list[str]]:
    """Which of the `last` rows to leave out, and the notes on it. Unless `whole`, `rows` are only the first ones."""
    dropped: list[Row] = []
    notes = []
    for row in reversed(last[1:]):
        above = rows[: len(rows) - len(dropped) - 1] if whole else rows
        verdict = _is_remark(row, above, lone) or _is_total(row, above, whole)
        if verdict is None:
            notes.append(f"The last row, {_shown(row)}, is counted too. If it is a total, leave it out with WHERE.")
        if not verdict:
            break
        dropped.append(row)
        notes.append(f"Left out as a total or footnote: the row {_shown(row)}.")
    return dropped, notes


def _is_record(row: Row) -> bool:
    """A firm may be called Total, but no total has a number or date in front of its word."""
    return 0 in value_places(row)


def _is_remark(row: Row, above: list[Row], lone: set[str]) -> bool:
    if len(row) == 1 or any(row[1:]) or value_places(row):
        return False
    return row[0] in lone or 0 in value_places(above[0])


def _is_total(row: Row, above: list[Row], whole: bool) -> bool | None:
    """None if its numbers add up, but could do so by chance."""
    sample, places = above[:_SAMPLE_ROWS], value_places(row)
    labelled = bool(_label(row, _LABEL))
    if _is_record(row) and len(row) > 1:
        return False
    unlike = bool(_gaps(row, sample)) or (0 in value_places(above[0]) and len(row) > 1)
    if labelled and (unlike or not places):
        return True
    records = [other for other in above if not _label(other, _LABEL)] if labelled else above
    sums = [n for n in places if _adds_up(row[n], [other[n] for other in records], whole)]
    if not sums or (sums != places and not labelled and not unlike):
        return False
    digits = sum(len(re.sub(r"\D", "", row[n]).strip("0")) for n in sums)
    return True if labelled or unlike or (whole and digits >= 3) else None


def _adds_up(total: str, cells: list[str], whole: bool) -> bool:
    values = [value for cell in cells if (value := readings(cell))]
    for mark, expected in readings(total).items():
        parts = [part for value in values if (part := value.get(mark))]
        if len(parts) > 1 and (
            math.isclose(expected, sum(parts), abs_tol=0.005) if whole else abs(expected) >= abs(sum(parts))
        ):
            return True
    return False


def _gaps(row: Row, others: list[Row]) -> list[int]:
    """Where the row is empty, and no other."""
    return [n for n, cell in enumerate(row) if not cell and others and all(other[n] for other in others)]


def _number_places(rows: list[Row]) -> set[int]:
    return {n for row in rows[:1] for n, cell in enumerate(row) if readings(cell)}


def _label(row: Row, pattern: re.Pattern[str]) -> str | None:
    return next(filter(pattern.fullmatch, row[:3]), None)


def _shown(row: Row) -> str:
    return repr(" | ".join(filter(None, row)))

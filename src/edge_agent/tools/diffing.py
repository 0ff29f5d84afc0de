"""The diff that a user is shown, in bounded time. Its line numbers are those of `read_file`."""

import io
from difflib import Match, SequenceMatcher
from itertools import islice

from ..common.keys import redact
from .reading import BOM, ends_lines_with_cr

_CONTEXT = 3
_MAX_CHARS = 200_000
_MAX_LINES = 50_000
_MAX_PAIRS_TO_ALIGN = 2_000_000  # difflib is quadratic, or worse


class _Unaligned(SequenceMatcher[bytes]):
    """Pairs lines by their number, or not at all."""

    def __init__(self, old: list[bytes], new: list[bytes], paired: bool) -> None:
        super().__init__(None, [], [])
        self._blocks: list[Match] = []
        for index, (before, after) in enumerate(zip(old, new, strict=False) if paired else ()):
            if before == after:
                run = self._blocks.pop().size if index and old[index - 1] == new[index - 1] else 0
                self._blocks.append(Match(index - run, index - run, run + 1))
        self._blocks.append(Match(len(old), len(new), 0))

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def unified_diff(path: str, before: bytes | None, after: bytes | None) -> str:
    lines = ["--- /dev/null" if before is None else f"--- a/{path}"]
    lines.append("+++ /dev/null" if after is None else f"+++ b/{path}")
    if after is None and before and b"\0" in before:
        return "\n".join([*lines, f"[A binary file of {len(before):,} bytes.]"])
    skipped, *parts = _differing_lines(*(_with_lf(data or b"") for data in (before, after)))
    old, new = (list(islice(io.BytesIO(part), _MAX_LINES)) for part in parts)
    matcher = (
        SequenceMatcher(None, old, new)
        if len(old) * len(new) <= _MAX_PAIRS_TO_ALIGN
        else _Unaligned(old, new, parts[0].count(b"\n") == parts[1].count(b"\n"))
    )
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = group[0], group[-1]
        ranges = [(old_from, old_to), (new_from, new_to)]
        lines.append("@@ -{} +{} @@".format(*(f"{skipped + a + (b > a)},{b - a}" for a, b in ranges)))
        for kind, a, b, c, d in group:
            marked = [(" ", old[a:b])] if kind == "equal" else [("-", old[a:b]), ("+", new[c:d])]
            lines += [mark + _shown(line) for mark, part in marked for line in part]
    text = redact("\n".join(lines))  # before the cut, which could leave half a key
    cut = len(text) > _MAX_CHARS or max(len(old), len(new)) == _MAX_LINES
    return text[:_MAX_CHARS] + "\n[The diff is cut: the change goes on past here.]" * cut


def common_start(one: str | bytes, other: str | bytes) -> int:
    """The length of their common prefix."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _differing_lines(old: bytes, new: bytes) -> tuple[int, bytes, bytes]:
    """How many lines come before the change and its context, and those lines of each side."""
    same = common_start(old, new)
    start, end = same + 1, len(old) - common_start(old[same:][::-1], new[same:][::-1])
    for _ in range(_CONTEXT + 1):
        start = old.rfind(b"\n", 0, max(start - 1, 0)) + 1
        end = old.find(b"\n", end) + 1 or len(old)
    return old.count(b"\n", 0, start), old[start:end], new[start : end + len(new) - len(old)]


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r", b"\n") if ends_lines_with_cr(data) else data


def _shown(line: bytes) -> str:
    return line.removeprefix(BOM).decode(errors="replace").rstrip("\r\n")

"""An edit of a file's lines, and the commas and numbers that keep the lines around it right."""

import re
from dataclasses import dataclass
from itertools import count, takewhile

from ..finding.passages import Text, margin_of
from ..finding.syntax import error_count, is_code
from ..finding.words import telling_words, words_in

STEP = re.compile(r"( *)(\d{1,4})[.)] ")


@dataclass(frozen=True)
class Edit:
    span: range
    lines: list[str]

    def applied_to(self, lines: list[str]) -> list[str]:
        return [*lines[: self.span.start], *self.lines, *lines[self.span.stop :]]

    def as_arguments(self, lines: list[str]) -> dict[str, str]:
        """`old` and `new`, with as many neighbouring lines as make `old` unique."""
        start, stop, whole = self.span.start, self.span.stop, "\n".join(lines)
        if not (self.lines and self.span):
            start, stop = (start - 1, stop) if start else (start, stop + 1)
        while not (old := "\n".join(lines[start:stop])).strip() or whole.find(old) != whole.rfind(old):
            if stop - start >= len(lines):
                break
            start, stop = max(start - 1, 0), min(stop + 1, len(lines))
        return {
            "old": old,
            "new": "\n".join([*lines[start : self.span.start], *self.lines, *lines[self.span.stop : stop]]),
        }


def with_its_comma(text: Text, edit: Edit) -> Edit:
    """Of a changed or new entry before another. Without it, Python would join two strings in silence."""
    lines, last = edit.applied_to(text.lines), edit.span.start + len(edit.lines) - 1
    if edit.span and edit.lines and last < len(lines) - 1 and not (text.is_prose or text.is_rows):
        old, entry, below = text.lines[edit.span.stop - 1], *lines[last : last + 2]
        if (
            entry
            and old.endswith(f"{entry[-1]},")
            and entry[-1] in "]}'\""
            and margin_of(old) == margin_of(below) != ""
        ):
            return Edit(edit.span, [*edit.lines[:-1], f"{entry},"])
    if not (is_code(text.path) and len(edit.lines) > len(edit.span) and 0 < last < len(lines) - 1):
        return edit
    above, entry, below = lines[last - 1 : last + 2]
    is_between = above.endswith(",") and margin_of(above) == margin_of(entry) == margin_of(below) != ""
    lacks_one = is_between and entry.endswith(("'", '"')) and below.lstrip().startswith(("'", '"'))
    return Edit(edit.span, [*edit.lines[:-1], f"{entry},"]) if lacks_one else edit


def with_its_remark(old: list[str], new: list[str], task: str) -> list[str]:
    """A model stops writing once it has the new value, and drops the remark in brackets that follows it."""
    remark = re.search(r" \([^()\d]+\)\.?$", old[0][:600]) if len(old) == len(new) == 1 else None
    if not remark or "(" in new[0] or new[0].rstrip(". ") == old[0][: remark.start()]:
        return new
    is_spoken_of = not set(telling_words(task)).isdisjoint(words_in(remark[0]))
    return new if is_spoken_of else [new[0].removesuffix(".") + remark[0]]


def renumbered(text: Text, at: int, new: list[str], above: re.Match[str]) -> Edit:
    """New steps of a numbered list, with those that follow them. A list in which all are 1 is left so."""
    rest = list(takewhile(str.strip, text.lines[at:]))
    if not (STEP.match(new[0]) and any(line.startswith(f"{above[1]}{int(above[2]) + 1}") for line in rest)):
        return Edit(range(at, at), new)
    numbers = count(int(above[2]) + 1)
    lines = [re.sub(rf"^{above[1]}\d+(?=[.)] )", lambda _: f"{above[1]}{next(numbers)}", x) for x in (*new, *rest)]
    return Edit(range(at, at + len(rest)), lines)


def difference(old: list[str], new: list[str]) -> Edit:
    most = min(len(old), len(new))
    start = next((i for i in range(most) if old[i] != new[i]), most)
    same = next((i for i in range(most - start) if old[-1 - i] != new[-1 - i]), most - start)
    return Edit(range(start, len(old) - same), new[start : len(new) - same])


def soundest(text: Text, edits: list[Edit]) -> Edit:
    mended = [_with_commas(text, edits[0])] if text.path.lower().endswith(".json") else []
    return next((edit for edit in (*edits, *mended) if is_sound(text, edit)), edits[0])


def _with_commas(text: Text, edit: Edit) -> Edit:
    """In JSON, a line that comes or goes at the end of a list changes the line above."""
    start = max(edit.span.start - 1, 0)
    lines = [*text.lines[start : edit.span.start], *edit.lines]
    following = [*lines[1:], *text.lines[edit.span.stop : edit.span.stop + 1], "]"]
    ends = ((line.rstrip().removesuffix(","), below.lstrip()) for line, below in zip(lines, following, strict=False))
    mended = [line + "," * (line[-1:] not in "{[:" and below[:1] not in "]}") for line, below in ends]
    return Edit(range(start, edit.span.stop), mended)


def is_sound(text: Text, edit: Edit) -> bool:
    after = error_count(text.path, "\n".join(edit.applied_to(text.lines)))
    return not after or after <= error_count(text.path, "\n".join(text.lines))

"""An edit whose `old` has other white space than the file, or less of it. The file's own is kept."""

import difflib
import re
from collections.abc import Iterator
from itertools import islice

from ..errors import ToolError
from .limits import MAX_LOOSE_FILE_CHARS, MAX_LOOSE_OLD_CHARS

_TOKEN = re.compile(r"\w+|\S")
_SPACED = frozenset("=,:<>+-*/()[]{}")  # space beside these is a matter of style...
_JOINING = frozenset("=:<>+*/%!&|^?")  # ...unless the two make one operator
_OPENERS = (":", "{", "(", "[")
_DEEPEST = 1000  # characters of indentation


def loose_places(text: str, old: str) -> Iterator[tuple[int, int]]:
    """The spans that hold the tokens of `old`, overlapping ones too."""
    if len(text) > MAX_LOOSE_FILE_CHARS or len(old) > MAX_LOOSE_OLD_CHARS or not (wanted := _TOKEN.findall(old)):
        return
    haystack, needle = f" {' '.join(_TOKEN.findall(text))} ", f" {' '.join(wanted)} "
    firsts, lasts = _TOKEN.finditer(text), islice(_TOKEN.finditer(text), len(wanted) - 1, None)
    position = 0
    while (found := haystack.find(needle, position)) >= 0:
        passed = haystack.count(" ", position, found)
        yield next(islice(firsts, passed, None)).start(), next(islice(lasts, passed, None)).end()
        position = found + 1


def aligned_edit(text: str, start: int, end: int, old: str, new: str) -> tuple[int, int, str]:
    """For an `old` that matches as written. If it is one line short of its indentation, so are the lines of `new`."""
    if "\n" not in old + new or "\n" in old.rstrip() or not old.strip():
        return start, end, new
    line_start = text.rfind("\n", max(start - _DEEPEST, 0), start) + 1
    lead = text[line_start:start] if start - line_start < _DEEPEST else ""
    if not lead or lead.strip(" \t"):
        return start, end, new
    if not new and old.endswith("\n"):
        return line_start, end, ""
    first, *later = new.split("\n")
    if not first.strip() or not (filled := [line for line in later if line.strip()]):
        return start, end, new
    given, following = _leading(old), _leading(filled[0])
    opens_block = first.rstrip().endswith(_OPENERS)
    if not given and _leading(first) == lead:
        return line_start, end, new
    if given:
        if following == lead + given and not opens_block:
            return start, end, new
        if not all(line.startswith(given) for line in filled):
            raise ToolError("old has less indentation than its line in the file. Copy the line with all of it.")
    elif not later[0].strip() or later[0][0] in ")]}" or len(following) > (len(lead) if opens_block else 0):
        return start, end, new  # the lines were put there on purpose
    moved = (
        _reindented("\n" + _leading(line), {given: lead + given}) + line.lstrip(" \t") if line.strip() else "\n" + line
        for line in later
    )
    return start, end, first + "".join(moved)


def loose_edit(text: str, start: int, end: int, old: str, new: str) -> tuple[int, int, str]:
    """(start, end, replacement) for one of the `loose_places`."""
    line_start = text.rfind("\n", 0, start) + 1
    lead = text[line_start:start]
    if not new.strip():
        rest = re.compile(r"[ \t]*(?:\n|\Z)").match(text, end)
        if rest and not lead.strip():
            return line_start, rest.end(), ""
    old_tokens, new_tokens = _TOKEN.findall(old), _TOKEN.findall(new)
    # Gap i is the white space before token i.
    real_gaps, old_gaps, new_gaps = (_TOKEN.split(part)[:-1] for part in (text[start:end], old, new))
    if any("\t" in real and "\n" not in real and real != own for real, own in zip(real_gaps, old_gaps, strict=True)):
        return start, end, _in_columns(text[start:end], old, new)
    if not new_tokens:
        return start, end, ""
    indents = _indents(None if lead.strip() else lead, real_gaps, old_gaps, new)
    blocks = difflib.SequenceMatcher(None, old_tokens, new_tokens).get_matching_blocks()
    kept = {new_at + step: old_at + step for old_at, new_at, size in blocks for step in range(size)}
    pieces, unused = [new_tokens[0]], set(range(1, len(old_tokens)))
    for index in range(1, len(new_tokens)):
        left, right, gap = new_tokens[index - 1], new_tokens[index], new_gaps[index]
        after_left, before_right = kept.get(index - 1, -2) + 1, kept.get(index, -1)
        spacing = _reindented(gap, indents)
        for source, stays, comes in ((after_left, left, right), (before_right, right, left)):
            if source in unused and old_gaps[source] == gap:
                still_apart = bool(gap and real_gaps[source])
                if after_left == before_right or still_apart or (stays in _SPACED and comes not in _JOINING):
                    spacing = real_gaps[source]
                    unused.remove(source)
                    break
        pieces += [spacing, right]
    old_indent, new_indent = _indent(old_gaps[0]), _indent(new_gaps[0])
    if old_indent and new_indent and old_indent != new_indent and not lead.strip():
        return line_start, end, _reindented("\n" + new_indent, indents)[1:] + "".join(pieces)
    return start, end, "".join(pieces)


def _in_columns(real: str, old: str, new: str) -> str:
    """Tabs may separate columns, and only a `new` of the same shape as `old` says which word belongs in which."""
    real_parts, old_parts, new_parts = (re.split(r"(\s+)", part.strip()) for part in (real, old, new))
    if real_parts[::2] != old_parts[::2] or old_parts[1::2] != new_parts[1::2]:
        raise ToolError("the file has tabs where old has none, and they may separate columns. Write each tab as \\t.")
    real_parts[::2] = new_parts[::2]
    return "".join(real_parts)


def _leading(line: str) -> str:
    return line.removesuffix(line.lstrip(" \t"))


def _indent(gap: str) -> str:
    return gap.rpartition("\n")[2]


def _indents(lead: str | None, real_gaps: list[str], old_gaps: list[str], new: str) -> dict[str, str]:
    """The file's indentation for each of the model's. Models often leave out that of their first line alone."""
    gaps = zip(old_gaps[1:], real_gaps[1:], strict=True)
    later = {_indent(old): _indent(real) for old, real in gaps if "\n" in old and "\n" in real}
    if lead is None:
        return later
    lines = [line for line in new.split("\n") if line.strip()]
    old_first, (new_first, *others) = _indent(old_gaps[0]), [line.removesuffix(line.lstrip()) for line in lines]
    if lead and new_first == lead and not old_first:
        return {}
    if old_first and (new_first or later):
        return {old_first: lead} | later
    if later:
        return later if all(old == real for old, real in later.items()) else {"": lead} | later
    opens_block = lines[0].rstrip().endswith(_OPENERS) and others[:1] == [lead]
    as_in_file = not new_first and not opens_block and all(indent.startswith(lead) for indent in others)
    return {} if as_in_file else {new_first: lead}


def _reindented(gap: str, indents: dict[str, str]) -> str:
    """Moves a new line as the model's version of the old lines has to be moved, in the file's own step."""
    if "\n" not in gap or not indents:
        return gap
    own = _indent(gap)
    nearest = min(indents, key=lambda known: abs(len(known) - len(own)))
    low, high = min(indents, key=len), max(indents, key=len)
    unit = (indents[high] or own or " ")[0]
    if len(high) > len(low) and len(indents[high]) > len(indents[low]):
        scale = (len(indents[high]) - len(indents[low])) / (len(high) - len(low))
    elif unit == (own or high or unit)[0]:
        scale = 1
    else:  # tabs against spaces
        scale = len(indents[high]) / len(high) if high else 0.25 if unit == "\t" else 4
    shift = round((len(own) - len(nearest)) * scale)
    real = indents[nearest] + unit * shift if shift >= 0 else indents[nearest][:shift]
    return gap.removesuffix(own) + real

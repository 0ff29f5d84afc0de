"""A model that writes a function or a collection again often copies on past its end, through what it was shown."""

from ..finding.excerpts import GAP
from ..finding.passages import Text, margin_of
from ..finding.syntax import is_code
from .placing import functions_in


def without_copied_tail(text: Text, new: list[str]) -> list[str]:
    """Unchanged if the tail has a line of its own, which would be lost."""
    known = {"", GAP, *(line.strip() for line in text.lines)}
    gap = new.index(GAP) if GAP in new and is_code(text.path) else len(new)
    code = new[:gap] if all(line.strip() in known for line in new[gap:]) else new
    for stop in range(len(code), 0, -1):
        is_outside = stop == len(code) or (code[stop].strip() and len(margin_of(code[stop])) <= len(margin_of(new[0])))
        if is_outside and (functions := functions_in(text.path, code[:stop])):
            last, lines = functions[-1]
            return new if stop == gap < len(new) and _is_cut_short(text, last.name, lines) else code[:stop]
        if code[stop - 1].strip() not in known:
            break
    return code


def _is_cut_short(text: Text, name: str, lines: list[str]) -> bool:
    """The mark for left-out lines may also stand for the rest of the function."""

    def is_complete(old: range) -> bool:
        code = [text.lines[i].strip() for i in old if text.lines[i].strip() and i not in text.comment_lines]
        return code[-1] == lines[-1].strip() or len(code) <= sum(1 for line in lines if line.strip())

    namesakes = [d.lines for d in text.outline.definitions if d.is_function and d.name == name]
    return bool(namesakes) and not any(map(is_complete, namesakes))

"""Where a model's lines go in a file, and how far they are indented."""

import re
import textwrap
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import dropwhile, takewhile

from ..finding.blocks import block_at, holds_one_line, is_meant_whole, nest_at, opens_a_collection
from ..finding.excerpts import Excerpt
from ..finding.passages import Text, margin_of
from ..finding.syntax import Definition, error_count, is_code, without_comments
from ..finding.words import MEMBER, NAME, telling_words, words_in
from .line_edits import STEP, Edit, difference, is_sound, renumbered, soundest
from .new_sections import as_a_section

_WRAPPERS = (("", ""), ("class A {\n", "\n}"))  # in some languages a method parses only inside a class


def places_of(excerpt: Excerpt, old: list[str]) -> list[list[int]]:
    """Where the lines stand in what was shown."""
    lines, wanted = excerpt.text.lines, [line.strip() for line in old if line.strip()]
    shown = [index for index in excerpt.indexes if lines[index].strip()]
    runs = (shown[at : at + len(wanted)] for at in range(len(shown) if wanted else 0))
    return [run for run in runs if [lines[index].strip() for index in run] == wanted]


def replaced(excerpt: Excerpt, old: list[str], new: list[str]) -> Edit | None:
    """None unless the old lines stand at one place of what was shown."""
    text, places = excerpt.text, places_of(excerpt, old)
    if len(places) != 1:
        return None
    matched = places[0]
    span = range(matched[0], matched[-1] + 1)
    margin = margin_of(text.lines[span.start])
    if _only_describes(text.path, old, new):
        return Edit(range(span.start, span.start), next(_indented(new, margin)))
    new = _without_its_wrapper(text, span, new)
    hidden = {index for index in span if index not in matched and text.lines[index].strip()}
    if hidden - text.comment_lines:
        return None
    new_margin = margin_of(new[0]) if new and margin_of(old[0]) == margin else ""
    deliberate = new_margin and new_margin.startswith(margin[:1])  # not spaces in a file of tabs
    ways = [new] * bool(deliberate or not new) + list(_indented(new, margin))
    ways[:0] = _moved_like(old, [text.lines[index] for index in matched], new)
    edits = [Edit(_widened(text, span, lines), lines) for lines in ways] + [Edit(span, lines) for lines in ways]
    if hidden:
        edits = [Edit(edit.span, _with_comments(text, edit.span, edit.lines)) for edit in edits]
    owner = text.function_at(span.start)
    written = {function.name for function, _ in functions_in(text.path, new)}
    if (owner and owner.name in written and (span.start > owner.signature or span.stop < owner.lines.stop)) or (
        written and not is_sound(text, edits[0])
    ):
        edits[:0] = filter(None, [with_functions(excerpt, new)])
    return soundest(text, edits)


def inserted(excerpt: Excerpt, after: list[str], new: list[str]) -> Edit | None:
    """None unless the lines to add after stand at one place of what was shown. A whole function needs no such place."""
    text, places = excerpt.text, places_of(excerpt, after)
    if not (places and new):
        return None
    anchor = places[0][-1]
    if places[1:]:
        return with_functions(Excerpt(text, excerpt.indexes, [anchor]), new)
    is_repeated = new[1:] and new[0].strip() == text.lines[anchor].strip()
    new = new[1:] if is_repeated and not new[0].lstrip().startswith("@") else new  # the new function's decorator
    while new[1:] and [new[0].strip()] == [line.strip() for line in text.lines[anchor + 1 : anchor + 2]]:
        anchor, new = anchor + 1, new[1:]  # it copies its way to the place that it means
    if edit := with_functions(Excerpt(text, excerpt.indexes, [anchor]), new):
        return edit
    if edit := as_a_section(text, anchor, new):
        return edit
    indent, at = margin_of(text.lines[anchor]), anchor + 1
    below = next((line for line in text.lines[at : at + 3] if line.strip()), "")
    if text.is_prose and text.opens_section(anchor):
        at += not text.lines[anchor].startswith("#")  # its underline
        at += at < len(text.lines) and not text.lines[at].strip()
    elif text.is_prose or text.is_rows:
        is_cut_short = at not in excerpt.indexes  # it was shown only the start of the list
        while at < len(text.lines) and text.lines[at].strip():
            if not (is_cut_short or len(margin_of(text.lines[at])) > len(indent)):
                break
            at += 1
        if step := STEP.match(text.lines[anchor]):
            return renumbered(text, at, next(_indented(new, indent)), step)
    elif len(margin_of(below)) > len(indent):
        indent = margin_of(below)
    return soundest(text, [Edit(range(at, at), lines) for lines in _indented(new, indent)])


def removed(excerpt: Excerpt, old: list[str], task: str) -> Edit | None:
    """A line takes along what is nested below it. A class or a section of prose goes whole only if that is meant."""
    text, places = excerpt.text, places_of(excerpt, old)
    if len(places) != 1:
        return None
    span = range(places[0][0], places[0][-1] + 1)
    if (owner := text.function_at(span.start)) and _stands_for(owner, text, places[0], task):
        span = range(owner.signature, span.stop)
    if holds_one_line(text, span.start - 1):
        span = range(span.start - 1, span.stop)
    is_a_function = any(d.is_function and d.signature == span.start for d in text.outline.definitions)
    is_a_section = not text.is_prose and text.opens_section(span.start)  # its settings would join the one above
    if is_a_function or is_a_section or holds_one_line(text, span.start) or is_meant_whole(text, span.start, task):
        return soundest(text, [Edit(_with_its_surroundings(text, block_at(text, span.start)), [])])
    is_a_class = any(d.signature == span.start for d in text.outline.definitions)  # too much to lose for one line
    if len(span) == 1 and not is_a_class and len(nest := nest_at(text, span.start)) > 1:
        return soundest(text, [Edit(nest if text.is_prose else _with_its_surroundings(text, nest), [])])
    if text.is_prose and span.start and _closes_a_link(*text.lines[span.start - 1 : span.start + 1]):
        return Edit(range(span.start - 1, span.stop), [])
    if text.is_prose and span.stop < len(text.lines) and _closes_a_link(*text.lines[span.stop - 1 : span.stop + 1]):
        return Edit(range(span.start, span.stop + 1), [])
    is_all_shown = all(index in places[0] or not text.lines[index].strip() for index in span)
    return soundest(text, [Edit(span, [])]) if is_all_shown else None


def _closes_a_link(above: str, line: str) -> bool:
    """Whether the two lines are one link or badge that was wrapped."""
    left_open = above.count("[") - above.count("]")
    return above.startswith("[") and line.endswith(")") and 0 < left_open == line.count("]") - line.count("[")


def _stands_for(function: Definition, text: Text, indexes: list[int], task: str) -> bool:
    """Whether the lines are its whole body, and the task says no more of them than of its first line."""
    below = range(function.signature + 1, function.lines.stop)
    body = [index for index in below if index not in text.comment_lines and NAME.search(text.lines[index])]
    said = set(telling_words(task)).difference(words_in(text.lines[function.signature]))
    return body == indexes and said.isdisjoint(words_in("\n".join(text.lines[index] for index in body)))


def merged(excerpt: Excerpt, new: list[str]) -> Edit | None:
    """To add to a class or a collection, a model writes it out again. Lines that it left out are kept."""
    text = excerpt.text
    comments = {text.lines[index].strip() for index in text.comment_lines}
    new = list(dropwhile(lambda line: line.strip() in comments, new))
    shown = excerpt.indexes if new[1:] and is_code(text.path) else []
    places = [index for index in shown if text.lines[index].replace(" ", "").strip() == new[0].replace(" ", "").strip()]
    if len(places) != 1 or text.function_at(first := places[0]) or len(block := block_at(text, first)) < 2:
        return None
    old = text.lines[first : block.stop]
    new = [old[0], *next(_indented(new, margin_of(old[0])))[1:]]
    new[-1] = old[-1] if new[-1].strip() == old[-1].strip().removesuffix(",") else new[-1]
    plain = ([line.strip().removesuffix(",") for line in lines] for lines in (old, new))
    lines = []
    for kind, start, stop, low, high in SequenceMatcher(None, next(plain), next(plain), autojunk=False).get_opcodes():
        lines += new[low:high] if kind == "equal" else [*old[start:stop], *new[low:high]]
    return soundest(text, [Edit(range(first, block.stop), way) for way in (lines, new)[: 1 + (len(new) > len(old))]])


def _with_its_surroundings(text: Text, block: range) -> range:
    """The comment above a block, and the blank lines on one side."""
    start = next((c.start for c in text.outline.comments if c.stop == block.start and c.start), block.start)
    above = len(list(takewhile(lambda line: not line.strip(), reversed(text.lines[:start]))))
    below = len(list(takewhile(lambda line: not line.strip(), text.lines[block.stop :])))
    opens_its_parent = not start or len(margin_of(text.lines[start - 1])) < len(margin_of(text.lines[start]))
    return range(start - above, block.stop + below * (opens_its_parent and not above))


def with_functions(excerpt: Excerpt, code: list[str]) -> Edit | None:
    """A function replaces its namesake, or else goes after the one that was found. None if the code holds none."""
    text = Text(excerpt.path, excerpt.text.lines)
    for function, lines in functions_in(text.path, code):
        near = next((f for f in map(excerpt.text.function_at, [*excerpt.focus, *excerpt.indexes]) if f), None)
        namesakes = [d for d in text.outline.definitions if d.is_function and d.name == function.name]
        if namesakes:
            seen = [d for d in namesakes if d.signature in excerpt.indexes]
            old = max(seen or namesakes, key=lambda d: (any(index in d.lines for index in excerpt.focus), len(d.lines)))
            span = range(old.signature, old.lines.stop)
            body = next(
                _indented(lines[function.signature - function.lines.start :], margin_of(text.lines[span.start]))
            )
            edit = Edit(span, _with_comments(text, span, body))
        else:
            edit = _after(text, near, lines, function.signature - function.lines.start)
        text = Text(text.path, edit.applied_to(text.lines))
    return difference(excerpt.text.lines, text.lines) if text.lines is not excerpt.text.lines else None


def _without_its_wrapper(text: Text, span: range, new: list[str]) -> list[str]:
    """To change a member, a model writes the object around it too, which would nest that in itself."""
    around = [text.lines[index].strip() for index in text.headings(span.start) if opens_a_collection(text, index)]
    is_wrapped = len(new) > 2 and new[0].strip() in around and new[-1].strip(" \t,;") in ("}", "]")
    return next(_indented(new[1:-1], margin_of(text.lines[span.start]))) if is_wrapped else new


def _only_describes(path: str, old: list[str], new: list[str]) -> bool:
    """A comment or docstring on code is meant to go above it, unless it is that code, commented out."""
    before, after = (textwrap.dedent("\n".join(lines)) for lines in (old, new))
    is_new = not any(line.strip() in after for line in old if line.strip())
    return bool(after.strip() and is_new and without_comments(path, before) and not without_comments(path, after))


def _after(text: Text, near: Definition | None, lines: list[str], signature: int) -> Edit:
    is_method = bool(re.search(r"\(\s*(?:self|cls)\b", lines[signature])) or not text.path.endswith(".py")
    if is_method and text.path.endswith(".py") and not (near and near.parent):
        near = next((d for d in reversed(text.outline.definitions) if d.parent and not d.parent.is_function), near)
    near = _in_the_class_that_it_uses(text, near, lines) if is_method else near
    while near and near.parent and (near.parent.is_function or not is_method):
        near = near.parent
    near = near or next((d for d in reversed(text.outline.definitions) if not d.parent), None)
    stop = near.lines.stop if near else len(text.lines)
    indent = margin_of(text.lines[near.signature]) if near else ""
    gap = [""] * (2 if text.path.endswith(".py") and not indent else 1)
    edits = [Edit(range(stop, stop), gap + next(_indented(lines, indent)))]
    while near and (near := near.parent):  # a plain function cannot stand among methods
        edits.append(Edit(range(near.lines.stop, near.lines.stop), gap + next(_indented(lines, ""))))
    return soundest(text, edits)


def _in_the_class_that_it_uses(text: Text, near: Definition | None, lines: list[str]) -> Definition | None:
    """The last method of another class, if that has more of the attributes which the new method uses."""
    used = set(MEMBER.findall("\n".join(lines)))

    def known_in(owner: Definition | None) -> int:
        return len(used.intersection(MEMBER.findall("\n".join(text.lines[i] for i in owner.lines)))) if owner else 0

    last_methods = {d.parent: d for d in text.outline.definitions if d.parent and not d.parent.is_function}
    best = max(last_methods, key=known_in, default=None)
    return last_methods[best] if best and known_in(best) > known_in(near.parent if near else None) else near


def functions_in(path: str, code: list[str]) -> list[tuple[Definition, list[str]]]:
    """The outermost functions of a piece of code, each with its lines; none if it holds other code too."""
    for lines in _indented(code, "") if is_code(path) else ():
        for before, after in _WRAPPERS:
            source = before + "\n".join(lines) + after
            piece = Text(path, source.split("\n"))
            found = [d for d in piece.outline.definitions if d.is_function and not (d.parent and d.parent.is_function)]
            inside = {index for d in found for index in d.lines} | piece.comment_lines
            rest = [x for i, x in enumerate(piece.lines) if x.strip() and i not in inside]
            if found and len(rest) == 2 * bool(before) and not error_count(path, source):
                return [(d, piece.lines[d.lines.start : d.lines.stop]) for d in found]
    return []


def _indented(lines: list[str], indent: str) -> Iterator[list[str]]:
    """The ways to move lines to a margin, the likeliest first. Models often leave out the first line's alone."""
    if not lines:
        return
    first, rest = lines[0].lstrip(), "\n".join(lines[1:])
    margin = min((margin_of(line) for line in lines if line.strip()), key=len)
    shifted = [indent + line.removeprefix(margin) if line.strip() else "" for line in lines]
    least = min((len(margin_of(line)) for line in lines[1:] if line.strip()), default=0)
    if indent and not margin_of(lines[0]) and least >= len(indent) + first.endswith(":"):
        yield [indent + first, *lines[1:]]
    if len(margin_of(lines[0])) > len(margin):  # it starts inside a block, and leaves it
        extra = len(margin_of(lines[0])) - len(margin)
        yield [indent[: max(len(indent) - extra, 0)] + line.removeprefix(margin) for line in lines]
    yield shifted
    if rest:
        yield [indent + first, *textwrap.indent(textwrap.dedent(rest), indent).split("\n")]


def _moved_like(old: list[str], real: list[str], new: list[str]) -> list[list[str]]:
    """Several old lines show how the model's margins map to the file's."""
    pairs = [(margin_of(written), margin_of(line)) for written, line in zip(filter(str.strip, old), real, strict=True)]
    if len(pairs) < 2 or not new or margin_of(new[0]) != pairs[0][0] or not pairs[-1][1].endswith(pairs[-1][0]):
        return []
    shift = pairs[-1][1].removesuffix(pairs[-1][0])
    return [[pairs[0][1] + new[0].lstrip(), *(shift + line if line.strip() else "" for line in new[1:])]]


def _widened(text: Text, span: range, new: list[str]) -> range:
    """Models copy the lines around a change into the new text alone, which would double them."""
    lines, plain = [line.strip() for line in text.lines], [line.strip() for line in new]

    def is_copy(part: list[str], neighbours: list[str], own: list[str]) -> bool:
        return part == neighbours and part != own and any(c.isalnum() for c in "".join(part))

    old, sizes = lines[span.start : span.stop], range(len(new) - 1, 0, -1)
    after = next((n for n in sizes if is_copy(plain[-n:], lines[span.stop : span.stop + n], old[-n:])), 0)
    before = next((n for n in sizes if is_copy(plain[:n], lines[max(span.start - n, 0) : span.start], old[:n])), 0)
    return range(span.start - before, span.stop + after)


def _with_comments(text: Text, span: range, new: list[str]) -> list[str]:
    """The new code among the file's own comments and blank lines, which the model saw shortened or left out."""
    draft = Text(text.path, textwrap.dedent("\n".join(new)).split("\n"))
    own = {index for index in span if index in text.comment_lines or not text.lines[index].strip()}
    had_comments = bool(own & text.comment_lines)
    code = [line for i, line in enumerate(new) if line.strip() and not (had_comments and i in draft.comment_lines)]
    kept = [index for index in span if index not in own]
    notes: dict[int, list[str]] = {}  # by the number of code lines before them
    for index in sorted(own):
        notes.setdefault(sum(other < index for other in kept), []).append(text.lines[index])
    merged: list[str] = []
    for kind, start, stop, first, last in SequenceMatcher(None, [text.lines[i] for i in kept], code).get_opcodes():
        for step in range(max(stop - start, last - first)):
            if kind != "delete" and (start + step < stop or (kind == "insert" and start == 1)):
                merged += notes.pop(start + step, [])
            merged += code[first + step : min(first + step + 1, last)]
        for gone in range(start, stop) if kind == "delete" and start == 1 else ():
            merged += notes.pop(gone, [])  # a docstring outlives the line below it
    return merged

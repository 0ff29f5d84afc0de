"""What one line stands for: a function, a section or a key with all that is nested in it."""

import re
from itertools import takewhile

from .passages import KEY, Text, margin_of
from .syntax import is_code
from .words import NAME, telling_words, words_in

_CLOSERS = ("}", "]", ")")
_LONGEST_ITEM = 20  # lines


def block_at(text: Text, index: int) -> range:
    """The line alone, if it opens nothing."""
    if definition := next((d for d in text.outline.definitions if d.signature == index), None):
        return definition.lines
    if text.opens_section(index) and index in text.sections:
        stop = _end_of_section(text, index)
    elif not (text.is_prose or text.is_rows) and (KEY.match(text.lines[index][:200]) or is_an_item(text, index)):
        stop = _end_of_value(text.lines, index)
    else:
        stop = index + 1
    return without_blank_end(text, range(index, stop))


def without_blank_end(text: Text, span: range) -> range:
    stop = span.stop
    while stop > span.start + 1 and not text.lines[stop - 1].strip():
        stop -= 1
    return range(span.start, stop)


def opens_a_collection(text: Text, index: int) -> bool:
    return not text.is_prose and bool(re.search(r"[=:] *(?:\[[^\[\]]*)?[\[{]\s*$", text.lines[index][:600]))


def nest_at(text: Text, index: int) -> range:
    """A line with all that is indented below it, and the bracket that closes it."""
    if text.is_prose:  # the rest of a list's item, or a directive's options
        below = takewhile(str.strip, text.lines[index + 1 : index + _LONGEST_ITEM])
        return range(index, _end_of_value([text.lines[index], *below], 0) + index)
    opens = not text.is_rows and (text.lines[index].rstrip().endswith((":", "{", "[", "(")) or is_an_item(text, index))
    stop = _end_of_value(text.lines, index) if opens and index not in text.comment_lines else index + 1
    return without_blank_end(text, range(index, stop))


def holds_one_line(text: Text, index: int) -> bool:
    """As a short target of a Makefile does. Neither of the two lines is of use without the other."""
    is_pair = index >= 0 and not (text.is_prose or is_code(text.path)) and len(block_at(text, index)) == 2
    return is_pair and not KEY.match(text.lines[index + 1][:200])


def words_naming(text: Text, index: int, task: str) -> set[str]:
    """The words by which a task names the block that the line opens, and not its file.

    One word of a title or an item is enough, but a name must be given whole.
    """
    line, asked = text.lines[index][:200], set(telling_words(task))
    if text.opens_section(index):
        said = asked.intersection(words_in(line))
    elif is_an_item(text, index):
        said = asked.intersection(words_in(line.partition(": ")[2]))
    else:
        defined = next((d.name for d in text.outline.definitions if d.signature == index), None)
        name = defined or (key[1] if (key := KEY.match(line)) else "")
        said = set(words_in(name)) if asked.issuperset(words_in(name)[:-1] or words_in(name)) else set()
    said = {word for word in said if not word.isdigit()} - set(words_in(text.path))
    return said if said and _is_a_part(text, block_at(text, index)) else set()


def is_meant_whole(text: Text, index: int, task: str) -> bool:
    """Whether the task names the block, and nothing inside it."""
    if not words_naming(text, index, task):
        return False
    defined = next((d for d in text.outline.definitions if d.signature == index), None)
    if defined and (defined.is_function or defined.name not in NAME.findall(task)):
        return defined.is_function  # a class is too much to lose for an ordinary word
    outside = "\n".join([text.path, *(text.lines[at] for at in (*text.headings(index), index))])
    inside = "\n".join(text.lines[at][:600] for at in block_at(text, index))
    return (set(telling_words(task)) - set(words_in(outside))).isdisjoint(words_in(inside))


def is_an_item(text: Text, index: int) -> bool:
    """Of a list in YAML."""
    return text.path.lower().endswith((".yml", ".yaml")) and text.lines[index].lstrip().startswith("- ")


def _is_a_part(text: Text, block: range) -> bool:
    """As opposed to one line, or to the whole file below its title."""
    return len(block) > 1 and any(line.strip() for line in (*text.lines[: block.start], *text.lines[block.stop :]))


def _end_of_section(text: Text, index: int) -> int:
    later = (at for at in text.sections if at > index)
    if not text.is_prose:
        inner = text.lines[index].rstrip().rstrip("]") + "."
        return next((at for at in later if not text.lines[at].startswith(inner)), len(text.lines))
    # An underline's level is given by the order in which the file first uses it.
    styles = list(dict.fromkeys(_style(text, at) for at in text.sections))

    def level(at: int) -> int:
        style = _style(text, at)
        return len(style) if style.startswith("#") else styles.index(style) + 1

    return next((at for at in later if level(at) <= level(index)), len(text.lines))


def _style(text: Text, index: int) -> str:
    hashes = re.match(r"#+(?= )", text.lines[index])
    return hashes[0] if hashes else text.lines[index + 1].strip()[0]


def _end_of_value(lines: list[str], index: int) -> int:
    margin, opener = margin_of(lines[index]), lines[index].rstrip()
    may_hold_a_list = opener.endswith(":") and not opener.startswith(f"{margin}- ")
    for at in range(index + 1, len(lines)):
        line = lines[at]
        is_an_item = may_hold_a_list and line.startswith(f"{margin}- ")  # YAML need not indent one
        if line.strip() and len(margin_of(line)) <= len(margin) and not is_an_item:
            return at + (line.lstrip().startswith(_CLOSERS) and opener.endswith(("{", "[", "(")))
    return len(lines)

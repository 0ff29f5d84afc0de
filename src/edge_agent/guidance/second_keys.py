"""A setting that a model adds beside its namesake is meant to replace it."""

import posixpath
import re
from collections import Counter
from itertools import takewhile

from ..finding.blocks import block_at
from ..finding.passages import Text, margin_of
from .line_edits import Edit, difference

_YAML, _YAML_KEY = (".yaml", ".yml"), re.compile(r"( *)([\w.-]+):( +\S.*)?")
# Where a key may stand only once in its block. An indented line of an .ini file continues a value.
_KEYS = {
    (".json",): r'\s*("[^"]+")\s*:',
    _YAML: r"\s*([\w.-]+):\s",
    (".toml", ".ini", ".cfg", ".properties"): r"([\w.-]+) *=",
    (".py",): r"""([A-Z][A-Z\d_]+) = |\s+(["'][^"']+["']): .*,$""",
    (".js", ".mjs", ".cjs", ".ts"): r"""(?:export )?const ([A-Z][A-Z\d_]+) = |\s+([\w"'-]+): .*,$""",
}


def over_namesakes(text: Text, edit: Edit) -> Edit | None:
    """The edit to make instead, if all that this one adds are settings that their block has."""
    ending = posixpath.splitext(text.path)[1].lower() or ".json" * (text.lines[:1] == ["{"])  # such as .babelrc
    if not (pattern := next((pattern for endings, pattern in _KEYS.items() if ending in endings), None)):
        return None

    def key_of(line: str) -> tuple[str, str] | None:
        return (margin_of(line), match[match.lastindex or 0]) if (match := re.match(pattern, line[:200])) else None

    change = difference(text.lines, edit.applied_to(text.lines))
    added = [line for line in change.lines if line.strip(" \t},")]
    if not change.span and ending in _YAML and (nested := _inside_the_nest(text, change)):
        return nested
    if change.span or not (added and all(map(key_of, added))):
        return None
    block = _block_around(text, change.span.start, margin_of(added[0]))
    if (
        margin_of(added[0]) and change.span.start == len(text.lines) and not block
    ):  # it was put at the file's end, outside any
        keys = Counter(map(key_of, text.lines))
        block = [index for index, line in enumerate(text.lines) if keys[key_of(line)] == 1]
    known = {key_of(text.lines[index]): index for index in block if _stands_alone(text, index)}
    if not all(key_of(line) in known for line in added):
        return None
    lines = list(text.lines)
    for line in added:
        index = known[key_of(line)]
        lines[index] = line.removesuffix(",") + "," * lines[index].endswith(",")
    return difference(text.lines, lines) if lines != text.lines else None


def _inside_the_nest(text: Text, change: Edit) -> Edit | None:
    """To set a value deep in a nest, a model writes the keys that lead to it again, below the nest's first line."""
    nest = block_at(text, change.span.start - 1)[1:] if change.span.start else range(0)
    held = [(index, key) for index in nest if (key := _YAML_KEY.fullmatch(text.lines[index]))]
    lines = list(text.lines)
    for new in map(_YAML_KEY.fullmatch, filter(str.strip, change.lines)):
        namesakes = [(index, old) for index, old in held if new and old[2] == new[2] and bool(old[3]) == bool(new[3])]
        if not new or len(namesakes) != 1:
            return None
        index, old = namesakes[0]
        lines[index] = f"{old[1]}{old[2]}:{new[3] or ''}"
    leads_inwards = any(line.rstrip().endswith(":") for line in change.lines)
    return difference(text.lines, lines) if leads_inwards and lines != text.lines else None


def _block_around(text: Text, at: int, margin: str) -> list[int]:
    def is_inside(index: int) -> bool:
        line = text.lines[index]
        return not line.strip() or (line.startswith(margin) and line != "---" and not text.opens_section(index))

    return [*takewhile(is_inside, range(at - 1, -1, -1)), *takewhile(is_inside, range(at, len(text.lines)))]


def _stands_alone(text: Text, index: int) -> bool:
    """Whether its value ends on this line."""
    below = next((line for line in text.lines[index + 1 : index + 3] if line.strip()), "")
    return len(margin_of(below)) <= len(margin_of(text.lines[index]))

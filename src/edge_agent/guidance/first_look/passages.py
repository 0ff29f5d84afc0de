"""A file's structure, as far as indentation and headings tell it in any language."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ...common.keys import redact
from ...common.token_count import estimate
from ...tools.limits import MAX_HIT_CHARS

_MAX_LINE_CHARS = 3 * MAX_HIT_CHARS
TABLES = (".csv", ".tsv")
_PROSE = (".md", ".rst", ".txt")
_LOGS = (".log", ".jsonl", ".ndjson")
_MODIFIERS = r"(?:(?:export|default|async|pub|public|private|protected|static|final|abstract|readonly|declare) +)*"
_KEYWORDS = r"(?:def|class|function\*?|func|fn|const|let|var|type|struct|enum|interface|trait|#define)"
_DECLARED = re.compile(rf"[ \t]*{_MODIFIERS}{_KEYWORDS} +(?:\([^)]*\) *)?([\w$]+)")
_ASSIGNED = re.compile(r"""[ \t]*(?:export +|- +)?["']?([\w$.-]+)["']? *(?::[^=\n]*)?[=:](?!=)""")
_METHOD = re.compile(rf"[ \t]*{_MODIFIERS}(?!if|for|while|switch|catch)([\w$]+) *\([^()]*\) *\{{")
_FUNCTION = re.compile(
    rf"[ \t]*{_MODIFIERS}(?:(?:def|function\*?|func|fn) |(?:const|let|var) [\w$]+ = .*(?:=>|function))"
    rf"|{_METHOD.pattern}"
)
_DOCSTRING = re.compile(r''':\n[ \t]+r?("""(?:[^"]|"(?!""))*""")''')
_IMPORT = re.compile(r"\s*(?:import |from \S+ import |#include|use |export \{|(?:const|let|var) .*= *require\()")


def defined_name(line: str) -> str | None:
    match = None if _IMPORT.match(line) else _DECLARED.match(line) or _METHOD.match(line) or _ASSIGNED.match(line)
    return match[1] if match else None


def is_declaration(line: str) -> bool:
    """A function, class or top-level name, as opposed to a key or an argument."""
    return defined_name(line) is not None and bool(_DECLARED.match(line) or not line[0].isspace())


def is_import(line: str) -> bool:
    return bool(_IMPORT.match(line))


@dataclass(eq=False)
class Document:
    path: str
    text: str  # with LF endings
    whole: bool = True  # False: only the start of a very large file

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")

    def fits(self, tokens: int) -> bool:
        return self.whole and len(self.text) <= 8 * tokens and estimate(self.text) <= tokens

    def is_kind(self, suffixes: tuple[str, ...]) -> bool:
        return self.path.lower().endswith(suffixes)

    def is_aside(self, index: int) -> bool:
        """An import, a stub, or a docstring's further lines: they have the words, but not the facts."""
        line = self.lines[index]
        stub = line.endswith(": ...") or "overload" in self.lines[index - 1][-12:]
        return is_import(line) or stub or index in self._docstring_lines

    @cached_property
    def _docstring_lines(self) -> set[int]:
        inside: set[int] = set()
        index = counted = 0
        for match in _DOCSTRING.finditer(self.text) if self.is_kind((".py",)) else ():
            index, counted = index + self.text.count("\n", counted, match.start(1)), match.start(1)
            inside.update(range(index + 1, index + match[1].count("\n") + 1))
        return inside

    def headings(self, index: int) -> list[int]:
        """The lines that say what a line belongs to: enclosing blocks, its section, its table's header."""
        if self.is_kind(TABLES):
            return [0] if index else []
        found: list[int] = []
        depth = _depth(self.lines[index])
        if self.is_kind(_LOGS) or self._is_section(self.lines[index]):
            return []
        for above in range(index - 1, max(index - 400, -1), -1):
            line = self.lines[above]
            if self._is_section(line):
                return [above, *found]
            if line.startswith("|") and self.lines[index].startswith("|") and "---" in self.lines[above + 1]:
                found.insert(0, above)
            elif line.strip(" \t)]}:") and _depth(line) < depth and not line.lstrip().startswith((")", "#", "//")):
                found.insert(0, above)
                depth = _depth(line)
        return found

    def block(self, index: int, tokens: int) -> list[int]:
        """The unit that a line is part of, such as a function, section or paragraph, cut to a size."""
        if self._is_record(index):
            return [index]
        first = index
        if self.end_of(index) == index:  # it opens nothing, so take what it is in
            first = next((above for above in reversed(self.headings(index)) if self._opens_unit(above)), index)
        if first == index and self.is_kind(_PROSE):
            while first and self.lines[first - 1].strip() and index - first < 3:
                first -= 1
        while first and self.lines[first - 1].lstrip().startswith(("#", "//", "@", ";")) and index - first < 12:
            first -= 1
        last = max(self.end_of(start) for start in range(first, index + 1)) if index - first < 40 else index

        def distance(near: int) -> int:
            wordy = near in self._docstring_lines and index not in self._docstring_lines
            return 1000 * wordy + ((index - near) * 2 if near < index else near - index)

        chosen: list[int] = []
        for near in sorted(range(first, last + 1), key=distance):
            tokens -= estimate(self.lines[near][:_MAX_LINE_CHARS]) + 1
            if tokens < 0 and chosen:
                break
            chosen.append(near)
        return sorted(chosen)

    def function_at(self, index: int) -> range | None:
        """The lines of the innermost function that a line opens or is in."""
        for first in (index, *reversed(self.headings(index))):
            if (
                not self.is_kind(_PROSE)
                and _FUNCTION.match(self.lines[first])
                and (last := self.end_of(first)) >= index
            ):
                return range(first, last + 1)
        return None

    def _is_record(self, index: int) -> bool:
        return self.is_kind(TABLES + _LOGS) or self.lines[index].startswith("|")

    def _is_section(self, line: str) -> bool:
        return bool(re.match(r"#{1,6} " if self.is_kind(_PROSE) else r"\[+[\w. \"'-]+\]+\s*$", line))

    def _opens_unit(self, index: int) -> bool:
        line = self.lines[index]
        if self.is_kind(_PROSE):
            return False
        return not re.match(r"\s*(?:if|elif|else|for|while|try|except|with|switch|case|\} *else)\b", line)

    def end_of(self, index: int) -> int:
        """The last line of what this line opens."""
        if self._is_record(index):
            return index
        opener, last = self.lines[index], index
        section, paragraph = self._is_section(opener), self.is_kind(_PROSE)
        for below in range(index + 1, min(index + 200, len(self.lines))):
            line = self.lines[below]
            if not line.strip():
                if paragraph and not section:
                    break
                continue
            closes = _depth(line) == _depth(opener) and line.lstrip().startswith((")", "]", "}")) and last > index
            if self._is_section(line) or not (section or paragraph or closes or _depth(line) > _depth(opener)):
                break
            last = below
        return last


@dataclass
class Passage:
    document: Document
    indexes: list[int]  # of the lines shown
    focus: list[int]  # those that match the task best
    scores: dict[int, float]  # how well each of the file's lines does

    @property
    def path(self) -> str:
        return self.document.path

    @property
    def is_whole(self) -> bool:
        return self.document.whole and len(self.indexes) == len(self.document.lines)

    @property
    def runs(self) -> list[str]:
        """The stretches of consecutive lines."""
        stretches = groupby(enumerate(self.indexes), key=lambda pair: pair[1] - pair[0])
        return [redact("\n".join(self._line(index) for _, index in stretch)) for _, stretch in stretches]

    @property
    def editable(self) -> list[str]:
        """In a table, only the rows that match: the header has the task's words, and would be taken instead."""
        rows = [self._line(index) for index in self.focus if index] if self.document.is_kind(TABLES) else []
        return [redact(row) for row in rows] or self.runs

    @property
    def text(self) -> str:
        return "\n...\n".join(self.runs)

    def _line(self, index: int) -> str:
        line = self.document.lines[index]
        return line[:_MAX_LINE_CHARS] + "…" * (len(line) > _MAX_LINE_CHARS)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())

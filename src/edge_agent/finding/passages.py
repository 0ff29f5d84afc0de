"""A file, cut into passages along its structure: functions, sections, paragraphs and rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from .roles import role_of
from .syntax import Definition, Outline, is_code, outline
from .words import words_in

_LONGEST_FUNCTION = 45  # lines of code; a longer one is cut like any other text
_PARAGRAPH_CHARS, _LONGEST_PARAGRAPH_CHARS = 160, 600
_LARGE_CHARS = 300_000
_HITS_A_WORD = 100
_TABLES, _RECORDS, _PROSE = (".csv", ".tsv"), (".jsonl", ".ndjson"), (".md", ".rst", ".txt", ".docx", ".pdf")
_STAMP = re.compile(r"\[?(?:\d{2,4}[-/.]\w{2,3}[-/.]\d{2,4}[T ]|[A-Z][a-z]{2} +\d\d? )\d\d:\d\d")
_PROSE_NAMES = ("readme", "changelog", "changes", "history", "news")
VERSION = re.compile(r"\d+(?:\.\d+)+")
KEY = re.compile(
    r"""\s*(?:(?:export|const|let|var|static|pub|final|#define) +|(?:self|this)\.)*["']?([\w$.-]+)["']? *[:=]"""
)


@dataclass(eq=False)
class Text:
    """A file's lines, numbered as `read_file` numbers them but from 0."""

    path: str
    lines: list[str]
    whole: bool = True  # False: only the start of a very large file
    labels: Sequence[str] = ()  # of a document: each line's page, sheet or cell

    @cached_property
    def outline(self) -> Outline:
        return outline(self.path, "\n".join(self.lines))

    @cached_property
    def comment_lines(self) -> set[int]:
        return {index for comment in self.outline.comments for index in comment}

    @cached_property
    def sections(self) -> list[int]:
        """The lines that open them. A comment in a fenced block only looks like a heading."""
        openers, is_fenced = [], False
        for index, line in enumerate(self.lines):
            is_fenced ^= line.lstrip().startswith("```")
            openers += [index] * (not is_fenced and self.opens_section(index))
        return openers

    @cached_property
    def is_log(self) -> bool:
        """Under any name but a table's, if most of its first lines start with a time."""
        stamped = 0 if self.path.lower().endswith(_TABLES) else sum(bool(_STAMP.match(x)) for x in self.lines[:30])
        return self.path.lower().endswith(".log") or stamped >= 20

    @property
    def is_rows(self) -> bool:
        return self.is_log or self.path.lower().endswith(_TABLES + _RECORDS)

    @property
    def is_prose(self) -> bool:
        is_named_so = self.path.lower().endswith(_PROSE) or self.path.rpartition("/")[2].lower() in _PROSE_NAMES
        return is_named_so and not self.is_log

    def function_at(self, index: int) -> Definition | None:
        return next((d for d in reversed(self.outline.definitions) if d.is_function and index in d.lines), None)

    def headings(self, index: int) -> list[int]:
        """The lines that say what a line belongs to: its enclosing blocks, its section or its table's header."""
        if self.is_rows:
            return [0] if index and self.path.lower().endswith(_TABLES) else []
        if is_code(self.path):
            return [d.signature for d in self.outline.definitions if d.signature < index < d.lines.stop][-2:]
        found: list[int] = []
        depth = len(margin_of(self.lines[index]))
        for above in range(index, max(index - 400, -1), -1):
            line = self.lines[above]
            if self.opens_section(above):
                return [above, *found][-2:] if above < index else []
            if line.startswith("|") and self.lines[index].startswith("|") and above < index:
                found = [above]
            elif line.strip(" \t{[") and len(margin_of(line)) < depth:
                found, depth = [above, *found], len(margin_of(line))
        return found[-2:]

    def passages(self, words: Sequence[str]) -> list["Passage"]:
        """Of a large file, only the lines that hold one of the `words` that are rare in it."""
        if sum(map(len, self.lines)) > _LARGE_CHARS or (self.is_rows and len(self.lines) > _HITS_A_WORD):
            return [Passage(self, range(index, index + 1)) for index in sorted({0, *self._rare_lines(words)})]
        return self._passages

    @cached_property
    def _passages(self) -> list["Passage"]:
        if self.is_rows:
            return [Passage(self, range(index, index + 1)) for index, line in enumerate(self.lines) if line.strip()]
        found: list[Passage] = []
        start = 0
        comments = {comment.stop: comment.start for comment in self.outline.comments}
        for definition in self.outline.definitions:
            lines = definition.lines
            if lines.start < start:
                continue
            first = lines.start - (lines.start > start and not self.lines[lines.start - 1].strip())
            first = max(comments.get(lines.start, comments.get(first, lines.start)), start)
            found += self._paragraphs(range(start, first))
            start = first
            if definition.is_function and len(set(lines) - self.comment_lines) <= _LONGEST_FUNCTION:
                found.append(Passage(self, range(first, lines.stop), definition))
                start = lines.stop
        return [*found, *self._paragraphs(range(start, len(self.lines)))]

    def _paragraphs(self, span: range) -> Iterator["Passage"]:
        start = size = 0
        for index in span:
            line = self.lines[index]
            follows_gap = not self.lines[index - 1].strip() and size > _PARAGRAPH_CHARS
            opens = follows_gap or size > _LONGEST_PARAGRAPH_CHARS or self.opens_section(index)
            if line.strip() and (not size or (opens and not self._is_after_comment(index))):
                if size:
                    yield self._trimmed(start, index)
                start, size = index, 0
            size += len(line.strip())
        if size:
            yield self._trimmed(start, span.stop)

    def _is_after_comment(self, index: int) -> bool:
        """A comment stays whole, and with what it introduces."""
        comment = next((c for c in self.outline.comments if index - 1 in c), None) if self.comment_lines else None
        return comment is not None and len(comment) < _LONGEST_FUNCTION

    def _trimmed(self, start: int, stop: int) -> "Passage":
        while not self.lines[stop - 1].strip():
            stop -= 1
        opened = (d for d in self.outline.definitions if start <= d.signature < stop)
        return Passage(self, range(start, stop), next(opened, None))

    def opens_section(self, index: int) -> bool:
        line = self.lines[index]
        if not self.is_prose:
            return line.startswith("[") and line.rstrip().endswith("]") and not is_code(self.path)
        below = self.lines[index + 1].strip() if index + 1 < len(self.lines) else ""
        return bool(re.match(r"#+ ", line) or (line.strip() and re.fullmatch(r"([=~^+*-])\1{2,}", below)))

    def _rare_lines(self, words: Sequence[str]) -> Iterator[int]:
        lowered = [line.lower() for line in self.lines]
        for word in words:
            stem = word.removesuffix("i")  # the stem of "retry" is "retri"
            hits = list(islice((i for i, line in enumerate(lowered) if stem in line), _HITS_A_WORD + 1))
            yield from hits if len(hits) <= _HITS_A_WORD else hits[:3]


@dataclass(eq=False)
class Passage:
    text: Text
    lines: range
    definition: Definition | None = None  # that it holds or opens

    @cached_property
    def headings(self) -> list[int]:
        return self.text.headings(self.lines.start)

    @cached_property
    def role(self) -> str:
        """That of its file, unless it lies in the changelog that a readme ends with."""
        role = "data" if self.text.is_log else role_of(self.text.path)
        if role != "docs":
            return role
        title = self.text.lines[[*self.headings, self.lines.start][0]][:100].strip("#: ").replace(" ", "-")
        return "history" if role_of(title) == "history" and VERSION.search(self.content) else role

    @cached_property
    def content(self) -> str:
        return "\n".join(self.text.lines[index][:2000] for index in (*self.headings, *self.lines))

    @cached_property
    def words_by_line(self) -> dict[int, list[str]]:
        return {index: words_in(self.text.lines[index][:2000]) for index in (*self.headings, *self.lines)}

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(word for words in self.words_by_line.values() for word in words)

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return {pair for words in self.words_by_line.values() for pair in pairwise(words)}

    @cached_property
    def keys(self) -> dict[str, int]:
        """The settings and constants that it gives a value, each with its line."""
        if self.text.is_prose or self.text.is_rows:
            return {}
        inside = self.text.function_at(self.lines[-1])
        matches = ((i, KEY.match(self.text.lines[i][:200])) for i in self.lines if i not in self.text.comment_lines)
        return {m[1]: index for index, m in matches if m and (not inside or re.search(r"(self|this)\.", m[0]))}


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]

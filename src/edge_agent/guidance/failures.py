"""What a failed check's output says: which tests failed, the lines that matter, and where to look."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..common.token_count import clip
from ..finding.finder import Finder
from ..finding.ranking import Query, names_in
from ..finding.roles import role_of
from ..finding.syntax import is_code
from ..finding.words import NAME
from ..tools.tracing import Line

# How the common runners name a failed test: pytest, unittest, TAP, node and jest, go, cargo.
_FAILED_TEST = re.compile(
    r"^(?:(?:FAILED|ERROR) (\S+\.py\S*)|(?:FAIL|ERROR): (\w+ \([^)\n]*\))|\s*not ok \d+ (?:- )?([^#\n]+)"
    r"|\s*[✖●] (?!failing tests)(.+?)(?: \([\d.]+ ?ms\))?$|\s*--- FAIL: (\S+)|test (\S+) \.\.\. FAILED)",
    re.MULTILINE,
)
_TELLING = re.compile(
    r"^> +\S|^[\s#]*[\w.]*(?:Error|Exception|Interrupt)\b|^\s*(?:expected|actual|received|left|right|error):"
    r"|\bpanicked\b|\berror(?:\[\w+\])?: |^\s*[+-] +\S",
    re.IGNORECASE,
)
_PYTEST_MARKS = re.compile(r"^[E>] +\S")  # between them it lists source code, which may look like anything
_SUMMARY_TOKENS = 110
_TEST_LINES = 14
_MOST_FILES_READ = 60


@dataclass(frozen=True)
class Failure:
    output: str
    limit: str = ""  # the one at which it was stopped
    ran: Mapping[str, Set[Line]] = field(default_factory=dict)  # the lines that each test ran, where that is known

    @cached_property
    def tests(self) -> frozenset[str]:
        """Empty where we cannot tell them apart."""
        return frozenset(() if self.limit else ("".join(names).strip() for names in _FAILED_TEST.findall(self.output)))

    @cached_property
    def summary(self) -> str:
        lines = [line[:200] for line in self.output.splitlines() if re.search(r"\w.*[^\s:|-]\s*$", line[:200])]
        marks = _PYTEST_MARKS if any(line.startswith("E   ") for line in lines) else _TELLING
        telling = [" ".join(line.split()) for line in filter(marks.search, lines)] or lines[-6:]
        told = [f"It was stopped at its limit of {self.limit}. It may loop for ever."] if self.limit else telling
        short = list(dict.fromkeys(test.rpartition("::")[2].partition("[")[0] or test for test in sorted(self.tests)))
        names = [f"Failed: {', '.join(short[:3])}"] if short else []
        return clip("\n".join(dict.fromkeys([*names, *told])), _SUMMARY_TOKENS) or "It printed nothing."

    @cached_property
    def suspicion(self) -> dict[Line, float]:
        """Up to 1 for a line that the failing tests run and the others do not: Ochiai's measure."""
        if not (failed := self.traced_among(self.ran)):
            return dict.fromkeys((line for lines in self.ran.values() for line in lines), 1.0)
        in_failed = Counter(line for test in failed for line in self.ran[test])
        in_any = Counter(line for test, lines in self.ran.items() if test for line in lines)
        return {line: count / math.sqrt(len(failed) * in_any[line]) for line, count in in_failed.items()}

    def traced_among(self, ran: Mapping[str, object]) -> set[str]:
        """The failed tests, by the names that a trace has for them."""
        return ran.keys() & {*self.tests, *(test.partition(" ")[0] for test in self.tests)}

    def as_named_in(self, task: str) -> "Failure":
        """Where the task names some of the failed tests, what the others ran is no sign."""
        names = set(NAME.findall(task))
        others = {t for t in self.tests if re.split(r"[\[ ]", t.rpartition("::")[2])[0] not in names}
        idle = {*others, *(test.partition(" ")[0] for test in others)} if others < self.tests else set()
        return replace(self, ran={test: lines for test, lines in self.ran.items() if test not in idle})

    def steer(self, query: Query, finder: Finder) -> Query:
        """From the failing test to the code under test: by the frames, the lines that it ran, its names and imports."""
        frames = list(finder.query(self.output[:2000] + "\n" + self.output[-2000:]).frames)
        in_tests = [frame for frame in frames if role_of(frame[0]) == "tests"]
        tests = [path for path in (*query.named, *finder.paths) if role_of(path) == "tests" and is_code(path)]
        words, imported = [query.text, self.summary], set()
        for path, line in in_tests[:2] or [(path, -1) for path in tests[:2]]:  # a check that hung names no line
            if text := finder.files.text(path):
                function = text.function_at(line)
                start = max(function.lines.start if function else 0, line - _TEST_LINES)
                named = (i for i, x in enumerate(text.lines[: line + 1]) if any(test in x for test in self.tests))
                words += text.lines[max(start, *named, 0) : line + 1]
                imports = (x for x in text.lines[:60] if re.search(r"\b(?:import|require|use)\b", x))
                imported |= set(NAME.findall("\n".join(imports)))
        sources = [path for path in finder.paths if role_of(path) == "source"]
        return Query(
            "\n".join(words),
            wants_change=True,
            named=[path for path in query.named if role_of(path) != "tests"],
            frames=[frame for frame in (*query.frames, *frames) if role_of(frame[0]) != "tests"],
            near=[path for path in sources if os.path.splitext(os.path.basename(path))[0] in imported],
            only_source=bool(tests and sources),
            suspects=self._suspects(names_in(query.text), finder),
        )

    def _suspects(self, names: set[str], finder: Finder) -> dict[Line, float]:
        """A function that the task names, and the failing tests ran, is as suspect as any."""
        suspects = {line: odds for line, odds in self.suspicion.items() if role_of(line[0]) == "source"}
        most, paths = max(suspects.values(), default=0), {path for path, _ in suspects} if names else ()
        for text in filter(None, map(finder.files.text, sorted(paths)[:_MOST_FILES_READ])):
            named = (i for d in text.outline.definitions if d.is_function and d.name in names for i in d.lines)
            suspects |= {(text.path, index): most for index in named if (text.path, index) in suspects}
        return suspects

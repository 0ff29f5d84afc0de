"""What a failed check's output says: which tests failed, the lines that matter, and where to look."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from ..common.token_count import clip
from ..finding.finder import Finder
from ..finding.ranking import Query
from ..finding.roles import role_of
from ..finding.syntax import is_code
from ..finding.words import NAME

# How the common runners name a failed test: pytest, unittest, TAP, node and jest, go, cargo.
_FAILED_TEST = re.compile(
    r"^(?:(?:FAILED|ERROR) (\S+\.py\S*)|(?:FAIL|ERROR): (\w+ \([^)\n]*\))|\s*not ok \d+ (?:- )?([^#\n]+)"
    r"|\s*[✖●] (?!failing tests)(.+?)(?: \([\d.]+ ?ms\))?$|\s*--- FAIL: (\S+)|test (\S+) \.\.\. FAILED)",
    re.MULTILINE,
)
_TELLING = re.compile(
    r"^> +\S|^\s*[\w.]*(?:Error|Exception|Interrupt)\b|^\s*(?:expected|actual|received|left|right|error):"
    r"|\bpanicked\b|\berror(?:\[\w+\])?: |^\s*[+-] +\S",
    re.IGNORECASE,
)
_PYTEST_MARKS = re.compile(r"^[E>] +\S")  # between them it lists source code, which may look like anything
_SUMMARY_TOKENS = 110
_TEST_LINES = 14


@dataclass(frozen=True)
class Failure:
    output: str
    limit: str = ""  # the one at which it was stopped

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

    def steer(self, query: Query, finder: Finder) -> Query:
        """From the failing test to the code under test: by the frames, the names in the test, and its imports."""
        frames = list(finder.query(self.output[:2000] + "\n" + self.output[-2000:]).frames)
        in_tests = [frame for frame in frames if role_of(frame[0]) == "tests"]
        tests = [path for path in (*query.named, *finder.paths) if role_of(path) == "tests" and is_code(path)]
        words, imported = [query.text, self.summary], set()
        for path, line in in_tests[:2] or [(path, -1) for path in tests[:2]]:  # a check that hung names no line
            if text := finder.files.text(path):
                function = text.function_at(line)
                words += text.lines[max(function.lines.start if function else 0, line - _TEST_LINES) : line + 1]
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
        )

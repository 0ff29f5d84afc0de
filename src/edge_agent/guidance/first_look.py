"""Before the first step, the runtime finds what the task is about and shows it. The model can search so too."""

import os
import re
import sys
from collections.abc import Iterator

from ..common.token_count import estimate
from ..events import Event, Look
from ..finding import excerpts
from ..finding.excerpts import Excerpt as Passage
from ..finding.finder import Finder
from ..finding.line_odds import odds_of_lines
from ..finding.passages import Text
from ..tools.spec import Effect, effects
from ..tools.workspace import Workspace
from .context_budget import prompt_room
from .findings import Findings, shown_as
from .hook import Ending, Hook, Opening
from .left_behind import unshown_lines_left_behind
from .likely_lines import worth_showing
from .looking import Looking
from .poll import polled
from .readable import Readable, as_text
from .state import Act, RunState
from .table_poll import polled_sources

__all__ = ["LOOK_BUDGET", "Findings", "Passage", "look"]

LOOK_BUDGET = 600  # tokens, and at most a fifth of the window
MATERIAL = "standard input"
_MATERIAL_SHARE = 0.55  # of the window
_FRAMING_TOKENS = 600  # for the system prompt and the passages' headings
_LEAST_BUDGET = 100
_MOST_FILES_NOTED = 10
_NO_MATCH = "Nothing matched. Try other words, or grep."
_NUMBERED = re.compile(r"^(?:([^\n:]+):)?(\d{1,9}): ", re.MULTILINE)


def look(
    workspace: Workspace, task: str, intent: object = None, budget: int = LOOK_BUDGET, earlier_task: str = ""
) -> Findings:
    """The passages for a task, ranked by words alone."""
    finder = Finder(Readable(workspace))
    query = finder.query(f"{task}\n{earlier_task}")
    return Findings(finder.paths, list(query.named), excerpts.choose(finder.search(query), query, budget))


class FirstLook(Hook):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._material = as_text(MATERIAL, run.job.material) if run.job.material.strip() else None
        self._searched: list[Text] = []  # material that is too long to show
        material_tokens = estimate(run.job.material[:400_000]) if self._material else 0
        if self._material and material_tokens > (run.window or 8192) * _MATERIAL_SHARE:
            self._searched = [self._material]
        self._widest = min((run.window or 4096) * 3 // 10, self._spare_tokens(material_tokens))
        self._budget = min(LOOK_BUDGET, (run.window or 4096) // 5, self._widest)
        if run.tools._is_full or self._searched:
            run.tools = run.tools._with(built_in=[self.find])

    def _spare_tokens(self, material_tokens: int) -> int:
        """What the task and its material leave. More would be dropped before the model reads it."""
        run = self.run
        if not run.window:
            return sys.maxsize
        taken = _FRAMING_TOKENS + estimate(run.task) + (0 if self._searched else material_tokens)
        return max(prompt_room(run.window) - taken, _LEAST_BUDGET)

    @effects(Effect.READS)
    def find(self, text: str) -> str:
        """Find the passages about a topic, given in English."""
        findings = self.run.findings
        if findings.needs_search and not (findings.passages or findings.surveys):
            Looking(self.run, self._budget, self._widest, self._searched).look_again(text)
            return "\n".join(findings.shown()) or _NO_MATCH
        query = self.run.finder.query(text, wants_change=self.run.guess.wants_change)
        is_again = findings.fell_short or any(act.call.name == "find" for act in self.run.acts[-1:])
        shown = {excerpt.path: set(excerpt.indexes) for excerpt in self.run.findings.passages if is_again}
        ranked = self.run.finder.search(query, self._searched)
        budget = self._budget * 2 // 3 if self.run.findings.passages else self._budget
        new = [pair for pair in ranked if not shown.get(pair[1].text.path, set()).issuperset(pair[1].lines)]
        if self.run.guess.wants_change:
            odds = odds_of_lines(query, new or ranked, self.run.guess.leanings, self.run.encoder)
            findings.odds = query.odds = {line.place: share for line, share in odds.items()}
        found = excerpts.choose(new or ranked, query, budget)
        result = "\n".join(shown_as(excerpt.path, excerpt.content) for excerpt in found)
        self.run.findings.add(found)
        return result or _NO_MATCH

    def open(self, opening: Opening) -> Iterator[Event]:
        run, findings = self.run, self.run.findings
        if run.job.context is None and any(spec.built_in and spec.effects == Effect.READS for spec in run.specs):
            (looking := Looking(run, self._budget, self._widest, self._searched)).look()
            if sources := (yield from polled_sources(run, looking.sources)):
                looking.show_by(sources)
            if odds := (yield from polled(run, looking.odds)):
                findings.was_polled = True
                looking.choose_by(odds)
            looking.revise_the_guess()
            if run.on.redraft and run.constraint == "grammar":
                findings.passages = worth_showing(run)
        if self._material and not self._searched:
            findings.passages.append(excerpts.whole(self._material))
        yield from (Look(action="download", input={}, text=notice) for notice in run.notices[:1] + run.notices[1:][-1:])
        run.notices.clear()
        yield from findings.looks()
        opening.shown[:0] = findings.shown()

    def observe(self, act: Act) -> None:
        """Lines that a tool showed with their numbers count as shown too, as do those that a reminder will quote."""
        spec = self.run.spec(act.call)
        if act.result.changes and self.run.on.challenge:
            self.run.findings.add(unshown_lines_left_behind(self.run))
        if spec and spec.built_in and spec.read_only and not act.result.failed:
            shown: dict[str, list[int]] = {}
            for path, number in _NUMBERED.findall(act.result.text):
                shown.setdefault(path or os.path.normpath(str(act.call.args.get("path"))), []).append(int(number) - 1)
            for text in filter(None, map(self.run.files.text, list(shown)[:_MOST_FILES_NOTED])):
                if indexes := [index for index in shown[text.path] if 0 <= index < len(text.lines)]:
                    self.run.findings.add([Passage(text, indexes, [])])

    def conclude(self, ending: Ending) -> None:
        if self._searched:
            ending.warnings.append("The input is more than the model's window holds, so it saw only parts of it.")
        ending.warnings += [f"Not searched: {why}" for why in list(self.run.files.unread.values())[:3]]

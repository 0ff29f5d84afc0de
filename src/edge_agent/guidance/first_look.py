"""Before the first model call, the runtime finds what the task is about and shows it. The model can search so too."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..common.token_count import estimate
from ..errors import ToolError
from ..events import Final, Look, Observation
from ..finding import excerpts
from ..finding.excerpts import Excerpt as Passage
from ..finding.finder import Finder
from ..finding.overview import overview, readme_of
from ..finding.passages import Text
from ..finding.ranking import Query, Ranked
from ..finding.roles import role_of
from ..finding.words import is_english, telling_words, words_in
from ..tools import tables
from ..tools.spec import Effect, effects
from ..tools.workspace import Workspace
from .findings import Findings, first_line_of, shown_as
from .hook import Ending, Hook, Opening
from .own_tools import fitting_tools
from .readable import Readable, as_text
from .state import Act, RunState

__all__ = ["LOOK_BUDGET", "Findings", "Passage", "look"]

LOOK_BUDGET = 600  # tokens, and at most a fifth of the window
MATERIAL = "standard input"
_MATERIAL_SHARE = 0.55  # of the window
_FEW_PASSAGES = 10
_NUMBERED = re.compile(r"^(?:([^\n:]+):)?(\d+): ", re.MULTILINE)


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
        self._budget = min(LOOK_BUDGET, (run.window or 4096) // 5)
        self._material = as_text(MATERIAL, run.job.material) if run.job.material.strip() else None
        self._searched: list[Text] = []  # material that is too long to show
        if self._material and estimate(run.job.material[:400_000]) > (run.window or 8192) * _MATERIAL_SHARE:
            self._searched = [self._material]
        if run.tools._is_full or self._searched:
            run.tools = run.tools._with(built_in=[self.find])

    @effects(Effect.READS)
    def find(self, text: str) -> str:
        """Find the passages about a topic, given in English."""
        query = self.run.finder.query(text, wants_change=self.run.guess.wants_change)
        budget = self._budget * 2 // 3 if self.run.findings.passages else self._budget
        found = excerpts.choose(self.run.finder.search(query, self._searched), query, budget)
        result = "\n".join(shown_as(excerpt.path, excerpt.content) for excerpt in found)
        self.run.findings.add(found)
        return result or "Nothing matched. Try other words, or grep."

    def open(self, opening: Opening) -> Iterator[Look]:
        run, findings = self.run, self.run.findings
        if run.job.context is None and any(spec.built_in and spec.effects == Effect.READS for spec in run.specs):
            self._look()
        if self._material and not self._searched:
            findings.passages.append(excerpts.whole(self._material))
        yield from (Look(action="download", input={}, text=notice) for notice in run.notices[:1] + run.notices[1:][-1:])
        yield from findings.looks()
        opening.shown[:0] = [
            *(survey.text for survey in findings.surveys),
            *(shown_as(excerpt.path, excerpt.content) for excerpt in findings.passages),
        ]

    def observe(self, act: Act) -> None:
        """Lines that a tool showed with their numbers count as shown too."""
        spec = self.run.spec(act.call)
        if spec and spec.built_in and spec.read_only and not act.result.failed:
            for path, number in _NUMBERED.findall(act.result.text):
                text = self.run.files.text(path or str(act.call.args.get("path")))
                if text and 0 < int(number) <= len(text.lines):
                    self.run.findings.add([Passage(text, [int(number) - 1], [])])

    def conclude(self, ending: Ending) -> None:
        if self._searched:
            ending.warnings.append("The input is more than the model's window holds, so it saw only parts of it.")
        ending.warnings += [f"Not searched: {why}" for why in list(self.run.files.unread.values())[:3]]

    def _look(self) -> None:
        run, findings, guess = self.run, self.run.findings, self.run.guess
        query = self._query()
        findings.paths, findings.named = run.finder.paths, list(query.named)
        findings.withheld = run.files.withheld_in(run.task)
        for path, why in findings.withheld.items():
            findings.surveys.append(Look(action="read_file", input={"path": path}, text=f"ERROR: {why}"))
        findings.raised_at = next(iter(query.frames), None) if guess.kind == "fix" and not run.job.history else None
        pointed = bool(query.named or query.frames)
        if not pointed and (findings.withheld or fitting_tools(run)):
            return
        if self._material and not (pointed or guess.wants_change):
            self._show_searched_material(query)
            return
        budget = self._budget
        if (guess.kind == "tour" and not pointed) or guess.kind in ("move", "delete"):
            budget -= self._survey(self._budget * 3 // 5)
            if guess.kind == "tour" and (readme := run.files.text(readme_of(findings.paths) or "")):
                findings.add([excerpts.start_of(readme, budget)])
                return
        query.about_rows = guess.may_be("table")
        ranked = run.finder.search(query, self._searched)
        foreign = not is_english(run.task) and 2 * len(query.rarity) < len(telling_words(query.text))
        if foreign and not pointed and run.tools._is_full and run.constraint and len(ranked) > _FEW_PASSAGES:
            findings.needs_search = not (guess.kind == "table" or findings.surveys)
        if findings.needs_search:
            return
        if not guess.wants_change:
            matches = (p.text.path for _, p in ranked[:200] if query.rarity.keys() & p.words.keys())
            self._describe_tables([*query.named, *matches])
        if findings.tables and not _singles_out_rows(ranked, findings.tables):  # shown some rows, a model counts those
            is_in_a_table = all(passage.text.path in findings.tables for _, passage in ranked[:1])
            ranked = [pair for pair in ranked if pair[1].text.path not in findings.tables]
            if is_in_a_table and guess.kind == "table":
                return
            query.named = [path for path in query.named if path not in findings.tables]
        named = list(filter(None, map(run.files.text, query.named)))
        findings.add(excerpts.choose(ranked, query, budget // (3 if guess.kind == "rename" else 1), named))
        if not (findings.passages or findings.surveys) and findings.paths:
            self._survey(self._budget // 3)

    def _query(self) -> Query:
        run = self.run
        pasted = run.job.material[-2000:] if run.guess.wants_change else ""
        query = run.finder.query(f"{run.task}\n{pasted}".strip(), wants_change=run.guess.wants_change, files=run.named)
        if run.failure and run.guess.kind == "fix":
            return run.failure.steer(query, run.finder)
        if query.named or query.frames or not run.job.history:
            return query
        # A follow-up brings few words of its own, and means the places of the turn before.
        before = "\n".join(f"{task}\n{answer[:200]}" for task, answer in run.job.history[-3:])
        places = list(_places_in(run.job.earlier))
        around = (line for path, at in places if (text := run.files.text(path)) for line in text.lines[at : at + 1])
        known = set(words_in("\n".join([before, *around])))
        if len({word for word in telling_words(run.task) if not word.isdigit()} - known) > 2:
            return query
        query.text, query.frames = f"{before}\n{run.task}", places
        return query

    def _show_searched_material(self, query: Query) -> None:
        for text in self._searched:
            ranked = [pair for pair in self.run.finder.search(query, [text]) if pair[1].text is text]
            self.run.findings.add(
                [*excerpts.choose(ranked, query, self._budget), excerpts.start_of(text, self._budget)]
            )
            note = f"The {MATERIAL} has {len(text.lines):,} lines. Parts follow, and find searches the rest."
            self.run.findings.surveys.append(Look(action="find", input={"text": self.run.task[:200]}, text=note))

    def _survey(self, budget: int) -> int:
        listing = overview(
            self.run.findings.paths, self.run.files.text, budget, outlined=not self.run.guess.wants_change
        )
        self.run.findings.surveys.append(Look(action="search_files", input={"glob": "*"}, text=listing))
        return estimate(listing)

    def _describe_tables(self, ranked_paths: list[str]) -> None:
        run, findings = self.run, self.run.findings
        if not (run.tools._is_full and run.guess.may_be("table")):
            return
        paths = list(dict.fromkeys(ranked_paths))
        likely = (paths[:6] or findings.paths) if run.guess.kind == "table" else paths[:2]
        rows = [p for p in likely if tables.is_table(p) and (role_of(p) == "data" or p in paths[:1])]
        for path in ([path for path in rows if path in findings.named] or rows)[: 1 + (rows[:2] == paths[:2])]:
            with suppress(ToolError):
                text = f"{path}:\n{tables.describe(run.workspace, path)}"
                findings.surveys.append(Look(action="query", input={"path": path, "sql": "DESCRIBE data"}, text=text))
                findings.tables.append(path)


def _singles_out_rows(ranked: Ranked, tables: list[str]) -> bool:
    """Whether one or two rows match far better than the rest, as for a look-up."""
    rows = [(score, passage) for score, passage in ranked if passage.text.path in tables]
    return bool(rows) and rows[0][1].lines.start > 0 and all(score < rows[0][0] - 2 for score, _ in rows[2:3])


def _places_in(events: Iterable[object]) -> Iterator[tuple[str, int]]:
    """The lines that a turn changed, or that its answer rested on."""
    for event in events:
        if isinstance(event, Final):
            yield from ((source.path, source.line - 1) for source in event.sources if source.line)
        for change in event.changes if isinstance(event, Observation) else ():
            yield change.path, first_line_of(change)

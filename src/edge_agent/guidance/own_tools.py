"""The user's own tools: which of them a task is about, and the few to show when there are many."""

from collections.abc import Sequence

from ..finding.ranking import rank_lines
from ..finding.words import as_prose, telling_words
from ..tools.spec import Effect, ToolSpec, effects
from .hook import Hook
from .state import Act, RunState

_MOST_SHOWN = 10
_SHORTLIST = 5
_TASK_CHARS = 4000
_CLOSE_FIT = 0.5  # a cosine of the sentence encoder


def purpose_of(spec: ToolSpec) -> str:
    """What the sentence encoder compares with a task."""
    return as_prose(f"{spec.name} {spec.description}")


def fitting_tools(run: RunState) -> list[ToolSpec]:
    """Those that share a word of their name, or two of their description, with the task."""
    words = set(telling_words(run.task[:_TASK_CHARS]))
    return [
        spec
        for spec in run.own_tools
        if words & set(telling_words(spec.name)) or len(words & set(telling_words(spec.description))) > 1
    ]


def is_for_own_tools(run: RunState) -> bool:
    has_no_other = run.own_tools and all(
        spec.name == Shortlist.find_tool.__name__ for spec in run.specs if spec.built_in
    )
    return bool(has_no_other or fitting_tools(run) or (run.own_tools and _is_beyond_the_files(run)))


def _is_beyond_the_files(run: RunState) -> bool:
    """A question none of whose words is in any file."""
    findings, guess = run.findings, run.guess
    if findings.needs_search or findings.named or run.job.material or guess.wants_change or guess.kind == "tour":
        return False
    return bool(findings.absent_words) and findings.absent_words.issuperset(telling_words(run.task[:_TASK_CHARS]))


class Overlooked(Hook):
    """A first answer that passes over a fitting tool. One that changes things may rightly wait for more details."""

    def object_to(self, answer: str) -> str | None:
        run, readers = self.run, [spec for spec in self.run.own_tools if spec.read_only]
        if run.replies > 1 or not (readers and run.has_only_the_task and (encoder := run.encoder)):
            return None
        fits = encoder.likeness(run.task[:_TASK_CHARS], list(map(purpose_of, readers)))
        fit, name = max(zip(fits, (spec.name for spec in readers), strict=True))
        return f"{name} seems to be made for this. If so, call it." if fit >= _CLOSE_FIT else None


class Shortlist(Hook):
    """Fifty tools fill a small window. The others can still be found, and called."""

    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._all = run.own_tools
        if len(self._all) > _MOST_SHOWN:
            earlier = [task for task, _ in run.job.history[-1:]]
            shown = {spec.name for text in (run.task, *earlier) for spec in self._ranked(text)[:_SHORTLIST]}
            run.hidden_tools = {spec.name for spec in self._all if spec.name not in run.task} - shown
            run.tools = run.tools._with(built_in=[self.find_tool])

    @effects(Effect.READS)
    def find_tool(self, purpose: str) -> str:
        """Find more tools, if none of those shown fits."""
        found = self._ranked(purpose)[: _SHORTLIST - 2]
        self.run.hidden_tools -= {spec.name for spec in found}
        return "\n".join(spec.prompt_line() for spec in found)

    def observe(self, act: Act) -> None:
        self.run.hidden_tools.discard(act.call.name)

    def _ranked(self, text: str) -> Sequence[ToolSpec]:
        lines = [f"{spec.name} {spec.description} {spec.prompt_line()}" for spec in self._all]
        return [self._all[index] for _, index in rank_lines(text[:_TASK_CHARS], lines, self.run.encoder)]

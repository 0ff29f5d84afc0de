"""All that is known of one run. The loop makes it, and every hook reads it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from typing import NamedTuple

from ..backends.base import Backend
from ..common.keys import redact
from ..common.token_count import estimate
from ..errors import ToolError, UsageError
from ..events import Change, Tokens
from ..finding.encoder import Encoder
from ..finding.finder import Finder
from ..finding.network import FILES, REPOSITORY
from ..protocols.base import Protocol, ToolCall
from ..protocols.policy import Policy
from ..protocols.text import TextProtocol
from ..protocols.typed_answer import AnswerType
from ..tools import Tools
from ..tools.results import Result
from ..tools.spec import ToolSpec
from .context_budget import Transcript
from .failures import Failure
from .findings import Findings
from .guess import Guess, guess
from .job import Job
from .readable import Readable
from .switches import Guidance

_QUICK_CHECK_SECONDS = 10


class Act(NamedTuple):
    call: ToolCall
    result: Result

    @property
    def is_a_copy(self) -> bool:
        """Whether it is an edit of lines into themselves."""
        return "old" in self.call.args and self.call.args["old"] == self.call.args.get("new")


@dataclass
class RunState:
    job: Job
    brain: Backend
    protocol: Protocol
    tools: Tools
    policy: Policy
    on: Guidance
    window: int | None = None

    acts: list[Act] = field(default_factory=list)  # since the files were last put back
    replies: int = 0  # likewise
    set_aside: list[Act] | None = None  # the acts of earlier parts, while the model is at one part of the task
    background: str = ""  # what that part may refer back to
    named_before: list[str] = field(default_factory=list)  # files that earlier parts name, which it may mean too
    done_with: list[str] = field(default_factory=list)  # files that it cannot mean: it asks for the same elsewhere
    tries: int = 0  # that failed the check, and were taken back
    tried: list[tuple[str, int]] = field(default_factory=list)  # the lines at which those began
    has_repeated_a_try: bool = False
    did_latest_change_fail: bool = False
    did_latest_change_mend: bool = False  # a test that failed before
    findings: Findings = field(default_factory=Findings)  # what the model has been shown
    failure: Failure | None = None  # of the check, before any change
    failure_seconds: float = 0  # that it took
    refused: set[str] = field(default_factory=set)  # kinds of unasked write, once each
    spared: set[str] = field(default_factory=set)  # files whose deletion was refused, once each
    wrong_lines: set[str] = field(default_factory=set)  # whose edit was refused for a made-up number, once each
    hidden_tools: set[str] = field(default_factory=set)  # to save room
    steps_left: int = 0  # after the current one
    stuck: str = ""  # why further steps are pointless
    tokens_aside: Tokens = field(default_factory=Tokens)  # of a poll, which counts towards the next model call
    ms_aside: int = 0  # likewise
    notices: list[str] = field(default_factory=list)  # about downloads

    def __post_init__(self) -> None:
        self.task = self.aim = redact(self.job.task.strip())  # the aim is what to search for
        self.window = self.window or self.brain.capabilities.window
        self.answer_type = None if self.job.output is None else AnswerType(self.job.output)
        self.tools = self.tools._with(read_only=True) if self.job.mode == "ask" else self.tools
        self.workspace = self.tools._workspace
        self.files = Readable(self.workspace)
        self.named = [self._named(path) for path in self.job.files]

    @property
    def specs(self) -> list[ToolSpec]:
        """The tools that the model knows of."""
        return [spec for spec in self.tools.specs if spec.name not in self.hidden_tools]

    @property
    def own_tools(self) -> list[ToolSpec]:
        return [spec for spec in self.specs if not spec.built_in]

    @property
    def has_more_than_files(self) -> bool:
        """For an answer to rest on."""
        return bool(self.job.material or self.job.context or self.job.history or self.own_tools)

    @property
    def has_only_the_task(self) -> bool:
        """Whether the model has nothing else to go on."""
        return not (self.acts or self.job.history or self.job.context or self.job.material or self.findings.looks())

    def is_own_success(self, act: Act) -> bool:
        return not act.result.failed and any(spec.name == act.call.name for spec in self.own_tools)

    def is_refused(self, act: Act) -> bool:
        """Whether it is a change that failed, and not for want of the user's consent."""
        return act.result.failed and not act.result.declined and self.changes_files(act.call)

    def is_at_a_wrong_line(self, act: Act) -> bool:
        """At a line that the task does not mean, a small model changes nothing, or makes up a value."""
        return act.is_a_copy or (act.result.failed and str(act.call.args.get("old")) in self.wrong_lines)

    @cached_property
    def transcript(self) -> Transcript:
        overhead = estimate(json.dumps(self.protocol.request([], self.specs, closing=False).tools))
        return Transcript(self.window, enabled=self.on.context_budget, overhead=overhead)

    @cached_property
    def encoder(self) -> Encoder | None:
        """Only beside one of our own back ends: a bare callable downloads nothing."""
        if self.brain.kind == Backend.kind or not self.on.first_look:
            return None
        if not find_spec("onnxruntime"):
            self.notices.append("onnxruntime is not installed, so passages are ranked by their words alone.")
            return None
        from ..backends.models.small_files import folder_with

        folder = folder_with(REPOSITORY, FILES, self.notices.append)
        return Encoder.loaded(folder) if folder else None

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.files, lambda: self.encoder)

    @cached_property
    def guess(self) -> Guess:
        return guess(self.task, self.job.mode, tests_fail=self.failure is not None)

    @property
    def constraint(self) -> str | None:
        """How the server is made to keep to a step's menu."""
        constrained = self.on.grammar and isinstance(self.protocol, TextProtocol)
        return self.brain.capabilities.constraint if constrained else None

    @property
    def is_check_quick(self) -> bool:
        """Whether it failed fast enough to be run many times over."""
        return self.failure is not None and self.failure_seconds < _QUICK_CHECK_SECONDS

    @property
    def can_write(self) -> bool:
        return any(spec.changes_only_files for spec in self.specs)

    @property
    def changes(self) -> list[Change]:
        return [change for act in self.acts for change in act.result.changes]

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(change.path for change in self.changes))

    @property
    def first_and_last(self) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Each written file as it was at first, and as it is now."""
        writes = [write for act in self.acts for write in act.result.writes]
        first = {write.path: write.before for write in reversed(writes)}
        return {write.path: (first[write.path], write.after) for write in writes}

    @property
    def evidence(self) -> str:
        """All that an answer may rest on."""
        job = self.job
        given = [self.task, self.policy.text, job.context or "", job.material, *map("\n".join, job.history)]
        seen = [*(look.text for look in self.findings.looks()), *(act.result.text for act in self.acts)]
        return "\n".join([*given, *seen, *self.findings.paths[:5000]])

    @property
    def was_declined(self) -> bool:
        return any(act.result.declined for act in self.acts)

    def take_up(self, task: str, guessed: Guess, aim: str | None = None) -> None:
        """Starts afresh. With an `aim` the task is a part, and what was done so far is set aside."""
        self.set_aside = None if aim is None else [*(self.set_aside or ()), *self.acts]
        self.task, self.aim, self.background, self.guess = task, aim or task, "", guessed
        self.acts, self.replies, self.stuck, self.findings, self.refused = [], 0, "", Findings(), set()
        self.named_before, self.done_with = [], []
        self.finder = Finder(self.files, lambda: self.encoder)
        self.transcript.clear()

    def gather(self) -> None:
        """From here on, the acts are those of all parts."""
        if self.set_aside is not None:
            self.acts, self.replies = [*self.set_aside, *self.acts], self.replies + len(self.set_aside)
            self.set_aside = None

    def spec(self, call: ToolCall) -> ToolSpec | None:
        return next((spec for spec in self.tools.specs if spec.name == call.name), None)

    def changes_files(self, call: ToolCall) -> bool:
        """Whether it calls one of our own tools that do."""
        return bool((spec := self.spec(call)) and spec.changes_only_files)

    def _named(self, path: str) -> str:
        try:
            real = self.workspace.existing(path)
        except ToolError as error:
            raise UsageError(f"Cannot look at that file: {error}") from None
        if real.is_dir():
            raise UsageError(f"{path!r} is a folder. Name a file in it.")
        return self.workspace.relative(real)

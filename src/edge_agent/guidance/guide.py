"""`Guide`, for programs that drive the hooks with a loop of their own."""

from dataclasses import replace

from ..backends.base import Backend
from ..common.messages import Reply
from ..events import Change
from ..protocols.base import Protocol, ToolCall
from ..protocols.policy import Policy
from ..tools import Tools
from .hooks import Hooks
from .job import Job
from .model_call import LAST_WORD
from .state import RunState
from .switches import Guidance


class Guide:
    def __init__(
        self,
        job: Job,
        brain: Backend,
        protocol: Protocol,
        tools: Tools,
        policy: Policy,
        on: Guidance,
        window: int | None,
    ) -> None:
        run = self._run = RunState(job, brain, protocol, tools, policy, on, window)
        hooks = self._hooks = Hooks(run)
        self.task, self.specs, self.window, self.transcript = run.task, run.specs, run.window, run.transcript
        self.open, self.request, self.parse, self.object_to = hooks.open, hooks.request, hooks.parse, hooks.object_to
        self.is_runaway, self.conclude = hooks.is_runaway, hooks.conclude

    @property
    def is_stuck(self) -> bool:
        return bool(self._run.stuck)

    def ask_for_best_answer(self) -> None:
        self.transcript.extend_last(LAST_WORD)

    def act(self, call: ToolCall) -> tuple[str, list[Change]]:
        result = self._hooks.act(call)
        return result.text, result.changes

    def observe(self, reply: Reply | None, calls: list[ToolCall], results: list[str]) -> None:
        acts = self._run.acts[len(self._run.acts) - len(calls) :]
        self._run.acts[-len(calls) :] = [
            act._replace(result=replace(act.result, text=text)) for act, text in zip(acts, results, strict=True)
        ]
        self._hooks.observe(reply, calls)

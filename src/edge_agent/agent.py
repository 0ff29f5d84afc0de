"""The loop: request, reply, parse, act, observe, check, conclude. Every interface consumes its events."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from . import events as ev
from .backends.base import Backend
from .backends.function import TextFunction
from .common.keys import redact
from .common.messages import Message
from .common.trace import log_lines
from .errors import BackendError, EdgeAgentError, InvalidAnswer, UsageError
from .guidance import Guidance, Job, choose_protocol
from .guidance.agenda import Agenda
from .guidance.hooks import Hooks
from .guidance.model_call import call_model, ms_since
from .guidance.proofreading import Proofreading
from .guidance.second_guess import SecondGuess
from .guidance.state import RunState
from .guidance.tool_call import call_tool
from .guidance.user_check import UserCheck
from .protocols.base import Protocol, ToolCall
from .protocols.policy import Policy, combine
from .protocols.typed_answer import AnswerType
from .tools import Tools


class ReActAgent:
    """Five movable parts: the brain (`complete`), `protocol`, `tools`, `policy` and the `stop` condition.

    `stop` sees the observations so far after each step. When it returns True, or `max_steps` are spent, the model is
    asked once for its best answer. `window` is the brain's size in tokens, for one that cannot tell it. `defaults` are
    options of `stream`, such as `check`, for every task.
    """

    def __init__(
        self,
        complete: Callable[[list[Message]], str],
        tools: Tools,
        *,
        max_steps: int = 8,
        log: Callable[[str], object] | None = None,
        protocol: str | Protocol = "auto",
        policy: str | Policy | Iterable[str | Policy] = (),
        guidance: str | Guidance = "auto",
        stop: Callable[[Sequence[ev.Observation]], bool] | None = None,
        window: int | None = None,
        **defaults: Any,
    ) -> None:
        if max_steps < 1:
            raise UsageError(f"max_steps must be at least 1, not {max_steps}.")
        Job("?", **defaults)  # refuses a wrong one now
        self.brain = complete if isinstance(complete, Backend) else TextFunction(complete)
        self.policy = combine([policy] if isinstance(policy, str | Policy) else policy)
        self.tools = tools._with(read_only=True) if self.policy.read_only else tools
        self.guidance = Guidance.named(guidance, local=self.brain.local) if isinstance(guidance, str) else guidance
        self.max_steps, self._log, self._protocol, self._stop, self._window = max_steps, log, protocol, stop, window
        self._defaults = defaults

    def run(self, task: str, *, output: Any = None, **options: Any) -> Any:
        """The answer: text, or with `output` a validated value. Takes `stream`'s options. Failures are raised."""
        *_, last = (e for e in self.stream(task, output=output, **options) if isinstance(e, ev.Final | ev.Error))
        if isinstance(last, ev.Error):
            raise BackendError(last.message)
        if output is not None:
            return AnswerType(output).build(last.value)
        return last.answer + "\n\n[A best answer: the agent stopped before it was done.]" * last.exhausted

    def stream(self, task: str, **options: Any) -> Generator[ev.Event, None, None]:
        """The run's events. Closing the generator stops it. The options are the fields of `guidance.Job`."""
        job = Job(task, **self._defaults | options)
        try:
            protocol = choose_protocol(self._protocol, self.brain, self.guidance, self.tools)
            run = RunState(job, self.brain, protocol, self.tools, self.policy, self.guidance, self._window)
            with closing(self._loop(run)) as events:
                for event in events:
                    if self._log:
                        log_lines(event, self._log)
                    yield event
        except UsageError:
            raise
        except EdgeAgentError as error:
            yield ev.Error(message=redact(str(error)), invalid_answer=isinstance(error, InvalidAnswer))

    def _loop(self, run: RunState) -> Generator[ev.Event, None, None]:
        started, total, observed = time.monotonic(), ev.Tokens(), list(run.job.done)
        check, proofreading = UserCheck(run), Proofreading(run)
        hooks = Hooks(run, SecondGuess(run), Agenda(run), check)
        about: dict[str, Any] = {"model": self.brain.model, "task": run.task, "max_steps": self.max_steps}
        yield ev.Start(root=str(self.tools.root), tools=[s.name for s in run.tools.specs], window=run.window, **about)
        yield from check.before_any_change()
        yield from hooks.open()

        first, stopped = observed[-1].n + 1 if observed else 1, False
        for n in range(first, first + self.max_steps + 1):
            run.steps_left = first + self.max_steps - n - 1
            if not stopped and hooks.turns():
                yield from hooks.open()
            last_word = stopped or bool(run.stuck) or run.steps_left < 0

            # Where the model has failed the check, one step tries small repairs.
            if not last_word and proofreading.is_due:
                for item in proofreading.proposals(n):
                    if not isinstance(item, ToolCall):
                        yield item
                        continue
                    total += (cost := proofreading.take_cost())["tokens"]
                    observed.append((yield from call_tool(hooks, n, item, "", cost)))
                    if (yield from check.after_repair(n)) or run.was_declined:
                        hooks.observe(None, [item])
                        check.tell_the_model()
                        break
                total += proofreading.take_cost()["tokens"]
                continue

            # Request, reply and parse.
            reply, prompt, cost = yield from call_model(run, hooks, n, closing=last_word)
            total += cost["tokens"]
            step = hooks.parse(reply, closing=last_word)

            # A reply that cannot be used goes back with the reason.
            if not last_word and (objection := hooks.object_to(reply, step)):
                yield ev.Nudge(n=n, reason=objection.reason, reply=redact(reply.text), text=objection.text, **cost)
                yield from check.start_over_if_failed()
                continue

            # Conclude.
            if last_word or not isinstance(step, list):
                yield from check.settle(n)
                ending = hooks.conclude(step, reply, exhausted=last_word)
                yield ev.Final(n=n - last_word, elapsed_ms=ms_since(started), total_tokens=total, **ending, **cost)
                return

            # Act and observe.
            for call in step:
                observed.append((yield from call_tool(hooks, n, call, prompt, cost)))
                cost = {"latency_ms": 0, "tokens": ev.Tokens()}
            hooks.observe(reply, step)

            # Check.
            yield from check.after_step(n)
            stopped = bool(self._stop and self._stop(observed))

"""The loop: reason, parse, act, observe. Every interface consumes its events."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from . import events as ev
from .backends.base import Backend
from .backends.function import TextFunction
from .common.keys import redact, redact_data
from .common.messages import Message
from .common.trace import log_lines
from .errors import BackendError, EdgeAgentError, InvalidAnswer, UsageError
from .guidance import Guidance, Guide, Job, choose_protocol
from .guidance.model_call import call_model
from .protocols.base import Protocol
from .protocols.policy import Policy, combine
from .protocols.typed_answer import AnswerType
from .tools import Tools


class ReActAgent:
    """Five movable parts: the brain (`complete`), `protocol`, `tools`, `policy` and the `stop` condition.

    `stop` sees the observations so far after each step. When it returns True, or `max_steps` are spent, the model is
    asked once for its best answer. `window` is the brain's size in tokens, for one that cannot tell it.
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
    ) -> None:
        if max_steps < 1:
            raise UsageError(f"max_steps must be at least 1, not {max_steps}.")
        self.brain = complete if isinstance(complete, Backend) else TextFunction(complete)
        self.policy = combine([policy] if isinstance(policy, str | Policy) else policy)
        self.tools = tools._with(read_only=True) if self.policy.read_only else tools
        self.guidance = Guidance.named(guidance, local=self.brain.local) if isinstance(guidance, str) else guidance
        self.max_steps, self._log, self._protocol, self._stop, self._window = max_steps, log, protocol, stop, window

    def run(self, task: str, *, output: Any = None, **options: Any) -> Any:
        """The answer: text, or with `output` a validated value. Takes `stream`'s options. Failures are raised."""
        *_, last = (e for e in self.stream(task, output=output, **options) if isinstance(e, ev.Final | ev.Error))
        if isinstance(last, ev.Error):
            raise BackendError(last.message)
        if output is not None:
            return AnswerType(output).build(last.value)
        return last.answer + "\n\n[A best answer: the agent stopped before it was done.]" * last.exhausted

    def stream(
        self,
        task: str,
        *,
        output: Any = None,
        context: str | None = None,
        history: Sequence[tuple[str, str]] = (),
        done: Sequence[ev.Observation] = (),
    ) -> Generator[ev.Event, None, None]:
        """The run's events. Closing the generator stops it.

        `output` is a type or JSON Schema for the answer. `context` is material that goes with the task, in place of the
        first look. `history` holds earlier (task, answer) pairs, and `done` the steps of this task to carry on from.
        """
        job = Job(task, output, context, history, done)
        try:
            protocol = choose_protocol(self._protocol, self.brain, self.guidance)
            guide = Guide(job, self.brain, protocol, self.tools, self.policy, self.guidance, self._window)
            with closing(self._loop(guide, list(done))) as events:
                for event in events:
                    if self._log:
                        log_lines(event, self._log)
                    yield event
        except UsageError:
            raise
        except EdgeAgentError as error:
            yield ev.Error(message=redact(str(error)), invalid_answer=isinstance(error, InvalidAnswer))

    def _loop(self, guide: Guide, observed: list[ev.Observation]) -> Generator[ev.Event, None, None]:
        started, total = time.monotonic(), ev.Tokens()
        about: dict[str, Any] = {"model": self.brain.model, "task": guide.task, "window": guide.window}
        yield ev.Start(
            root=str(self.tools.root), tools=[s.name for s in guide.specs], max_steps=self.max_steps, **about
        )
        yield from guide.open()

        first, stopped = observed[-1].n + 1 if observed else 1, False
        for n in range(first, first + self.max_steps + 1):
            last_word = stopped or guide.is_stuck or n == first + self.max_steps

            # Reason, and parse.
            reply, prompt, cost = yield from call_model(self.brain, guide, n, closing=last_word)
            total += cost["tokens"]
            step = guide.parse(reply)

            # A reply that cannot be used goes back with the reason. An answer ends the run.
            if not last_word and (objection := guide.object_to(reply, step)):
                yield ev.Nudge(n=n, reason=objection.reason, reply=redact(reply.text), text=objection.text, **cost)
                continue
            if last_word or not isinstance(step, list):
                outcome = guide.conclude(step, reply, exhausted=last_word)
                yield ev.Final(n=n - last_word, elapsed_ms=_ms_since(started), total_tokens=total, **outcome, **cost)
                return

            # Act, and observe.
            for call in step:
                chosen = redact_data({"action": call.name, "input": call.args})
                yield ev.Step(n=n, thought=redact(call.thought), **chosen, **cost)
                acting = time.monotonic()
                text, changes = guide.act(call)
                cost["latency_ms"] += _ms_since(acting)
                result: dict[str, Any] = {"text": text, "error": text.startswith("ERROR"), "changes": changes}
                observed.append(ev.Observation(n=n, prompt=prompt, **chosen, **result, **cost))
                yield observed[-1]
                cost = {"latency_ms": 0, "tokens": ev.Tokens()}
            guide.observe(reply, step, [observation.text for observation in observed[-len(step) :]])
            stopped = bool(self._stop and self._stop(observed))


def _ms_since(moment: float) -> int:
    return round((time.monotonic() - moment) * 1000)

"""The loop: reason, parse, act, observe. Every interface consumes its events."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

from . import events as ev
from .backends.base import Backend, Message
from .backends.function import TextFunction
from .errors import BackendError, EdgeAgentError, UsageError
from .guidance import Guidance, Guide, choose_protocol
from .keys import redact
from .model_call import call_model
from .parsing import Answer
from .policy import Policy, combine
from .protocol import Protocol
from .tools import Tools
from .trace import trace_lines
from .typed_answer import AnswerType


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
        self.tools = tools._without_changes() if self.policy.read_only else tools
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
        try:
            protocol = choose_protocol(self._protocol, self.brain, self.guidance)
            guide = Guide(task, self.brain, protocol, self.tools, self.policy, self.guidance, output, self._window)
            for event in self._loop(guide, context, history, list(done)):
                for line in trace_lines(event) if self._log else ():
                    self._log(" ".join(line).strip())  # type: ignore[misc]
                yield event
        except UsageError:
            raise
        except EdgeAgentError as error:
            yield ev.Error(message=redact(str(error)))

    def _loop(
        self, guide: Guide, context: str | None, history: Sequence[tuple[str, str]], observed: list[ev.Observation]
    ) -> Generator[ev.Event, None, None]:
        started, total = time.monotonic(), ev.Tokens()
        names = [spec.name for spec in guide.specs]
        root, model = str(self.tools.root), self.brain.model
        yield ev.Start(
            root=root, model=model, tools=names, max_steps=self.max_steps, task=guide.task, window=guide.window
        )
        yield from guide.open(context, history, observed)

        first = observed[-1].n + 1 if observed else 1
        for n in range(first, first + self.max_steps + 1):
            closing = (
                n == first + self.max_steps or guide.is_stuck or bool(self._stop and observed and self._stop(observed))
            )

            # Reason, and parse.
            reply, prompt, cost = yield from call_model(self.brain, guide, n, closing=closing)
            total += cost["tokens"]
            step = guide.parse(reply)

            # A reply that cannot be used goes back with the reason. An answer ends the run.
            if not closing and (objection := guide.object_to(reply, step)):
                yield ev.Nudge(n=n, reason=objection.reason, reply=redact(reply.text), text=objection.text, **cost)
                continue
            if closing or not isinstance(step, list):
                outcome = guide.conclude(step if isinstance(step, Answer) else None, reply, exhausted=closing)
                yield ev.Final(n=n - closing, elapsed_ms=_ms_since(started), total_tokens=total, **outcome, **cost)
                return

            # Act, and observe.
            results = []
            for call in step:
                yield ev.Step(n=n, thought=call.thought, action=call.name, input=call.args, **cost)
                acting = time.monotonic()
                text, changes = guide.act(call)
                cost["latency_ms"] += _ms_since(acting)
                failed = text.startswith("ERROR")
                facts: dict[str, Any] = {"action": call.name, "input": call.args, "error": failed, "changes": changes}
                observed.append(ev.Observation(n=n, text=text, prompt=prompt, **facts, **cost))
                yield observed[-1]
                results.append(text)
                cost = {"latency_ms": 0, "tokens": ev.Tokens()}
            guide.observe(reply, step, results)


def _ms_since(moment: float) -> int:
    return round((time.monotonic() - moment) * 1000)

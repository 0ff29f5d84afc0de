"""One run's state, and the points at which the kinds of guidance meet the loop."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..backends.base import Backend, Reply, Request
from ..errors import BackendError, UsageError
from ..events import Change, Look, Observation
from ..keys import redact
from ..parsing import Answer, strip_reasoning
from ..policy import Policy
from ..protocol import Protocol, ToolCall
from ..react_loop import TextProtocol
from ..token_count import clip, estimate
from ..tools import Tools
from ..typed_answer import AnswerType
from .acting import Hands
from .context_budget import Transcript
from .grammar import Menu, constrain
from .intent import read_intent
from .switches import Guidance

MAX_TASK_CHARS = 100_000
_MAX_LOCAL_REPLY_TOKENS = 4096

Parsed = list[ToolCall] | Answer | None


class Objection(NamedTuple):
    reason: Literal["no_step", "cut_off", "challenged"]
    text: str


class Guide:
    def __init__(
        self,
        task: str,
        brain: Backend,
        protocol: Protocol,
        tools: Tools,
        policy: Policy,
        switches: Guidance,
        output: Any,
        window: int | None,
    ) -> None:
        if not task.strip():
            raise UsageError("The task is empty. Say what you want to know or have changed.")
        if len(task) > MAX_TASK_CHARS:
            raise UsageError(f"The task is over {MAX_TASK_CHARS:,} characters. Put the material in a file and name it.")
        self.task, self.specs = redact(task.strip()), tools.specs
        self._brain, self._protocol, self._policy, self._on = brain, protocol, policy, switches
        self._answer_type = None if output is None else AnswerType(output)
        self._intent = read_intent(self.task)
        self._hands = Hands(tools, self.task, self._intent, switches)
        self.window = window or brain.capabilities.window
        schemas = protocol.request([], self.specs, closing=False).tools
        self.transcript = Transcript(
            self.window, enabled=switches.context_budget, overhead=estimate(json.dumps(schemas))
        )
        self._fixed_messages = 0
        self._replies = 0

    @property
    def is_stuck(self) -> bool:
        return self._on.repeats and self._hands.repeats.is_stuck

    def open(
        self, context: str | None, history: Sequence[tuple[str, str]], done: Sequence[Observation]
    ) -> Iterator[Look]:
        system = "\n\n".join(filter(None, (self._protocol.system_prompt(self.specs), self._policy.text)))
        self.transcript.pin([{"role": "system", "content": redact(system)}])
        self._fixed_messages = 0 if self._policy.text else len(self.transcript.messages)
        for earlier, answer in history:
            self.transcript.add([{"role": "user", "content": redact(earlier)}, self._protocol.answer_message(answer)])
        task = "\n".join(filter(None, (self.task, self._answer_type and self._answer_type.instruction)))
        opening = f"{redact(context)}\n\n{task}" if context else task
        self.transcript.pin([{"role": "user", "content": opening}])
        for index, step in enumerate(done):
            call = ToolCall(step.action, step.input, id=f"done{index:05}")
            self._hands.recall(call, step.text, step.changes)
            self.observe(None, [call], [step.text])
        yield from ()

    def ask_for_best_answer(self) -> None:
        self.transcript.extend_last("\n\nNo more tools can be used. Give your best final answer now.")

    def request(self, *, closing: bool) -> Request:
        request = self._protocol.request(self.transcript.messages, self.specs, closing=closing)
        request = replace(request, fixed_messages=self._fixed_messages)
        if self._brain.local and (window := self.transcript.window):
            request = replace(request, max_tokens=max(min(window - self.transcript.size, _MAX_LOCAL_REPLY_TOKENS), 64))
        server = self._brain.capabilities
        if not (self._on.grammar and server.constraint and isinstance(self._protocol, TextProtocol)):
            return request
        calls = [] if closing else [(spec.name, spec.parameters) for spec in self.specs]
        menu = Menu(
            calls,
            True,
            self._answer_type and self._answer_type.schema,
            self._policy.think_first and not self._replies,
            self._policy.bullets,
        )
        return constrain(request, menu, server, prefill=self._on.prefill)

    def parse(self, reply: Reply) -> Parsed:
        self._replies += 1
        step = self._protocol.parse(reply, self.specs)
        known_call = isinstance(step, list) and any(spec.name == step[0].name for spec in self.specs)
        if self._answer_type and not isinstance(step, Answer) and not known_call and not self._type_error(reply.text):
            return Answer(reply.text)  # the right value, without its label
        return step

    def object_to(self, reply: Reply, step: Parsed) -> Objection | None:
        """Why the reply cannot stand. The model is told."""
        objection = None
        if reply.truncated and not isinstance(step, Answer):
            objection = Objection("cut_off", "Your reply was cut off, so nothing was run. Write less at a time.")
        elif step is None:
            objection = Objection("no_step", f"Your reply held no whole step. {self._protocol.how_to_reply}")
        elif isinstance(step, Answer) and self._answer_type and (problem := self._type_error(step.text)):
            objection = Objection("challenged", f"That answer is invalid: {problem}. {self._answer_type.instruction}")
        if objection:
            said = clip(strip_reasoning(reply.text).strip(), 300, " […]") or "(nothing)"
            self.transcript.add([{"role": "assistant", "content": said}, self._protocol.remark(objection.text)])
        return objection

    def act(self, call: ToolCall) -> tuple[str, list[Change]]:
        return self._hands.act(call)

    def observe(self, reply: Reply | None, calls: list[ToolCall], results: list[str]) -> None:
        observations = map(self._protocol.observation, calls, results)
        self.transcript.add([self._protocol.call_message(calls, reply), *observations])
        if self._on.repeats and self._hands.repeats.just_repeated:
            self.transcript.extend_last("\nThat is the same as before. Do something else, or give your final answer.")

    def conclude(self, answer: Answer | None, reply: Reply, *, exhausted: bool) -> dict[str, Any]:
        """The fields of the `Final` event that say how the run ended."""
        text = answer.text if answer else "I could not finish the task."
        if not answer and not self._protocol.parse(reply, self.specs) and not re.search(r"Action|[<{]", reply.text):
            text = reply.text.removeprefix("Thought:").strip() or text
        warnings = []
        value = None
        if self._answer_type:
            if problem := self._type_error(text):
                raise BackendError(f"The model gave no answer of the required type: {problem}. Allow it more steps.")
            value = self._answer_type.read(text)
            text = json.dumps(value, ensure_ascii=False)
        if exhausted:
            warnings.append(
                "Stopped early: the model kept repeating itself."
                if self.is_stuck
                else "The step budget is spent. This is a best answer."
            )
        if reply.truncated:
            warnings.append("The answer was cut off at the token limit.")
        missing = self._on.check_changes and self._hands.change_is_missing
        if missing:
            warnings.append("The requested change was not made.")
        return {
            "answer": redact(text),
            "exhausted": exhausted,
            "changed": self._hands.changed,
            "change_missing": missing,
            "warnings": warnings,
            "value": value,
        }

    def _type_error(self, text: str) -> str | None:
        try:
            if self._answer_type:
                self._answer_type.read(text)
        except ValueError as error:
            return str(error)
        return None

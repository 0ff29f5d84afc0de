"""One run's state, and the points at which the kinds of guidance meet the loop."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from ..backends.base import Backend
from ..common.keys import redact
from ..common.messages import Reply, Request
from ..common.token_count import clip, estimate
from ..errors import UsageError
from ..events import Change, Look, Observation
from ..protocols.base import Protocol, ToolCall
from ..protocols.parsing import Answer, strip_reasoning
from ..protocols.policy import Policy
from ..protocols.text import TextProtocol
from ..protocols.typed_answer import AnswerType
from ..tools import Tools
from . import prompt
from .acting import Hands
from .added_tools import tools_for
from .context_budget import Transcript
from .examples import LOOKUP, examples_for
from .first_look import LOOK_BUDGET, Findings, look
from .focus import Focus
from .grammar import Menu, constrain
from .intent import Intent, read_intent
from .redraft import find_redraft
from .repeats import is_looping
from .review import Review
from .switches import FILE_WRITERS, Guidance
from .targets import is_free

MAX_TASK_CHARS = 100_000

Parsed = list[ToolCall] | Answer | None


@dataclass(frozen=True)
class Job:
    """The arguments of `ReActAgent.stream`."""

    task: str
    output: Any
    context: str | None
    history: Sequence[tuple[str, str]]
    done: Sequence[Observation]

    def __post_init__(self) -> None:
        if not self.task.strip():
            raise UsageError("The task is empty. Say what you want to know or have changed.")
        if len(self.task) > MAX_TASK_CHARS:
            raise UsageError(f"The task is over {MAX_TASK_CHARS:,} characters. Put the material in a file and name it.")


class Objection(NamedTuple):
    reason: Literal["no_step", "cut_off", "challenged"]
    text: str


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
        self.task, self.specs, self.window = redact(job.task.strip()), tools.specs, window or brain.capabilities.window
        self._job, self._brain, self._protocol, self._policy, self._on = job, brain, protocol, policy, on
        self._workspace = tools._workspace
        self._answer_type = None if job.output is None else AnswerType(job.output)
        self._intent = read_intent(self.task, self._is_new_name)
        self._hands = Hands(tools, self.task, self._intent, on)
        overhead = estimate(json.dumps(protocol.request([], self.specs, closing=False).tools))
        self.transcript = Transcript(self.window, enabled=on.context_budget, overhead=overhead)
        self._constraint = brain.capabilities.constraint if on.grammar and isinstance(protocol, TextProtocol) else None
        self._replies = 0

    @property
    def is_stuck(self) -> bool:
        return self._on.repeats and self._hands.repeats.is_stuck

    def is_runaway(self, text: str) -> bool:
        return self._on.repeats and self._brain.local and is_looping(text)

    def open(self) -> Iterator[Look]:
        """Yields the first look, and writes the prompt up to the first step."""
        job, findings, intent = self._job, Findings(), self._intent
        added = tools_for(self.task, self.specs)
        if added or (intent.kind == "change" and not self._hands.can_write):
            intent = Intent("unclear")
        if self._on.first_look and job.context is None:
            budget = min(LOOK_BUDGET, (self.window or 4096) // 5)
            findings = look(self._workspace, self.task, intent, budget, job.history[-1][0] if job.history else "")
            if added and not findings.named:  # told that no file has the answer, a model does not try the tool
                findings = Findings(findings.paths)
            yield from findings.looks()
        for passage in findings.passages:
            if passage.is_whole and passage.text == passage.document.text.removesuffix("\n"):
                self._hands.guards.saw(passage.path, 1, len(passage.indexes))

        may_redraft = self._on.redraft and self._constraint == "grammar" and not (job.done or self._policy.think_first)
        self._redraft = find_redraft(self.task, intent, findings) if may_redraft else None

        system = "\n\n".join(filter(None, (self._protocol.system_prompt(self.specs), self._policy.text)))
        self.transcript.pin([{"role": "system", "content": redact(system)}])
        if self._on.example and not self._answer_type:
            examples = [LOOKUP] if added else examples_for(intent, findings, redrafting=bool(self._redraft))
            self.transcript.pin(prompt.example_turns(self._protocol, examples, self.specs), note=[])
        self._fixed_messages = 0 if self._policy.text else len(self.transcript.messages)  # a policy may be private
        for earlier, answer in job.history:
            self.transcript.add([prompt.opening("", redact(earlier)), self._protocol.answer_message(redact(answer))])
        task = f"{self.task}\n{self._answer_type.instruction}" if self._answer_type else self.task
        shown = prompt.describe(findings) if job.context is None else redact(job.context)
        self.transcript.pin([prompt.opening(shown, task)], note=None if job.context else [prompt.opening("", task)])

        given = "\n".join([self._policy.text, *map("\n".join, job.history), shown, task])
        self._review = Review(given, self._intent, findings, self._hands, self._answer_type, self._on)
        self._focus = Focus(self._workspace, self.task, self._intent if added else intent, self.specs, findings, added)
        for index, step in enumerate(job.done):
            call = ToolCall(step.action, step.input, id=f"done{index:05}")
            self._hands.recall(call, step.text, step.changes)
            self.observe(None, [call], [step.text])

    def ask_for_best_answer(self) -> None:
        self.transcript.extend_last("\n\nNo more tools can be used. Give your best final answer now.")

    def request(self, *, closing: bool) -> Request:
        request = self._protocol.request(self.transcript.messages, self.specs, closing=closing)
        request = replace(request, fixed_messages=min(self._fixed_messages, self.transcript.unchanged_start))
        if self._brain.local:
            request = replace(request, max_tokens=self.transcript.reply_room)
        if not self._constraint:
            return request
        calls, may_answer = [(spec.name, spec.parameters) for spec in self.specs], True
        if self._on.focus:
            calls, may_answer = self._focus.offers(self._hands.steps)
        if self._on.repeats and (repeated := self._hands.repeats.just_repeated):
            # Told that it repeats itself, a model at temperature 0 does it again. So for one step it cannot.
            calls, may_answer = [call for call in calls if call[0] != repeated], True
        if redrafting := bool(self._redraft and not self._replies and not closing):
            calls = [call for call in calls if call[0] not in FILE_WRITERS]
        menu = Menu(
            [] if closing else calls,
            may_answer or closing,
            self._answer_type.schema if self._answer_type else None,
            thought=self._policy.think_first and not self._replies,
            redraft=self._redraft if redrafting else None,
            answer_start=self._review.answer_start,
            bullets=self._policy.bullets,
        )
        return constrain(request, menu, self._brain.capabilities, prefill=self._on.prefill)

    def parse(self, reply: Reply) -> Parsed:
        self._replies += 1
        if self._redraft and self._replies == 1 and (edit := self._redraft.as_call(reply.text)):
            return [edit]
        step = self._protocol.parse(reply, self.specs)
        if isinstance(step, list) and any(spec.name == step[0].name for spec in self.specs):
            aiming = self._on.focus and not self._hands.changed
            return [self._focus.targets.mended(call) for call in step] if aiming else step
        if self._answer_type and not isinstance(step, Answer) and not self._review.type_error(reply.text):
            return Answer(reply.text)  # the right value, without its label
        return step

    def object_to(self, reply: Reply, step: Parsed) -> Objection | None:
        """Why the reply cannot stand, if it cannot. The model is told."""
        if reply.truncated and not isinstance(step, Answer):
            objection = Objection("cut_off", "Your reply was cut off, so nothing was run. Write less at a time.")
            self._hands.repeats.cut_offs += 1
        elif step is None:
            objection = Objection("no_step", f"Your reply held no whole step. {self._protocol.how_to_reply}")
        elif isinstance(step, Answer) and (doubt := self._review.challenge(step.text)):
            objection = Objection("challenged", doubt)
        else:
            return None
        said = clip(strip_reasoning(reply.text).strip(), 300, " […]") or "(nothing)"
        self.transcript.add([{"role": "assistant", "content": said}, self._protocol.remark(objection.text)])
        self._remind()
        return objection

    def act(self, call: ToolCall) -> tuple[str, list[Change]]:
        return self._hands.act(call)

    def observe(self, reply: Reply | None, calls: list[ToolCall], results: list[str]) -> None:
        observations = map(self._protocol.observation, calls, results)
        redrafted = reply.message if reply and self._redraft and self._redraft.as_call(reply.text) else None
        self.transcript.add([redrafted or self._protocol.call_message(calls, reply), *observations])
        if self._on.repeats and self._hands.repeats.just_repeated:
            self.transcript.extend_last("\nThat is the same as before. Do something else, or give your final answer.")
        if self._intent.several or not self._hands.changed:
            self._remind()

    def conclude(self, step: Parsed, reply: Reply, *, exhausted: bool) -> dict[str, Any]:
        """The fields of the `Final` event that say how the run ended."""
        prose = "" if step or re.search(r"Action|[<{]", reply.text) else reply.text.removeprefix("Thought:").strip()
        answer = step.text if isinstance(step, Answer) else prose or "I could not finish the task."
        warnings = ["The answer was cut off."] if reply.truncated else []
        if exhausted:
            cause = "The model kept repeating itself" if self.is_stuck else "The step budget is spent"
            warnings.append(f"{cause}. This is only its best answer so far.")
        return {"exhausted": exhausted, **self._review.conclude(answer, warnings)}

    def _is_new_name(self, path: str) -> bool:
        """People name a file deep in the tree by its last part alone."""
        same_name = (file for file in self._workspace.files() if f"/{file}".lower().endswith(f"/{path.lower()}"))
        return is_free(self._workspace, path) and next(same_name, None) is None

    def _remind(self) -> None:
        if self._on.reminder:
            self.transcript.extend_last(prompt.reminder(self.task))

"""The list of hooks, and each stage of the cycle as the run's hooks make it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..common.keys import redact
from ..common.messages import Reply, Request
from ..common.token_count import clip
from ..errors import InvalidAnswer
from ..events import Event
from ..protocols.base import ToolCall
from ..protocols.parsing import Answer, strip_reasoning
from ..tools import Tools
from ..tools.results import Result
from ..tools.writing import Write, WriteWatcher, watching
from .broken_references import BrokenReferences
from .call_example import CallExample
from .challenge import Challenge
from .check_changes import CheckChanges
from .closing import Closing
from .edit_guards import EditGuards
from .example import Example, task_message
from .first_look import FirstLook
from .focus import GIVING_UP, Focus
from .grammar import constrain
from .hesitation import Hesitation, UnsureEdit
from .hook import Ending, Hook, Menu, Opening
from .made_up import MadeUp
from .new_files import NewName
from .own_tools import Overlooked, Shortlist
from .plain_sql import PlainSql
from .query_doubts import QueryDoubts
from .query_mending import QueryMending
from .redraft import Redraft
from .reminder import Reminder
from .repeats import Repeats
from .several_calls import SeveralCalls
from .state import Act, RunState
from .unasked import Unasked
from .units import Units
from .unlikely_place import UnlikelyPlace
from .whole_folders import WholeFolders

# By switch, in the order in which they act. `prefill` and `context_budget` only shape the request itself.
HOOKS: list[tuple[str, type[Hook]]] = [
    ("first_look", Shortlist),
    ("first_look", FirstLook),
    ("first_look", Units),
    ("redraft", Redraft),
    ("example", Example),
    ("example", CallExample),
    ("focus", Focus),
    ("focus", Unasked),
    ("focus", WholeFolders),
    ("focus", NewName),
    ("grammar", SeveralCalls),
    ("repeats", Repeats),
    ("edit_guards", EditGuards),
    ("check_changes", CheckChanges),
    ("check_changes", BrokenReferences),
    ("challenge", UnlikelyPlace),
    ("challenge", UnsureEdit),
    ("challenge", Challenge),
    ("challenge", MadeUp),
    ("challenge", Overlooked),
    ("challenge", QueryMending),
    ("challenge", QueryDoubts),
    ("challenge", Hesitation),
    ("plain_sql", PlainSql),
    ("challenge", Closing),
    ("reminder", Reminder),
]
_RETRY_TEMPERATURE = 0.8

Parsed = list[ToolCall] | Answer | None


class Objection(NamedTuple):
    reason: Literal["no_step", "cut_off", "challenged"]
    text: str


class Hooks(WriteWatcher):
    """`always` are hooks without a switch. They act first."""

    def __init__(self, run: RunState, *always: Hook) -> None:
        self._run = run
        on = replace(run.on, first_look=True) if run.job.files or run.job.material else run.on  # the user's word
        self._hooks = [*always, *(hook(run) for switch, hook in HOOKS if getattr(on, switch))]
        self._call = ToolCall("", {})
        self._fixed_messages = 0
        self._remarks: list[str] = []
        self._own_form = False  # whether a hook read the latest reply
        self._was_an_answer = False  # whether that was one, though a search may have taken its place

    def open(self) -> Iterator[Event]:
        run, job, transcript = self._run, self._run.job, self._run.transcript
        opening = Opening([run.protocol.system_prompt(run.specs)])
        for hook in self._hooks:
            yield from hook.open(opening)
        if job.context is not None:
            opening.shown.append(redact(job.context))
        system = "\n\n".join(filter(None, (*opening.system, run.policy.text)))
        transcript.pin([{"role": "system", "content": redact(system)}])
        transcript.pin(opening.examples, note=[])
        self._fixed_messages = 0 if run.policy.text else len(transcript.messages)  # a policy may be private
        for earlier, answer in job.history:
            transcript.add([task_message("", redact(earlier)), run.protocol.answer_message(redact(answer))])
        task = f"{run.task}\n{run.answer_type.instruction}" if run.answer_type else run.task
        note = None if job.context or job.material else [task_message("", task)]
        transcript.pin([task_message("\n".join(opening.shown), task)], note=note)
        for index, step in enumerate(job.done):
            call = ToolCall(step.action, step.input, id=f"done{index:05}")
            self._note(Act(call, replace(Result.of_wording(step.text), changes=step.changes)))
            self.observe(None, [call])
        run.stuck = ""

    def turns(self) -> bool:
        return any(hook.turns() for hook in self._hooks)

    def request(self, *, closing: bool) -> Request | Reply:
        """Or the reply, where nothing that the model could say would be shown."""
        run = self._run
        if closing and run.did_latest_change_fail and run.on.challenge and not run.answer_type:
            return Reply(run.protocol.answer_message("No try passed the check."))
        request = replace(
            run.protocol.request(run.transcript.messages, run.specs, closing=closing),
            fixed_messages=min(self._fixed_messages, run.transcript.unchanged_start),
            max_tokens=run.transcript.reply_room if run.brain.local else None,
            temperature=_RETRY_TEMPERATURE if run.tries > 1 and not run.changed and run.brain.local else None,
        )
        menu = Menu({} if closing else {spec.name: spec.parameters for spec in run.specs})
        for hook in self._hooks if run.constraint and not closing else ():
            hook.narrow(menu)
        if menu.known_answer:
            return Reply(run.protocol.answer_message(menu.known_answer))
        if closing and run.on.focus and run.guess.wants_change and not run.changes and not run.own_tools:
            menu.answer_start = GIVING_UP  # or it explains at length what it would have done
        return constrain(request, menu, run) if run.constraint else request

    def is_runaway(self, text: str) -> bool:
        return any(hook.is_runaway(text) for hook in self._hooks)

    def parse(self, reply: Reply, *, closing: bool = True) -> Parsed:
        run = self._run
        run.replies += 1
        calls = next(filter(None, [hook.read(reply) for hook in self._hooks]), None)  # each takes note
        self._own_form = calls is not None
        step = calls or run.protocol.parse(reply, run.specs)
        self._was_an_answer = isinstance(step, Answer)
        if isinstance(step, Answer) and not closing:
            step = next(filter(None, (hook.search_for(step.text) for hook in self._hooks)), step)
        if isinstance(step, list) and len(step) == 1:
            step = next(filter(None, (hook.spell_out(step[0]) for hook in self._hooks)), step)
        is_call = isinstance(step, list) and run.spec(step[0])
        if run.answer_type and not is_call and not isinstance(step, Answer) and not self._type_error(reply.text):
            step, self._was_an_answer = Answer(reply.text), True  # the right value, without its label
        return step

    def object_to(self, reply: Reply, step: Parsed) -> Objection | None:
        """Why the reply cannot stand, if it cannot. The model is told."""
        run = self._run
        if reply.truncated and not self._was_an_answer:
            objection = Objection("cut_off", "Your reply was cut off, so nothing was run. Write less at a time.")
        elif step is None:
            objection = Objection("no_step", f"Your reply held no whole step. {run.protocol.how_to_reply}")
        elif isinstance(step, list):
            if not (doubt := next(filter(None, (hook.doubt(step) for hook in self._hooks)), None)):
                return None
            objection = Objection("challenged", doubt)
        elif run.answer_type and (problem := self._type_error(step.text)):
            objection = Objection("challenged", f"That answer is invalid: {problem}. {run.answer_type.instruction}")
        elif doubt := next(filter(None, (hook.object_to(step.text) for hook in self._hooks)), None):
            objection = Objection("challenged", doubt)
        else:
            return None
        said = clip(strip_reasoning(reply.text).strip(), 300, " […]") or "(nothing)"
        run.transcript.add([{"role": "assistant", "content": said}, run.protocol.remark(objection.text)])
        return objection

    def act(self, call: ToolCall) -> Result:
        self._call = call
        with watching(self):
            failed = call.fault and Result(f"ERROR: {call.fault}", failed=True)
            result = failed or Tools._run(self._run.tools, call.name, call.args)  # a subclass may have its own _run
        self._note(Act(call, result))
        return result

    def check(self, write: Write) -> None:
        if self._run.changes_files(self._call):
            for hook in self._hooks:
                hook.vet(self._call, write)

    def observe(self, reply: Reply | None, calls: list[ToolCall]) -> None:
        protocol, transcript = self._run.protocol, self._run.transcript
        said = reply.message if reply and self._own_form else protocol.call_message(calls, reply)
        acts = self._run.acts[-len(calls) :]
        transcript.add([said, *protocol.observations([(call, result.text) for call, result in acts])])
        transcript.extend_last("".join(f"\n{remark}" for remark in dict.fromkeys(self._remarks)))
        self._remarks = []

    def conclude(self, step: Parsed, reply: Reply, *, exhausted: bool) -> dict[str, Any]:
        run = self._run
        prose = "" if step or re.search(r"Action|[<{]", reply.text) else reply.text.removeprefix("Thought:").strip()
        answer = step.text if isinstance(step, Answer) else prose or "I could not finish the task."
        ending = Ending(redact(answer), exhausted, run.changed, warnings=["The answer was cut off."] * reply.truncated)
        if exhausted:
            ending.warnings.append(f"{run.stuck or 'The step budget is spent'}. This is only its best answer so far.")
        if run.answer_type:
            if problem := self._type_error(answer):
                raise InvalidAnswer(f"The model gave no answer of the required type: {problem}. Allow it more steps.")
            ending.value = run.answer_type.read(ending.answer)
        for hook in self._hooks:
            hook.conclude(ending)
        if run.answer_type:
            ending.answer = json.dumps(ending.value, ensure_ascii=False)
        return vars(ending)

    def _note(self, act: Act) -> None:
        self._run.acts.append(act)
        if act.result.changes:
            self._run.findings.refresh(self._run.files, act.result.changes)
        self._remarks += filter(None, [hook.observe(act) for hook in self._hooks])

    def _type_error(self, answer: str) -> str | None:
        try:
            if self._run.answer_type:
                self._run.answer_type.read(answer)
        except ValueError as error:
            return str(error)
        return None

"""Whether an answer may stand, and what the user must know along with it."""

import json
from typing import Any

from ..common.keys import redact
from ..errors import InvalidAnswer
from ..protocols.typed_answer import AnswerType
from ..tools.results import DECLINED
from .acting import Hands
from .answer_check import assumed_names, unseen_values, with_constants
from .first_look import Findings
from .intent import Intent
from .switches import FILE_WRITERS, Guidance


class Review:
    """`given` is all that the model was told before its first step."""

    def __init__(
        self, given: str, intent: Intent, findings: Findings, hands: Hands, answer_type: AnswerType | None, on: Guidance
    ) -> None:
        self._given, self._intent, self._findings, self._hands = given, intent, findings, hands
        self._answer_type, self._on = answer_type, on
        self._challenged = False
        self.answer_start = ""

    def type_error(self, answer: str) -> str | None:
        try:
            if self._answer_type:
                self._answer_type.read(answer)
        except ValueError as error:
            return str(error)
        return None

    def challenge(self, answer: str) -> str | None:
        """A doubt is raised once only: a count or a sum is in no file, and a change may prove needless."""
        if self._answer_type:
            problem = self.type_error(answer)
            return problem and f"That answer is invalid: {problem}. {self._answer_type.instruction}"
        if self._challenged or not self._on.challenge:
            return None
        doubt = None
        if self._hands.change_is_missing(answer) and self._hands.can_write and not self._was_declined:
            doubt = "No file has been changed yet. Make the change, or say why it cannot be made."
        elif names := assumed_names(answer, self._findings, doubted=bool(self._unseen(answer))):
            # Only told so, a small model says the same again. Made to start with the fact, it goes on from there.
            self.answer_start = f'No file mentions "{names[0]}"'
            doubt = f"{self.answer_start}."
        elif unseen := self._unseen(answer):
            doubt = f"Nothing that you have seen holds {unseen[0]}. Answer from the files, or say that it is not there."
        self._challenged = doubt is not None
        return doubt

    def conclude(self, answer: str, warnings: list[str]) -> dict[str, Any]:
        """Fields of the `Final` event."""
        value = None
        if self._answer_type:
            if problem := self.type_error(answer):
                raise InvalidAnswer(f"The model gave no answer of the required type: {problem}. Allow it more steps.")
            value = self._answer_type.read(redact(answer))
            answer = json.dumps(value, ensure_ascii=False)
        elif self._on.challenge:
            if unseen := self._unseen(answer):
                warnings = [*warnings, f"Not found in anything that was read: {', '.join(unseen[:5])}."]
            answer = with_constants(answer, self._intent, self._findings)
        missing = self._on.check_changes and (self._hands.change_is_missing(answer) or bool(self._failed_files))
        if missing:
            where = f" to {', '.join(self._failed_files)}" if self._hands.changed else ""
            warnings = [*warnings, f"The requested change{where} was not made."]
            if self._on.challenge and not self._hands.changed and not self._answer_type:
                answer = f"No file was changed. The model said: {answer}"
        return {
            "answer": redact(answer),
            "changed": self._hands.changed,
            "change_missing": missing,
            "warnings": warnings,
            "value": value,
        }

    @property
    def _was_declined(self) -> bool:
        return any(result.startswith(f"ERROR: {DECLINED}") for _, result in self._hands.steps)

    @property
    def _failed_files(self) -> list[str]:
        """Files that the task names, and that the model tried and failed to change while it changed others."""
        steps = self._hands.steps if self._hands.changed else ()
        tried = {str(call.args.get("path")) for call, _ in steps if call.name in FILE_WRITERS}
        wanted = self._findings.rename.holders if self._findings.rename else self._findings.named
        return [
            path for path in wanted if path in tried and path not in {*self._hands.changed, *self._findings.sources}
        ]

    def _unseen(self, answer: str) -> list[str]:
        if self._hands.changed or self._intent.kind == "change":
            return []
        return unseen_values(
            answer, "\n".join([self._given, *self._findings.paths, *(r for _, r in self._hands.steps)])
        )

"""A request for several edits is put to the model one part at a time, each with its own passages.

Given them all at once, a small model drops one, or mixes them up.
"""

import re
from collections.abc import Iterator
from functools import cache

from ..common.token_count import clip
from ..events import Look
from ..finding.ranking import is_flat, names_in
from ..finding.roles import role_of, roles_asked_for
from ..finding.words import is_english, telling_words, words_in
from .asked import values_in
from .check_changes import what_is_left
from .clauses import clauses_of
from .findings import FEW_PASSAGES, removed_and_added
from .guess import Guess, guess, questions_in, without_questions
from .hook import Ending, Hook, Opening
from .left_behind import numbers_replaced_by
from .parts import Part, is_a_command, parts_of
from .state import Act, RunState

PART = "part"  # the action of the look that tells of the next one
_CLEAR_KIND = 0.6
_WORDS_FOR_A_PLACE, _PLACES_OF_A_VERSION = 3, 5
_ONLY_A_PLACE = re.compile(r"(?:in|on|under|for|when|if)(?: [\w./'-]+){1,4},?", re.IGNORECASE)
_REFERS_BACK = re.compile(r"\b(?:its?|that|this|them|their|these|those|there|same|one|too|well|match\w*)\b", re.I)
_CAPITAL = re.compile(r"\w,? [A-Z][a-z]")


class Agenda(Hook):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._parts: list[Part] = []  # none, where the task is taken whole
        self._at = 0
        self._made: set[int] = set()
        self._is_over = False  # the current part

    def open(self, opening: Opening) -> Iterator[Look]:
        run = self.run
        if not (self._parts or run.tries) and run.on.parts and self._is_a_plain_change:
            self._whole = run.task, run.guess
            edits = without_questions(run.task)
            parts = self._with_details_joined(parts_of(edits))
            run.aim = " ".join(part.aim for part in parts)
            if edits != run.task and (_REFERS_BACK.search(edits) or len(telling_words(edits)) < _WORDS_FOR_A_PLACE):
                run.background = "".join(questions_in(run.task))  # as in "What is the fee? Make it 6."
            # Of moves that are taken apart, a later one moves the same file again.
            if parts[1:] and run.constraint and any(self._guess_of(part).kind != "move" for part in parts):
                self._parts = parts
                self._take_up(0)
        if self._parts:
            place = {"number": self._at + 1, "of": len(self._parts)}
            yield Look(action=PART, input=place, text=f"Part {self._at + 1} of {len(self._parts)}: {run.task}")
            if done := [part.aim for at, part in enumerate(self._parts) if at in self._made]:
                opening.shown.append(f"\nAlready done: {done[-1]}")

    def turns(self) -> bool:
        """Whether the model starts afresh: on the next part, or on the whole task once the parts failed the check."""
        run = self.run
        if self._parts and run.tries:
            run.take_up(*self._whole)
            self._parts = []
            return True
        is_late = run.steps_left < len(self._parts) - self._at - 1
        if self._is_last or run.steps_left < 0 or not (self._is_over or run.stuck or (is_late and run.replies)):
            return False
        self._take_up(self._at + 1)
        return True

    def object_to(self, answer: str) -> str | None:
        self._is_over = True
        return None if self._is_last or self.run.steps_left < 1 else "On to the next part."

    def observe(self, act: Act) -> None:
        run = self.run
        if not (self._parts and act.result.changes):
            return
        self._made |= {self._at, *(at for at in range(self._at, len(self._parts)) if self._is_held_by(at, act))}
        if (following := self._at + 1) < len(self._parts) and self._has_matched_up(following, act):
            self._made.add(following)
        may_go_on = any(change.moved_from or change.deleted for change in run.changes)
        self._is_over = not (may_go_on or what_is_left(run))
        if self._is_last:
            run.gather()

    def conclude(self, ending: Ending) -> None:
        if self._parts:
            self.run.task, self.run.guess = self._whole
            self.run.aim = " ".join(part.aim for at, part in enumerate(self._parts) if at in self._made)
        for part in (part for at, part in enumerate(self._parts) if at not in self._made and ending.changed):
            ending.change_missing = True
            ending.warnings.append(f"No change was made for this part of the task: {clip(part.aim, 60, ' […]')}")

    @property
    def _is_a_plain_change(self) -> bool:
        run, job = self.run, self.run.job
        has_more = job.done or job.material or job.context is not None or run.answer_type or run.own_tools
        is_about_the_check = run.failure and run.guess.kind == "fix"
        return run.guess.wants_change and run.guess.is_sure and run.can_write and not (has_more or is_about_the_check)

    @property
    def _is_last(self) -> bool:
        return self._made.issuperset(range(self._at + 1, len(self._parts)))

    def _guess_of(self, part: Part) -> Guess:
        return self._whole[1].with_kinds_of(guess(part.aim))

    def _with_details_joined(self, parts: list[Part]) -> list[Part]:
        """A sentence that says what a new option does reads like a second extension, but names no place.

        An opening that names only a place or a condition belongs to what follows it.
        """
        joined = parts[:1]
        for part in parts[1:]:
            last = joined[-1]
            is_a_detail = last.text.endswith(".") and not names_in(part.aim)
            is_after_its_place = last is parts[0] and _ONLY_A_PLACE.fullmatch(last.text)
            if is_after_its_place or (is_a_detail and all(self._guess_of(it).is_to("extend") for it in (last, part))):
                joined[-1] = Part(f"{last.text} {part.text}", f"{last.aim} {part.aim}")
            else:
                joined.append(part)
        return joined

    def _take_up(self, first: int) -> None:
        self._at, self._is_over = next(at for at in range(first, len(self._parts)) if at not in self._made), False
        run, part, before = self.run, self._parts[self._at], self._parts[self._at - 1].aim if self._at else ""
        guessed = self._guess_of(part)
        changed, named = [*run.done_with, *run.changed], [*run.named_before, *run.findings.named]
        if old := self._old_value_at(part):
            before = next(earlier.aim for earlier in reversed(self._parts[: self._at]) if values_in(earlier.aim))
        lacks_a_verb = old or (before and not guessed.may_be(guessed.kind, share=_CLEAR_KIND))
        if lacks_a_verb:
            guessed = self._guess_of(Part(part.text, before if old else f"{before} {part.aim}"))
        run.take_up(part.text, guessed, part.aim)
        run.named_before = named
        # A part that names nothing may mean the same thing. One that changed nothing may be the reason for the next.
        names_something = values_in(part.aim) or names_in(part.aim) or _CAPITAL.search(part.aim)

        @cache  # it may take a search, which most parts can do without
        def is_clear() -> bool:
            return (not old and self._is_a_whole_command(part)) or (not lacks_a_verb and self._leads_somewhere)

        stands_alone = self._at - 1 in self._made and (names_something or is_clear())
        if not stands_alone:
            run.background = f"{before} {old}".rstrip()
            run.done_with = changed if lacks_a_verb and values_in(before) else []
        topic = clauses_of(self._whole[0])[0]  # holds for all parts, but a clear one needs only a file from it
        if topic.rstrip().endswith(":") and (not is_clear() or run.finder.query(topic).named):
            run.background = f"{topic}{run.background}"

    def _is_a_whole_command(self, part: Part) -> bool:
        if len(telling_words(part.aim)) < _WORDS_FOR_A_PLACE:
            return False  # "and update the docs" says too little
        return is_english(self.run.job.task) and is_a_command(part.aim) and not _REFERS_BACK.search(part.aim)

    @property
    def _leads_somewhere(self) -> bool:
        """Whether the part's own words single out a passage. Those of the part before would then only mislead."""
        query = self.run.finder.query(self.run.aim, wants_change=True)
        ranked = [] if query.named else self.run.finder.search(query)
        return len(ranked) > FEW_PASSAGES and not is_flat(ranked, query)

    def _old_value_at(self, part: Part) -> str:
        """Where it names only a place: a number there that an earlier part has replaced."""
        run, has_a_value = self.run, any(values_in(earlier.aim) for earlier in self._parts[: self._at])
        if not has_a_value or values_in(part.aim) or len(telling_words(part.aim)) > _WORDS_FOR_A_PLACE:
            return ""
        changes = [change for act in (*(run.set_aside or ()), *run.acts) for change in act.result.changes]
        for old in sorted(number for number in numbers_replaced_by(changes)[0] if number[1:]):
            ranked = run.finder.search(run.finder.query(f"{part.aim} {old}", wants_change=True))
            others = [p for _, p in ranked if p.role != "history" and all(p.text.path != c.path for c in changes)]
            likely = others[: _PLACES_OF_A_VERSION if old.count(".") > 1 else 1]  # which is nowhere by chance
            if any(old in values_in("\n".join(passage.text.lines[:100])) for passage in likely):
                return old
        return ""

    def _has_matched_up(self, at: int, act: Act) -> bool:
        """Whether that part only wants some text to agree with this one, and a reminder has already led there."""
        run, aim = self.run, self._parts[at].aim
        text = run.files.text(act.result.changes[0].path)
        if not (text and text.is_prose and text.path != run.changed[0]) or values_in(aim):
            return False
        named, roles = run.finder.query(aim).named, roles_asked_for(aim)
        is_elsewhere = (named and text.path not in named) or (roles and role_of(text.path) not in roles)
        return bool(_REFERS_BACK.search(aim)) and not is_elsewhere and not is_a_command(aim)

    def _is_held_by(self, at: int, act: Act) -> bool:
        """Whether a change for another part has this one's values, and a word that only this one says."""
        added = "\n".join(line for change in act.result.changes for line in removed_and_added(change)[1])
        others = " ".join(part.aim for part in self._parts if part is not self._parts[at])
        own = {word for word in telling_words(self._parts[at].aim) if not word.isdigit()} - set(words_in(others))
        values = values_in(self._parts[at].aim)
        return bool(values and own.intersection(words_in(added))) and all(value in added for value in values)

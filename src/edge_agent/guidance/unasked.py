"""Writes that the task does not seem to ask for."""

import re
from collections import Counter

from ..common.sequences import shared_start
from ..errors import ToolError
from ..events import Change
from ..finding.line_signs import LITERAL
from ..finding.ranking import quotations_in
from ..finding.roles import is_about_comments, role_of, roles_asked_for
from ..finding.syntax import without_comments
from ..finding.words import NAME, is_english, telling_words, words_in
from ..protocols.base import ToolCall
from ..tools.reading import decode
from ..tools.writing import Write
from .deletions import is_not_spoken_of
from .findings import FEW_PASSAGES, removed_and_added
from .guess import UNLIKELY
from .hook import Ending, Hook
from .new_numbers import made_up_number

_LINES_TO_LOSE, _MOST_LINES = 4, 5000
_LEAST_INVENTED = 2  # words; one may be a value, such as "false"


class Unasked(Hook):
    def vet(self, call: ToolCall, write: Write) -> None:
        """Only once: a model that insists may know better than the guess."""
        guess = self.run.guess
        if guess.is_sure and not guess.wants_change:
            self._refuse_once("any", "the task reads as a question, so nothing was changed. Answer it.")
        elif write.after is None and guess.wants_no_deletion and write.path not in self.run.changed:
            self._refuse_once("deletion", f"the task does not seem to ask for a deletion, so {write.path} was kept.")
        elif write.after is None and is_not_spoken_of(self.run, write.path):
            if write.path not in self.run.spared:
                self.run.spared.add(write.path)
                raise ToolError(f"the task does not speak of all of {write.path}, so it was kept.")
        elif call.name == "rename" and _garbles_a_number(str(call.args.get("old")), str(call.args.get("new"))):
            self._refuse_once("number", "that is a new value, not a new name. Change the line that has the old one.")
        elif call.name == "rename" and re.fullmatch(r"\d\d?", str(call.args.get("old"))):
            self._refuse_once("number", "so short a number stands for many things. Change only the lines that must.")
        elif self._invents_a_name(call):
            self._refuse_once("name", "the task does not give that name, so nothing was renamed. Change the lines.")
        elif _doubles_a_line(write) and guess.kind in ("set", "add"):
            self._refuse_once("double", "that line is already there, so it was not added again.")
        elif "content" in call.args and guess.is_sure and guess.odds["create"] < UNLIKELY and _drops_most(write):
            self._refuse_once("overwrite", f"that would drop most of {write.path}. Change only the lines that must.")
        elif self._sets_a_value and not self.run.failure and (number := made_up_number(self.run.task, write)):
            if (old := str(call.args.get("old"))) not in self.run.wrong_lines:
                self.run.wrong_lines.add(old)
                raise ToolError(f"{number} does not follow from the task, so nothing was changed.")
        elif self._goes_beyond_the_task(write):
            self._refuse_once("further", "the task does not seem to ask for that too, so it was not made.")
        elif (
            (guess.odds["fix"] > 0.5 or (guess.odds["set"] > 0.5 and _only_adds_lines(write)))
            and "docs" not in roles_asked_for(self.run.task)
            and not is_about_comments(self.run.task)
            and write.before
            and write.after
            and _same_code(write.path, write.before, write.after)
        ):
            self._refuse_once("comment", "that changes only comments, so it has no effect. Change the code.")

    def conclude(self, ending: Ending) -> None:
        run = self.run
        gone = [change.path for change in run.changes if change.deleted and change.path in run.spared]
        doubts = [f"The task does not speak of all of {path}. `edge-agent undo` puts it back." for path in gone[:1]]
        invented = (act.call.args["new"] for act in run.acts if act.result.changes and self._invents_a_name(act.call))
        doubts += [f"The task does not give the name {name}." for name in invented]
        if "name" in run.refused and run.changes and not (doubts or run.did_latest_change_mend):
            doubts.append("The task was first mistaken for a rename, so the wrong lines may have been changed.")
        if self._sets_a_value and run.findings.rivals > FEW_PASSAGES and (words := self._invented_words()):
            doubts.append(f"The change writes words that neither the task nor the files gave: {', '.join(words[:5])}.")
        if self._sets_a_value and not run.did_latest_change_mend:
            latest = {write.path: write for act in run.acts for write in act.result.writes}
            numbers = filter(None, (made_up_number(run.task, write) for write in latest.values()))
            doubts += [
                f"The change writes {number}, which does not seem to follow from the task." for number in numbers
            ]
        if run.guess.kind in ("set", "add") and not (run.job.history or run.job.material or run.did_latest_change_mend):
            strays = [change.path for change in run.changes if _has_nothing_of(run.job.task, change)]
            doubts += [f"The change to {path} has nothing of what the task says." for path in strays[:1]]
        if run.guess.is_to("remove") and run.changes and all(map(_only_grows, run.changes)):
            doubts.append("The task asks to remove something, but the change only adds to the text.")
        ending.unconfirmed |= bool(doubts) and not ending.change_missing
        ending.warnings += doubts

    @property
    def _sets_a_value(self) -> bool:
        return self.run.guess.kind == "set" and not (self.run.job.history or self.run.job.material)

    def _invented_words(self) -> list[str]:
        run = self.run
        if run.did_latest_change_mend or not is_english(run.job.task):
            return []
        removed, added = ("\n".join(x for c in run.changes for x in removed_and_added(c)[side]) for side in (0, 1))
        texts = filter(None, map(run.files.text, run.changed))
        kept = "\n".join(line for text in texts for line in text.lines[:_MOST_LINES] if line not in added)
        known = set(words_in(f"{run.job.task}\n{removed}\n{kept}"))
        words = [word for word in NAME.findall(added) if word.isalpha() and set(telling_words(word)) - known]
        return list(dict.fromkeys(words)) if len(set(words)) >= _LEAST_INVENTED else []

    def _invents_a_name(self, call: ToolCall) -> bool:
        """Taken for a rename, any task that holds a name would change it all over the project."""
        job, (old, new) = self.run.job, (str(call.args.get(side)) for side in ("old", "new"))
        if call.name != "rename" or job.history or job.material or not new.isidentifier():
            return False
        said = f"{job.task} {old}".lower()
        parts = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", new).lower())
        is_a_member = len(parts) > 1 and ".".join(parts) in said and new.lower() not in said  # err.code is no errCode
        return is_a_member or any(part not in said for part in parts)

    def _goes_beyond_the_task(self, write: Write) -> bool:
        """Once a value is set, a small model goes on to the lines around it."""
        run = self.run
        if not (run.guess.kind == "set" and run.changes and write.before and write.after) or run.job.history:
            return False
        if write.moved_from or run.job.check or run.guess.may_be("fix") or not is_english(run.task):
            return False
        touched = set(write.before.splitlines()) ^ set(write.after.splitlines())
        return set(telling_words(run.task)).isdisjoint(words_in(decode(b"\n".join(touched))))

    def _refuse_once(self, kind: str, doubt: str) -> None:
        if kind not in self.run.refused:
            self.run.refused.add(kind)
            raise ToolError(doubt)


def _garbles_a_number(old: str, new: str) -> bool:
    """Told only a new number, a model takes a word beside it, or a part of it, for the old one."""
    return not any(map(str.isalpha, new)) and (any(map(str.isalpha, old)) or old in new.split())


def _has_nothing_of(task: str, change: Change) -> bool:
    """Lines that differ only in spaces and slashes, or with new words, not values, of which the task has none."""
    old, new = map("\n".join, removed_and_added(change))
    if not (old.strip() and new.strip() and is_english(task)) or quotations_in(task):
        return False
    removed, added = Counter(words_in(old)) - Counter(words_in(new)), Counter(words_in(new)) - Counter(words_in(old))
    is_a_value = any(map(str.isdigit, added)) or (role_of(change.path) != "docs" and LITERAL.search(new))
    is_wording = role_of(change.path) in ("docs", "source") and not is_a_value
    is_astray = bool(added) and is_wording and {*removed, *added}.isdisjoint(words_in(task))
    return is_astray or re.sub(r"[\s/]", "", old) == re.sub(r"[\s/]", "", new)


def _only_grows(change: Change) -> bool:
    old, new = (Counter(words_in("\n".join(lines))) for lines in removed_and_added(change))
    return bool(old) and not old - new and (new - old).total() > _LEAST_INVENTED


def _doubles_a_line(write: Write) -> bool:
    """Whether it only adds a copy of a line below that line."""
    before, after = ((text or b"").splitlines() for text in (write.before, write.after))
    if len(after) != len(before) + 1:
        return False
    at = shared_start(before, after)
    return at > 0 and after[at] == after[at - 1] and after[at + 1 :] == before[at:] and b" " in after[at].strip()


def _drops_most(write: Write) -> bool:
    before, after = (set(filter(bytes.strip, (text or b"").splitlines())) for text in (write.before, write.after))
    return len(before) - len(after) >= _LINES_TO_LOSE and 2 * len(after) < len(before)


def _only_adds_lines(write: Write) -> bool:
    return set((write.before or b"").splitlines()) <= set((write.after or b"").splitlines())


def _same_code(path: str, before: bytes, after: bytes) -> bool:
    return without_comments(path, decode(before)) == without_comments(path, decode(after))

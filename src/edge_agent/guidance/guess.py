"""What kind of task is it? A linear classifier guesses, since a small model that is asked gets it wrong.

`benchmarks/train_guess.py` trains and measures it.
"""

import math
import re
import zlib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from .clauses import FRAME, clauses_of, several_clauses

QUESTIONS = ("ask", "tour", "table")
CHANGES = ("set", "fix", "add", "rename", "create", "move", "delete")
KINDS = QUESTIONS + CHANGES
# Finer kinds, each within one of those: taking lines out of a file, and giving existing code more to do.
FINER = {"remove": "set", "extend": "fix"}
LABELS = (*KINDS, *FINER)
WEIGHTS_FILE = Path(__file__).with_name("guess.npz")
BUCKETS = 1 << 17
SCALE = 8  # the weights are stored as whole eighths
SURE = 0.83
UNLIKELY, FAINT = 0.1, 0.03  # odds of a kind

# What stands at a place says more than how it is spelled: "to FILE" is a move, "to NAME in FILE" a rename.
_FILE_NAME = re.compile(r"\b[\w./-]{1,80}\.([a-z]{1,4})\b(?!\()", re.ASCII)
_IDENTIFIER = re.compile(r"\b(?!test_)(?:[a-z]+[A-Z]|[A-Za-z]+_)\w+", re.ASCII)
_MOST_SENTENCES = 6
_SURE_CLAUSE, _LIKELY_CLAUSE = 2, 0.5  # in log odds
_FAILING_TESTS_LEAD = 2  # in log odds, where the user's check fails and the task speaks of tests
_FAULT_FACTOR = 3  # by which a failing check, or a pasted traceback, makes a fix likelier than other changes
_TRACEBACK_CHARS = 4000
_END_CHARS = 400  # a request stands before or after what is pasted with it


@dataclass(frozen=True)
class Guess:
    odds: dict[str, float]  # of each kind
    mode: str = "auto"  # the user's word, which is a fact
    finer: dict[str, float] = field(default_factory=dict)  # each as a share of the kind that holds it

    @property
    def wants_change(self) -> bool:
        return self.mode == "change" or (self.mode == "auto" and self._share(CHANGES) > 0.5)

    @property
    def confidence(self) -> float:
        """That it is a change, or that it is none."""
        return self._share(self._side) if self.mode == "auto" else 1.0

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE

    @property
    def kind(self) -> str:
        return max(self._side, key=self.odds.__getitem__)

    @property
    def wants_no_deletion(self) -> bool:
        return self.is_sure and (self.kind in ("fix", "add") or self.odds["delete"] + self.odds["move"] < UNLIKELY)

    @property
    def is_thorough(self) -> bool:
        """Whether nothing of the old may be left."""
        return self.kind == "rename" or self.is_to("remove")

    @property
    def likeliest(self) -> str:
        """The kind, or the finer one within it."""
        return next(filter(self.is_to, FINER), self.kind)

    @property
    def leanings(self) -> list[float]:
        """To a question, a new value, a removal, an addition and a fix."""
        odds = self.odds if self.mode == "auto" else {k: self.odds[k] * (k in self._side) for k in KINDS}
        removal = odds["set"] * self.finer.get("remove", 0)
        shares = [sum(map(odds.__getitem__, QUESTIONS)), odds["set"] - removal, removal + odds["delete"]]
        return [share / (sum(odds.values()) or 1) for share in (*shares, odds["add"], odds["fix"])]

    def is_to(self, finer: str) -> bool:
        return self.kind == FINER[finer] and self.finer.get(finer, 0) > 0.5

    def may_be(self, kind: str, share: float = 0.15) -> bool:
        return kind in self._side and self.odds[kind] >= share * self._share(self._side)

    def with_kinds_of(self, other: "Guess") -> "Guess":
        """For a part or a translation of the task, which is a change if the task is one, however it is worded."""
        scale = self._share(self._side) / other._share(self._side)
        return Guess(self.odds | {kind: other.odds[kind] * scale for kind in self._side}, self.mode, other.finer)

    def as_kind(self, label: str) -> "Guess":
        """Where the files tell more than the words did. The label may be a finer kind."""
        odds = {kind: float(kind == FINER.get(label, label)) for kind in KINDS}
        return self.with_kinds_of(Guess(odds, finer={finer: float(finer == label) for finer in FINER}))

    @property
    def _side(self) -> tuple[str, ...]:
        return CHANGES if self.wants_change else QUESTIONS

    def _share(self, kinds: tuple[str, ...]) -> float:
        return sum(self.odds[kind] for kind in kinds)


def guess(task: str, mode: str = "auto", *, tests_fail: bool = False) -> Guess:
    """One clause that surely demands a change settles that, whatever else is asked.

    The kind is also asked of each sentence, since a long lead-in makes any request look like a bug report.
    """
    demand = max((_score(clause, "demand") for clause in several_clauses(task)), default=0)
    task, least = (without_questions(task), demand) if demand > _SURE_CLAUSE else (task, -math.inf)
    sentences = re.split(r"(?<=[.?!:])\s+", task.strip(), maxsplit=_MOST_SENTENCES)
    lead = _FAILING_TESTS_LEAD * (tests_fail and "test" in task.lower())
    whole, faults = _odds(task, lead, least), tests_fail + bool(FRAME.search(task[-_TRACEBACK_CHARS:]))
    parts = [_odds(sentence) for sentence in sentences] if 1 < len(sentences) <= _MOST_SENTENCES else [whole]
    odds: dict[str, float] = {}
    for side in (QUESTIONS, CHANGES):
        votes = {kind: whole[kind] + max(part[kind] for part in parts) for kind in side}
        votes |= {"fix": votes["fix"] * _FAULT_FACTOR**faults} if side is CHANGES else {}
        odds |= {kind: votes[kind] / sum(votes.values()) * sum(whole[k] for k in side) for kind in side}
    return Guess(odds, mode, {finer: whole[finer] for finer in FINER})


def questions_in(task: str, least: float = _LIKELY_CLAUSE) -> list[str]:
    """The clauses that ask to be told something, in a task that has others too."""
    clauses = several_clauses(task)
    questions = [clause for clause in clauses if _score(clause, "question") > least]
    return questions if questions != clauses else []


def without_questions(task: str) -> str:
    questions = questions_in(task, _SURE_CLAUSE)
    return "".join(clause for clause in clauses_of(task) if clause not in questions) if questions else task


def _score(text: str, name: str) -> Any:
    buckets, values = _features_of(text)
    return values @ _weights()[name][buckets]


@lru_cache(maxsize=256)
def _features_of(text: str) -> tuple[list[int], Any]:
    return features(text, _weights()["rarity"])


def _odds(text: str, lead: float = 0, least: float = -math.inf) -> dict[str, float]:
    """Of each kind, and of each finer kind within its own. `lead` and `least` are log odds of a change."""
    import numpy as np

    side = _score(text, "side_of_clauses" if several_clauses(text) else "side")
    change = 1 / (1 + math.exp(-max(side + lead, least)))
    odds = dict(zip(LABELS, np.exp(_score(text, "kinds")).tolist(), strict=True))
    odds |= {kind: odds[kind] + odds[finer] for finer, kind in FINER.items()}
    within = {finer: odds[finer] / odds[kind] for finer, kind in FINER.items()}
    sides = ((QUESTIONS, 1 - change), (CHANGES, change))
    return within | {kind: share * odds[kind] / sum(odds[k] for k in side) for side, share in sides for kind in side}


def features(task: str, rarity: Any) -> tuple[list[int], Any]:
    """The buckets that the task's pieces fall in, with how much each counts. Bucket 0 is a constant."""
    import numpy as np

    groups = pieces_of(task)
    values = [rarity[group].astype(float) for group in groups]
    scaled = [weight * v / (np.linalg.norm(v) or 1) for v, weight in zip(values, (1, 1, 0.5), strict=True)]
    return [0, *(bucket for group in groups for bucket in group)], np.concatenate([[1.0], *scaled])


def pieces_of(task: str) -> list[list[int]]:
    """Hashed: words and pairs of words, runs of letters, and the words that open a clause."""
    task = task.strip()
    if len(task) > 2 * _END_CHARS:
        task = f"{task[:_END_CHARS]}\n{task[-_END_CHARS:]}"
    text = re.sub(r"\d+", "0", _FILE_NAME.sub(r"file_ \1", _IDENTIFIER.sub("name_", task)).lower())
    words = ["^", *re.findall(r"[^\W\u3040-\u9fff]+|\S", text), "$"]
    openings = [f"^{word}" for word in re.findall(r"(?:^|[.?!,:;]\s|\n| and )\s*(\w{1,30})", text)]
    groups = (
        [*words, *map("|".join, pairwise(words))],
        [f"~{f' {word} '[at : at + n]}" for word in words for n in (3, 4, 5) for at in range(len(word) + 3 - n)],
        [*openings, *(f"<{word}" for word in words[1:3]), f"{words[-2]}$"],
    )
    return [sorted({1 + zlib.crc32(p.encode(errors="replace")) % (BUCKETS - 1) for p in group}) for group in groups]


@cache
def _weights() -> dict[str, Any]:
    import numpy as np

    with np.load(WEIGHTS_FILE) as stored:
        return {name: stored[name] / np.float32(SCALE) for name in stored}

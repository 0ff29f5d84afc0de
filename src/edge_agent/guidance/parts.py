"""Which separate edits does a request ask for? A linear classifier judges each of its clauses.

Asked to list them, a small model takes each detail for an edit. `benchmarks/train_parts.py` trains and measures this.
"""

import math
import re
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ..finding.words import telling_words
from .clauses import several_clauses, shapes_of
from .guess import FINER, guess, pieces_of

ROLES = GOES_ON, OPENS, ASIDE = range(3)  # of a clause: it continues the one before, opens an edit, or asks for none
WEIGHTS_FILE = Path(__file__).with_name("parts.npz")
COMMANDS_FILE = Path(__file__).with_name("commands.txt")  # words that mostly open a request; training finds them
BUCKETS = 1 << 16
SCALE = 64  # the weights are stored as whole sixty-fourths
_CUT_COST = 1.2  # in log odds
_READINGS = 4  # that are followed at once
_WORDS_TO_THE_VERB = 3
_MOST_PARTS = 5

_guess = lru_cache(maxsize=256)(guess)  # each reading asks about the same clauses


@dataclass(frozen=True)
class Part:
    text: str
    aim: str  # without what asks for nothing, such as a file to leave alone


def parts_of(task: str) -> list[Part]:
    """At least one. An aside stays in the text of the part beside it."""
    clauses = several_clauses(task)
    roles = _likeliest_roles(clauses)
    if not 0 < roles.count(OPENS) <= _MOST_PARTS:
        return [Part(task, task)]
    texts, aims, is_aside = [""], [""], False
    for clause, role in zip(clauses, roles, strict=True):
        is_aside = is_aside if role == GOES_ON else role == ASIDE
        if role == OPENS and aims[-1]:
            texts, aims = [*texts, ""], [*aims, ""]
        texts[-1] += clause
        aims[-1] += "" if is_aside else clause
    return [Part(text.strip(" \n,;"), aim.strip(" \n,;")) for text, aim in zip(texts, aims, strict=True)]


def features(clauses: list[str], roles: list[int]) -> dict[int, float]:
    """Of the first clause that has no role yet."""
    index = len(roles)
    start = max((at for at, role in enumerate(roles) if role != GOES_ON), default=0)
    clause, stretch, rest = clauses[index], "".join(clauses[start:index]), "".join(clauses[index + 1 :])
    after, end = re.sub(r"\w|\s(?<!\n)", "", stretch[-2:]) if index else "^", re.sub(r"\w|\s", "", clause[-2:])
    state = f"{roles[start] if index else '^'}{min(roles.count(OPENS), 2)}"
    words = re.findall(r"\w+", clause.lower())
    values = {f"{name}:{sign}": 0.5 for name, sign in (("after", after), ("end", end), ("state", state))}
    values |= {f"{state}{after}": 0.5, f"{after}{words[:1]}": 0.5, f"{words[:2]}": 0.5, f"n{min(len(words), 9)}": 0.3}
    values["shared"] = min(len(set(telling_words(clause)) & set(telling_words(stretch))), 3) / 3
    values |= {f"second:{words[1:2]}": 0.5, f"{after}before{min(len(stretch.split()), 6)}": 0.5}
    values[f"{after}{shapes_of(stretch)[-1:]}{shapes_of(clause)[1:2]}"] = 0.5  # "A and B" pairs two things of one shape
    values[f"{after}{_guess(stretch).likeliest if index else ''}{_guess(clause).likeliest}"] = 0.5
    # A command after a mere statement is the edit that the statement called for. After a command it is a new one.
    was, now = any(map(is_a_command, clauses[start:index])), is_a_command(clause)
    values |= {f"{was}{now}{sign}": 0.7 for sign in (after, words[:1], f"{after}{is_a_command(rest)}")}
    for name, text, weight in (("own", clause, 1.0), ("before", stretch, 0.6), ("rest", rest, 0.4)):
        values |= {f"{name}:{sign}": weight * value for sign, value in _signs_of(text).items()} if text else {}
    return {zlib.crc32(name.encode(errors="replace")) % BUCKETS: value for name, value in values.items()}


def is_a_command(clause: str) -> bool:
    return not _commands().isdisjoint(re.findall(r"\w+", clause[:60].lower())[:_WORDS_TO_THE_VERB])


def _likeliest_roles(clauses: list[str]) -> list[int]:
    """A needless cut leads to a needless edit, so each cut must be clearly likelier than none."""
    import numpy as np

    best: list[tuple[float, list[int]]] = [(0, [])]
    for _ in clauses:
        longer = []
        for score, roles in best:
            values = features(clauses, roles)
            odds = np.array(list(values.values())) @ _weights()[list(values)]
            odds -= np.logaddexp.reduce(odds)
            if OPENS in roles:  # what ends in a colon is not complete
                odds[OPENS] -= math.inf if clauses[len(roles) - 1].rstrip().endswith(":") else _CUT_COST
            elif roles and clauses[len(roles) - 1].rstrip().endswith(":") and is_a_command(clauses[len(roles)]):
                odds[GOES_ON] = -math.inf  # or the first edit of a list passes for a part of its heading
            longer += [(score + odds[role], [*roles, role]) for role in ROLES if roles or role != GOES_ON]
        best = sorted(longer, reverse=True)[:_READINGS]
    return next((roles for _, roles in best if OPENS in roles), [])


@lru_cache(maxsize=256)
def _signs_of(text: str) -> dict[str, float]:
    guessed = _guess(text)
    kinds = guessed.odds | {finer: share * guessed.odds[FINER[finer]] for finer, share in guessed.finer.items()}
    signs = {kind: odds / 2 for kind, odds in kinds.items()} | {"digit": 0.3 * any(map(str.isdigit, text))}
    return signs | {str(piece): 1 / math.sqrt(len(group)) for group in pieces_of(text) for piece in group}


@cache
def _commands() -> frozenset[str]:
    return frozenset(COMMANDS_FILE.read_text().split())


@cache
def _weights() -> Any:
    import numpy as np

    with np.load(WEIGHTS_FILE) as stored:
        return stored["roles"] / np.float32(SCALE)

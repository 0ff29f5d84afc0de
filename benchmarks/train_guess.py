"""Trains the question-or-change classifier on requests/train.tsv and clauses.tsv, and measures it.

python benchmarks/train_guess.py [--train] [--held-out]

Training needs scikit-learn. In clauses.tsv, `[+]` opens a stretch that asks for a change, `[?]` one that asks to be
told something, and `[-]` one that asks for nothing.
"""

import json
import random
import re
import sys
from pathlib import Path

import numpy as np

from edge_agent.guidance.clauses import clauses_of
from edge_agent.guidance.guess import (
    BUCKETS,
    LABELS,
    QUESTIONS,
    SCALE,
    WEIGHTS_FILE,
    features,
    guess,
    pieces_of,
    questions_in,
)

REQUESTS = Path(__file__).with_name("requests")
SPLITS_OF_PARTS = {"train": range(8), "dev": [8], "held_out": [9]}
WITH_A_LEAD_IN = ("set", "remove", "add", "rename", "create", "move", "delete")
PLEAS = ("Please fix that.", "Can you find the bug?", "fix it pls", "Find out why and fix it.", "Fix the bug.")


def read(name):
    rows = (line.split("\t", 1) for line in (REQUESTS / f"{name}.tsv").read_text().splitlines() if line.strip())
    return [(label, text.replace("\\n", "\n")) for label, text in rows]


def requests_for_lines():
    """Those that say their kind."""
    files = sorted(REQUESTS.with_name("finding").glob("dev/*.jsonl"))
    cases = (json.loads(line) for file in files for line in file.read_text().splitlines())
    return [(case["kind"].replace("explain", "ask"), case["prompt"]) for case in cases if "kind" in case]


def lines_of(split):
    """Of parts.txt."""
    lines = (REQUESTS / "parts.txt").read_text().splitlines()
    return [line for number, line in enumerate(lines) if number % 10 in SPLITS_OF_PARTS[split]]


def stretches_of(line):
    """Each with its mark."""
    _, *pieces = re.split(r"\[([-+?])\]", line.replace("\\n", "\n"))
    return list(zip(pieces[::2], pieces[1::2], strict=True))


def further_stretches():
    """Of the training part of parts.txt: the asides, and each later edit of one clause. A first may be a bug report."""
    for line in lines_of("train"):
        stretches = enumerate(stretches_of(line))
        yield [(mark, text) for at, (mark, text) in stretches if mark == "-" or (at and len(clauses_of(text)) == 1)]


def whole_requests(written, marked):
    """With whether each is a change. One that has a question too would make every question look like a change."""
    yield from ((text, label not in QUESTIONS) for label, text in written)
    for stretches in marked:
        if not (marks := {mark for mark, _ in stretches}) >= {"+", "?"}:
            yield "".join(text for _, text in stretches), "+" in marks


def clauses(written, marked, wanted):
    """With whether each is of the wanted mark. Of a stretch that is, only the first clause is sure to be."""
    for mark, text in (stretch for stretches in marked for stretch in stretches):
        yield from ((clause, mark == wanted) for clause in clauses_of(text)[: 1 if mark == wanted else None])
    for label, text in written:
        if ("?" if label in QUESTIONS else "+") != wanted:
            yield from ((clause, False) for clause in clauses_of(text))
        elif label != "fix" and len(clauses_of(text)) == 1:  # a bug report may demand nothing
            yield text, True


def fit(rows, rarity, **options):
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    texts, truths = zip(*rows, strict=True)
    buckets, values = zip(*(features(text, rarity) for text in texts), strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    inputs = csr_matrix((np.concatenate(values), np.concatenate(buckets), starts), shape=(len(texts), BUCKETS))
    inputs.sum_duplicates()
    return LogisticRegression(fit_intercept=False, max_iter=200, **options).fit(inputs, truths).coef_.T.squeeze()


def train():
    written = read("train") + requests_for_lines()
    # People often give the trouble first. Without these, any such lead-in makes a request a bug report.
    draw, troubles = random.Random(1), [text for label, text in written if label == "fix" and len(text) < 120]
    led_in = [(label, f"{draw.choice(troubles)}. {text}") for label, text in written if label in WITH_A_LEAD_IN]
    led_in += [("fix", f"{trouble}. {draw.choice(PLEAS)}") for trouble in troubles]
    holders = np.bincount(
        [bucket for _, text in written for group in pieces_of(text) for bucket in group], minlength=BUCKETS
    )
    rarity = np.where(holders, 1 + np.log((1 + len(written)) / (1 + holders)), 0)
    marked = [stretches_of(line) for _, line in read("clauses")]
    in_clauses = [*marked, *further_stretches()]
    kinds = [(text, LABELS.index(label)) for label, text in (*written, *led_in)]
    weights = {
        "rarity": rarity,
        "side": fit(whole_requests(written, []), rarity, C=30),  # the marked requests would mislead it on terse ones
        "side_of_clauses": fit(whole_requests(written, marked), rarity, C=30),
        "kinds": fit(kinds, rarity, C=10, class_weight="balanced"),  # deletions are few, and must not pass for edits
        "demand": fit(clauses(written, in_clauses, "+"), rarity, C=10),
        "question": fit(clauses(written, in_clauses, "?"), rarity, C=10),
    }
    np.savez_compressed(WEIGHTS_FILE, **{name: np.round(w * SCALE).astype(np.int16) for name, w in weights.items()})


def measure(name):
    rows = [(label in ("change", "both"), text, guess(text)) for label, text in read(name)]
    wrong = [(text, guessed) for truth, text, guessed in rows if guessed.wants_change != truth]
    print(
        f"{name}: {1 - len(wrong) / len(rows):.1%} of {len(rows)} right, "
        f"{sum(g.is_sure for _, g in wrong) / len(rows):.2%} wrong and sure, "
        f"{sum(not g.is_sure for *_, g in rows) / len(rows):.1%} unsure"
    )
    for kind in ("both", "change"):
        if found := [bool(questions_in(text)) for label, text in read(name) if label == kind]:
            print(f"  a question is found in {sum(found)} of {len(found)} labelled {kind}")
    for text, guessed in wrong if name == "dev" else ():
        print(f"  {guessed.kind} {guessed.confidence:.2f} {text[:150]!r}")


if __name__ == "__main__":
    if "--train" in sys.argv:
        train()
    for name in ("held_out", "held_out_terse", "held_out_mixed") if "--held-out" in sys.argv else ("dev", "dev_mixed"):
        measure(name)

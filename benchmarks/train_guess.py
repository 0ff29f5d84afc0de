"""Trains the question-or-change classifier on requests/train.tsv, and measures it. Needs scikit-learn.

python benchmarks/train_guess.py [--train] [--held-out]
"""

import json
import random
import sys
from pathlib import Path

import numpy as np

from edge_agent.guidance.guess import BUCKETS, LABELS, QUESTIONS, SCALE, WEIGHTS_FILE, features, guess, pieces_of

REQUESTS = Path(__file__).with_name("requests")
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


def train():
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    written = read("train") + requests_for_lines()
    # People often give the trouble first. Without these, any such lead-in makes a request a bug report.
    draw, troubles = random.Random(1), [text for label, text in written if label == "fix" and len(text) < 120]
    led_in = [(label, f"{draw.choice(troubles)}. {text}") for label, text in written if label in WITH_A_LEAD_IN]
    led_in += [("fix", f"{trouble}. {draw.choice(PLEAS)}") for trouble in troubles]
    labels, texts = zip(*written, *led_in, strict=True)
    holders = np.bincount(
        [bucket for _, text in written for group in pieces_of(text) for bucket in group], minlength=BUCKETS
    )
    rarity = np.where(holders, 1 + np.log((1 + len(written)) / (1 + holders)), 0)
    buckets, values = zip(*(features(text, rarity) for text in texts), strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    inputs = csr_matrix((np.concatenate(values), np.concatenate(buckets), starts), shape=(len(texts), BUCKETS))
    inputs.sum_duplicates()
    model = LogisticRegression(C=30, fit_intercept=False, max_iter=200)
    side = model.fit(inputs[: len(written)], [label not in QUESTIONS for label, _ in written]).coef_[0]
    model.set_params(class_weight="balanced", C=10)  # deletions are few, and must not pass for edits
    kinds = model.fit(inputs, [LABELS.index(label) for label in labels]).coef_.T
    weights = {"rarity": rarity, "side": side, "kinds": kinds}
    np.savez_compressed(WEIGHTS_FILE, **{name: np.round(w * SCALE).astype(np.int16) for name, w in weights.items()})


def measure(name):
    rows = [(label == "change", text, guess(text)) for label, text in read(name)]
    wrong = [(text, guessed) for truth, text, guessed in rows if guessed.wants_change != truth]
    print(
        f"{name}: {1 - len(wrong) / len(rows):.1%} of {len(rows)} right, "
        f"{sum(g.is_sure for _, g in wrong) / len(rows):.2%} wrong and sure, "
        f"{sum(not g.is_sure for *_, g in rows) / len(rows):.1%} unsure"
    )
    for text, guessed in wrong if name == "dev" else ():
        print(f"  {guessed.kind} {guessed.confidence:.2f} {text[:150]!r}")


if __name__ == "__main__":
    if "--train" in sys.argv:
        train()
    for name in ("held_out", "held_out_terse") if "--held-out" in sys.argv else ("dev",):
        measure(name)

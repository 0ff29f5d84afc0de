"""Trains the classifier that cuts a request into its separate edits, and measures it. Training needs scikit-learn.

python benchmarks/train_parts.py [--train] [--held-out]

In requests/parts.txt, `[+]` opens an edit and `[-]` a stretch that asks for none. Of every ten lines, one is for
tuning and one is held out.
"""

import re
import sys
from collections import Counter
from itertools import accumulate

import numpy as np
from train_guess import lines_of, stretches_of
from train_guess import read as read_labelled

from edge_agent.guidance import parts
from edge_agent.guidance.clauses import clauses_of
from edge_agent.guidance.guess import QUESTIONS


def read(lines):
    """Each request, with the role of the stretch that starts at each offset."""
    for line in lines:
        marks, texts = zip(*stretches_of(line), strict=True)
        starts = accumulate(map(len, texts), initial=0)
        roles = (parts.OPENS if mark == "+" else parts.ASIDE for mark in marks)
        yield "".join(texts), dict(zip(starts, roles, strict=False))


def commands():
    """Words that often open a request for a change, and hardly ever a bug report or a question."""
    changes, others, anywhere = Counter(), Counter(), Counter()
    for label, text in read_labelled("train"):
        words = re.findall(r"\w+", text.lower())
        counts = others if label in (*QUESTIONS, "fix") else changes
        counts.update(words[:1])
        anywhere.update(words)
    return sorted(w for w, n in changes.items() if n >= max(3, 2 * others[w], anywhere[w] / 6))


def train():
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    parts.COMMANDS_FILE.write_text("\n".join(commands()) + "\n")
    rows, labels = [], []
    for text, marked in read(lines_of("train")):
        clauses = clauses_of(text)
        starts = list(accumulate(map(len, clauses), initial=0))[:-1]
        # A mark may stand behind the bullet or the space that opens a clause.
        roles = [next((marked[at] for at in range(s - 1, s + 4) if at in marked), parts.GOES_ON) for s in starts]
        rows += [parts.features(clauses, roles[:index]) for index in range(len(clauses))]
        labels += roles
    cells = ([v for row in rows for v in row.values()], [k for row in rows for k in row])
    inputs = csr_matrix((*cells, np.cumsum([0, *map(len, rows)])), shape=(len(rows), parts.BUCKETS))
    weights = LogisticRegression(C=5, fit_intercept=False, max_iter=300).fit(inputs, labels).coef_.T
    np.savez_compressed(parts.WEIGHTS_FILE, roles=np.round(weights * parts.SCALE).astype(np.int16))


def measure(split):
    requests = read(lines_of(split))
    counts = [(list(marked.values()).count(parts.OPENS), len(parts.parts_of(text))) for text, marked in requests]
    single, several = ([pair for pair in counts if (pair[0] > 1) == many] for many in (False, True))
    print(f"{split}: {sum(found == 1 for _, found in single)} of {len(single)} single edits are left whole")
    print(f"{split}: {sum(a == b for a, b in several)} of {len(several)} others get the right number of parts")
    print(f"{split}: {sum(a < b for a, b in counts)} of all {len(counts)} get too many")


if __name__ == "__main__":
    if "--train" in sys.argv:
        train()
    measure("held_out" if "--held-out" in sys.argv else "dev")

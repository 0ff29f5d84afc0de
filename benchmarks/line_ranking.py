"""Where the line to change is shown, how often it is among the few that the first edit is offered.

python benchmarks/line_ranking.py [--held-out] [--fit]

The cases are those of finding.py that are taken for a new value or a removal.
`--fit` prints new weights, and needs scipy.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from finding import BUDGET, cases, decides, fit

from edge_agent.backends.models.small_files import folder_with
from edge_agent.finding import excerpts, ranking
from edge_agent.finding.encoder import FILES, REPOSITORY, Encoder
from edge_agent.guidance.guess import guess
from edge_agent.guidance.likely_lines import MOST_BEHIND
from edge_agent.guidance.line_scores import WEIGHTS, signs_of_lines


def judged_lines(finder, prompt, deciding, encoder):
    """The signs of the shown lines, and which of them are right."""
    ranked = finder.search(query := finder.query(prompt, wants_change=True))
    shown = excerpts.choose(ranked, query, BUDGET, list(filter(None, map(finder.files.text, query.named))))
    lines = [(e.text, index) for e in shown for index in e.indexes if e.text.lines[index].strip()]
    right = [decides(text.path, text.lines[index], deciding) for text, index in lines]
    return signs_of_lines(prompt, lines, ranking.lags_of(ranked), encoder) if lines else [], right


def main():
    encoder = Encoder(folder_with(REPOSITORY, FILES, print))
    split = "held-out" if "--held-out" in sys.argv else "dev"
    with tempfile.TemporaryDirectory() as scratch:
        chosen = (case for case in cases(split, Path(scratch), encoder) if guess(case[1]).kind in ("set", "delete"))
        rows = [row for case in chosen if any((row := judged_lines(*case, encoder))[1])]
    if "--fit" in sys.argv and split == "dev":
        both, alone = fit(rows), fit(rows, without=["meaning", "meaning_in_place"])
        WEIGHTS.update({name: (round(float(both[name]), 1), round(float(alone.get(name, 0)), 1)) for name in both})
        print(WEIGHTS)
    first = held = offered = 0
    for signs, right in rows:
        scores = np.array([sum(WEIGHTS[name][0] * value for name, value in row.items()) for row in signs])
        near = scores >= scores.max() - MOST_BEHIND
        first, held, offered = first + right[scores.argmax()], held + any(near & right), offered + near.sum()
    print(f"{split}: of {len(rows)}, first {first}, offered {held}, among {offered / len(rows):.1f} lines on average")


if __name__ == "__main__":
    main()

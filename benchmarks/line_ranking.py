"""Trains the networks that give each line its odds, and measures how often the deciding line comes first.

python benchmarks/line_ranking.py [--train] [--held-out] [--base-url URL]

The cases are those of finding.py. Only the requests under finding/dev are trained on, and they are left out of the
measure. With a llama-server at URL, the model is polled as in a run.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from finding import decides, request_cases, task_cases

from edge_agent import Guidance, Tools, connect
from edge_agent.backends.function import TextFunction
from edge_agent.backends.models.small_files import folder_with
from edge_agent.finding.encoder import Encoder
from edge_agent.finding.line_odds import (
    BUCKETS,
    LAYERS,
    MOST_ENCODED,
    WEIGHTS_FILE,
    inputs_of,
    odds_of_lines,
    scores_of,
)
from edge_agent.finding.line_signs import candidate_lines, meanings_of_lines
from edge_agent.finding.network import FILES, REPOSITORY
from edge_agent.guidance import Job
from edge_agent.guidance.guess import guess
from edge_agent.guidance.poll import polled
from edge_agent.guidance.state import RunState
from edge_agent.protocols.policy import Policy
from edge_agent.protocols.text import TextProtocol

HIDDEN, EPOCHS, BATCH = 32, 14, 8
RATE, RATE_OF_PAIRS, DECAY = 0.01, 0.03, 0.003
ODDS_BANDS = (0, 0.35, 0.7)


def searched(finder, prompt):
    guessed = guess(prompt)
    query = finder.query(prompt, wants_change=guessed.wants_change)
    return query, finder.search(query), guessed.leanings


def are_right(lines, deciding):
    return np.array([decides(line.passage.text.path, line.passage.text.lines[line.at], deciding) for line in lines])


def fit(cases):
    """The weights that make a deciding line likeliest under a softmax. Adam fits all but those of the pairs."""
    cases, draw = [(inputs, right) for inputs, right in cases if right.any()], np.random.default_rng(0)
    width = cases[0][0].signs.shape[1]
    starts = [draw.normal(0, 0.15, (width, HIDDEN)), np.zeros(HIDDEN), draw.normal(0, 0.15, HIDDEN), np.zeros(width)]
    *dense, pairs = weights = [start.astype(np.float32) for start in (*starts, np.zeros(BUCKETS))]
    means, squares, step = [0 * w for w in dense], [0 * w for w in dense], 0
    for epoch in range(EPOCHS):
        for batch in np.array_split(draw.permutation(len(cases)), len(cases) // BATCH):
            slopes, step = [DECAY * w for w in dense], step + 1
            for inputs, right in (cases[at] for at in batch):
                scores, active = scores_of(inputs, weights)
                odds = np.exp(scores - scores.max()) + 1e-20
                errors = odds / odds.sum() - odds * right / odds[right].sum()
                inner = np.outer(errors, dense[2]) * (active > 0)
                own = (inputs.signs.T @ inner, inner.sum(axis=0), active.T @ errors, inputs.signs.T @ errors)
                slopes = [slope + part / BATCH for slope, part in zip(slopes, own, strict=True)]
                np.subtract.at(pairs, inputs.buckets, RATE_OF_PAIRS * (inputs.has_mark.T @ errors)[:, None])
            for weight, mean, square, slope in zip(dense, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                pace = RATE * (1 - epoch / EPOCHS) / (1 - 0.9**step)
                weight -= pace * mean / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return [*dense, np.round(pairs * 64) / 64]  # which compress better


def train(cases, encoder):
    prepared = []
    for finder, prompt, deciding in cases:
        query, ranked, kinds = searched(finder, prompt)
        if lines := candidate_lines(ranked):
            prepared.append((query, lines, inputs_of(query, lines, kinds), are_right(lines, deciding)))
    networks, likeliest = {"words": fit([case[2:] for case in prepared])}, []
    for query, lines, inputs, right in prepared:
        chosen = (-scores_of(inputs, networks["words"])[0]).argsort()[:MOST_ENCODED]
        meanings = meanings_of_lines(query, [lines[at] for at in chosen], encoder)
        likeliest.append((inputs.of(chosen).with_meanings(meanings), right[chosen]))
    networks["meaning"] = fit(likeliest)
    named = ((f"{name}_{layer}", w) for name in networks for layer, w in zip(LAYERS, networks[name], strict=True))
    np.savez_compressed(WEIGHTS_FILE, **{name: weights.astype(np.float16) for name, weights in named})


def after_a_poll(brain, finder, prompt, ranked, odds):
    run = RunState(Job(prompt), brain, TextProtocol(), Tools(finder.files.root), Policy(""), Guidance())
    run.findings.rivals, asking = len(ranked), polled(run, odds)
    try:
        while True:
            next(asking)
    except StopIteration as end:
        return end.value or odds


def measure(cases, encoder, brain):
    rows = defaultdict(list)
    for finder, prompt, deciding in cases:
        if guess(prompt).kind in ("set", "delete"):
            query, ranked, kinds = searched(finder, prompt)
            odds = odds_of_lines(query, ranked, kinds, encoder)
            rows["the search alone"].append(are_right(odds, deciding))
            odds = after_a_poll(brain, finder, prompt, ranked, odds)
            band = max(least for least in ODDS_BANDS if least <= max(odds.values(), default=0))
            for name in ("in the end", f"in the end, with odds from {band}"):
                rows[name].append(are_right(odds, deciding))
    for name, rights in sorted(rows.items()):
        first, among = (sum(right[:count].any() for right in rights) for count in (1, 3))
        print(f"{name}: of {len(rights)} lines to change or remove, {first} are first, {among} among the first three")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", action="store_true")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--base-url")
    options, encoder = parser.parse_args(), Encoder(folder_with(REPOSITORY, FILES, print))
    brain = connect(base_url=options.base_url) if options.base_url else TextFunction(str)
    split = "held-out" if options.held_out else "dev"
    with tempfile.TemporaryDirectory() as scratch:
        if options.train:
            train(request_cases("dev", Path(scratch), encoder), encoder)
        requests = request_cases(split, Path(scratch), encoder) if options.held_out else ()
        measure([*requests, *task_cases(split, Path(scratch), encoder)], encoder, brain)


if __name__ == "__main__":
    main()

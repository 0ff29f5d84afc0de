"""How often the deciding lines are within the first 600 tokens that the finder shows.

python benchmarks/finding.py [--held-out] [--misses] [--fit]

The cases are the requests under finding/, the real suite's tasks and those under tasks/short/. It needs Python 3.11.
`--fit` prints new weights, and needs scipy.
"""

import json
import sys
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np
from short_tasks import deciding_places, short_tasks

from edge_agent.backends.models.small_files import folder_with
from edge_agent.evals import load_suite, load_tasks, workspace
from edge_agent.evals.tasks import Project
from edge_agent.finding import excerpts, ranking
from edge_agent.finding.encoder import Encoder
from edge_agent.finding.finder import Finder
from edge_agent.finding.line_odds import by_their_lines, odds_of_lines
from edge_agent.finding.network import FILES, REPOSITORY
from edge_agent.guidance.guess import guess
from edge_agent.guidance.readable import Readable
from edge_agent.tools.workspace import Workspace

BUDGET = 600


def project_of(file):
    """The suite's or the tasks' project of the file's name, or the folder that the TOML file beside it holds."""
    import tomllib

    if own := [task for task in load_suite("all", "real") if task.id.startswith(f"{file.stem}-")]:
        return own[0].project
    if file.with_suffix(".toml").exists():
        return Project(**tomllib.loads(file.with_suffix(".toml").read_text()))
    return load_tasks(next(Path(__file__).with_name("tasks").rglob(f"{file.stem}.toml")))[0].project


def request_files(split):
    return sorted((Path(__file__).with_name("finding") / split.replace("-", "_")).glob("*.jsonl"))


def request_cases(split, scratch, encoder):
    """Each as its finder, prompt and deciding (path, text) pairs."""
    for file in request_files(split):
        workspace.build(project_of(file), root := scratch / split / file.stem)
        finder = Finder(Readable(Workspace(root)), lambda: encoder)
        for case in map(json.loads, file.read_text().splitlines()):
            yield finder, case["prompt"], [(place["path"], place["text"]) for place in case["deciding"]]


def task_cases(split, scratch, encoder):
    projects = tuple(f"{file.stem}-" for file in request_files(split))
    for task in load_suite("all", "real"):
        if task.deciding and task.id.startswith(projects):
            workspace.lay_out(task, root := scratch / task.id)
            places = [(place.path, place.text) for place in task.deciding]
            yield Finder(Readable(Workspace(root)), lambda: encoder), task.prompt, places
    finders = {}
    for task in short_tasks(split):
        root = scratch / (task.id if task.setup else task.project.release.sha256)
        if root not in finders:
            workspace.lay_out(task, root)
            finders[root] = Finder(Readable(Workspace(root)), lambda: encoder)
        if places := deciding_places(task, root):
            yield finders[root], task.prompt, places


def decides(path, content, deciding):
    return any(path == place and text.strip() in content for place, text in deciding)


def fit(rows, without=()):
    """The weights that make a deciding passage likeliest under a softmax."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    names = sorted({name for signs, _ in rows for row in signs for name in row} - set(without))
    data = [
        (np.array([[row.get(name, 0) for name in names] for row in signs], float), np.array(right))
        for signs, right in rows
        if any(right)
    ]

    def loss(weights):
        total, slope = 0.15 * weights @ weights, 0.3 * weights
        for signs, right in data:
            scores = signs @ weights
            total += logsumexp(scores) - logsumexp(scores[right])
            slope += softmax(scores) @ signs - softmax(scores[right]) @ signs[right]
        return total, slope

    return dict(zip(names, minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x, strict=True))


def main():
    encoder = Encoder(folder_with(REPOSITORY, FILES, print))
    split = "held-out" if "--held-out" in sys.argv else "dev"
    with tempfile.TemporaryDirectory() as scratch:
        prepared = []
        source = split, Path(scratch), encoder
        for finder, prompt, deciding in chain(request_cases(*source), task_cases(*source)):
            query = finder.query(prompt, wants_change=guess(prompt).wants_change)
            passages = finder.candidates(query)
            prepared.append((query, passages, ranking.signs_of(query, passages, encoder), deciding))
    if "--fit" in sys.argv and split == "dev":
        rows = [(signs, [decides(p.text.path, p.content, right) for p in ps]) for _, ps, signs, right in prepared]
        both, alone = fit(rows), fit(rows, without=["meaning"])
        ranking.WEIGHTS = {name: (round(float(both[name]), 1), round(float(alone.get(name, 0)), 1)) for name in both}
        print(ranking.WEIGHTS)
    for with_meaning in (False, True):
        shown = first = 0
        for query, passages, signs, deciding in prepared:
            named = list(dict.fromkeys(p.text for p in passages if p.text.path in query.named))
            ranked = ranking.weighed(passages, signs, with_meaning=with_meaning)
            guessed = guess(query.text)
            used = encoder if with_meaning else None
            odds = odds_of_lines(query, ranked, guessed.leanings, used) if guessed.wants_change else {}
            query.odds = {line.place: share for line, share in odds.items()}
            ranked = by_their_lines(ranked, odds) if query.odds and guessed.kind != "fix" else ranked
            chosen = excerpts.choose(ranked, query, BUDGET, named)
            hit = any(decides(excerpt.path, excerpt.content, deciding) for excerpt in chosen)
            place = next((n for n, (_, p) in enumerate(ranked) if decides(p.text.path, p.content, deciding)), None)
            shown, first = shown + hit, first + (place == 0)
            if not hit and with_meaning and split == "dev" and "--misses" in sys.argv:
                print(place, repr(query.text[:110]), deciding[0], [excerpt.path for excerpt in chosen])
        how = "with the encoder" if with_meaning else "words alone"
        print(f"{split}, {how}: shown {shown} of {len(prepared)} ({shown / len(prepared):.0%}), ranked first {first}")


if __name__ == "__main__":
    main()

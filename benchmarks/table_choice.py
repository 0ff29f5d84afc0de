"""How often the right table, or none, has the best odds for a question. It needs no chat model.

python benchmarks/table_choice.py [--fit] [--held-out]

With --fit it prints new weights for `guidance.table_odds`.
"""

import json
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from finding import project_of, request_files

from edge_agent import Tools
from edge_agent.backends.function import TextFunction
from edge_agent.backends.models.small_files import folder_with
from edge_agent.evals import load_tasks, workspace
from edge_agent.finding.encoder import Encoder
from edge_agent.finding.network import FILES, REPOSITORY
from edge_agent.guidance import Guidance, Job
from edge_agent.guidance.likely_tables import weighed_tables
from edge_agent.guidance.state import RunState
from edge_agent.guidance.table_odds import odds_of
from edge_agent.protocols.policy import combine
from edge_agent.protocols.text import TextProtocol
from edge_agent.tools.tables.in_text import is_a_note

TASKS = Path(__file__).with_name("tasks")


def questions(is_held_out):
    """Each folder with its questions, as the prompt and the files that answer it by their rows."""
    for file in sorted((TASKS / "folders" / "held_out" if is_held_out else TASKS).glob("*.toml")):
        tasks = [t for t in load_tasks(file) if t.is_question and t.deciding and t.language == "en" and not t.absent]
        if tasks and not tasks[0].project.release:
            rows = [[at.path for at in t.deciding if t.kind == "table" or not is_a_note(at.path)] for t in tasks]
            yield tasks[0].project, zip((task.prompt for task in tasks), rows, strict=True)
    for file in () if is_held_out else request_files("dev"):
        if not (project := project_of(file)).release:
            cases = (
                case for case in map(json.loads, file.read_text().splitlines()) if case.get("kind", "ask") == "ask"
            )
            yield (
                project,
                [(c["prompt"], [at["path"] for at in c["deciding"] if not is_a_note(at["path"])]) for c in cases],
            )


def cases(is_held_out, encoder):
    """The signs of each choice, and which choices are right. The last one is that no table holds the answer."""
    for project, asked in questions(is_held_out):
        with tempfile.TemporaryDirectory() as scratch:
            workspace.build(project, root := Path(scratch, "folder"))
            for prompt, paths in asked:
                tools, brain = Tools(root, kit="full"), TextFunction(str)
                run = RunState(Job(prompt, mode="ask"), brain, TextProtocol(), tools, combine([]), Guidance())
                run.encoder, run.findings.paths = encoder, run.finder.paths
                query = run.finder.query(prompt)
                query.about_rows = run.guess.may_be("table")
                tables, signs = weighed_tables(run, query, run.finder.search(query))
                right = [n for n, table in enumerate(tables) if any(fnmatch(path, table.path) for path in paths)]
                if tables:
                    yield signs, right or [len(tables)]


def fit(found):
    """Softmax regression, by gradient descent with momentum."""
    names = [*found[0][0][0], *found[0][0][-1]]
    inputs = [np.array([[row.get(name, 0) for name in names] for row in signs], float) for signs, _ in found]
    weights, speed = np.zeros(len(names)), 0
    for _ in range(1500):
        slope = 0.05 * weights
        for rows, (_, right) in zip(inputs, found, strict=True):
            odds = np.exp(rows @ weights - max(rows @ weights))
            slope += odds @ rows / odds.sum() - odds[right] @ rows[right] / odds[right].sum()
        speed = 0.95 * speed - 3 * slope / len(found)
        weights += speed
    return dict(zip(names, weights.round(1).tolist(), strict=True))


if __name__ == "__main__":
    encoder = Encoder(folder_with(REPOSITORY, FILES, print))
    if "--fit" in sys.argv:
        with_it, without = (fit(list(cases(False, it))) for it in (encoder, None))
        print({name: (with_it[name], without[name]) for name in sorted(with_it)})
        sys.exit()
    verdicts = {True: [], False: []}
    for signs, right in cases("--held-out" in sys.argv, encoder):
        verdicts[right != [len(signs) - 1]].append(np.argmax(odds_of(signs, with_meaning=True)) in right)
    print(f"The right table is first for {sum(verdicts[True])} of {len(verdicts[True])} questions.")
    print(f"No table is first for {sum(verdicts[False])} of {len(verdicts[False])} that a note answers.")

"""Where a planted fault's function is ranked once the project's tests fail, with and without the lines that they ran.

python benchmarks/fault_ranking.py [FAULTS_A_PROJECT]

It changes one operator or constant at a time in the real suite's development projects. No chat model is needed.
"""

import random
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from edge_agent.backends.models.small_files import folder_with
from edge_agent.evals import load_suite, workspace
from edge_agent.finding.encoder import Encoder
from edge_agent.finding.finder import Finder
from edge_agent.finding.network import FILES, REPOSITORY
from edge_agent.finding.roles import role_of
from edge_agent.guidance.failures import Failure
from edge_agent.guidance.readable import Readable
from edge_agent.tools.command import run_command
from edge_agent.tools.tracing import lines_run
from edge_agent.tools.workspace import Workspace

TASK = "The tests fail. Fix the code."
TASKS = (
    "cachetools-tlru-tests-red",
    "itsdangerous-rotation-logout",
    "schedule-until-traceback",
    "sqlparse-limit-from-env",
    "tinydb-regex-flags-stale",
)
SWAPS = {" == ": " != ", " < ": " > ", " > ": " < ", " and ": " or ", " + ": " - ", " not ": " ", "True": "False"}


def place_of(path, index, failure, finder):
    """Among the functions, from 1."""
    ranked = finder.search(failure.steer(finder.query(TASK, wants_change=True), finder))
    functions = dict.fromkeys((p.text.path, p.text.function_at(p.lines[-1])) for _, p in ranked)
    functions = [pair for pair in functions if pair[1]]
    return next((n for n, (at, f) in enumerate(functions, 1) if at == path and index in f.lines), len(functions))


def places(task, root, encoder, count):
    workspace.build(task.project, root)
    command = re.sub(r"\bpython\b", sys.executable, task.check)
    files, ran = Readable(Workspace(root)), set().union(*lines_run(command, root, 60).values())
    faults = [(path, i, old) for path, i in sorted(ran) for old in SWAPS if old in files.text(path).lines[i]]
    faults = [fault for fault in faults if role_of(fault[0]) == "source"]
    random.Random(1).shuffle(faults)
    for path, index, old in faults:
        original = (root / path).read_text()
        lines = original.split("\n")
        lines[index] = lines[index].replace(old, SWAPS[old], 1)
        (root / path).write_text("\n".join(lines))
        outcome = run_command(command, root, 20)
        if outcome.status and not outcome.limit:
            finder, failure = Finder(Readable(Workspace(root)), lambda: encoder), Failure(outcome.output)
            traced = replace(failure, ran=lines_run(command, root, 60))
            yield place_of(path, index, failure, finder), place_of(path, index, traced, finder)
            count -= 1
        (root / path).write_text(original)
        if not count:
            return


def main():
    encoder, found = Encoder(folder_with(REPOSITORY, FILES, print)), []
    for task in (task for task in load_suite("dev", "real") if task.id in TASKS):
        with tempfile.TemporaryDirectory() as scratch:
            found += places(task, Path(scratch).resolve() / "project", encoder, int(sys.argv[1]) if sys.argv[1:] else 8)
    for name, ranks in zip(("Without the lines run", "With them"), zip(*found, strict=True), strict=True):
        within = ", ".join(f"{sum(rank <= most for rank in ranks)} in the first {most}" for most in (1, 3, 6))
        print(f"{name}: of {len(ranks)} faults, {within}")


if __name__ == "__main__":
    main()

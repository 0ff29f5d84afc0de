"""Times engine settings against the default, on a few development tasks, and a new process's first answer.

    python benchmarks/engine_leads.py --model HuggingFaceTB/SmolLM2-1.7B-Instruct

Each setting first reads its fixed prompts untimed, as it would have on any day but the first.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from edge_agent import Guidance, ReActAgent, Tools
from edge_agent.backends.embedded import Embedded
from edge_agent.backends.metadata import Options
from edge_agent.backends.models.store import resolve
from edge_agent.evals import load_suite, run_task, summarise

KINDS = ("named-fact", "change-value")
NGRAM = {"speculative.types": [6], "speculative.ngram_simple.size_n": 2, "speculative.ngram_simple.size_m": 4}
LEADS = {
    "default": ({}, Guidance()),
    "no prefill": ({}, Guidance(prefill=False)),
    "n-gram speculation": (NGRAM, Guidance()),
    "no flash attention": ({"flash_attn_type": 0}, Guidance()),
}


def timed(model, overrides, guidance, tasks):
    with closing(Embedded(Options(model), overrides)) as engine:

        def solve(root, task):
            return ReActAgent(engine, Tools(root), guidance=guidance).stream(task)

        for kind in KINDS:
            run_task(next(task for task in tasks if task.kind == kind), solve)
        return summarise([run_task(task, solve) for kind in KINDS for task in [t for t in tasks if t.kind == kind][1:]])


def first_answers(model):
    project = Path(__file__).parent.parent / "examples" / "sample_project"
    command = [Path(sys.executable).with_name("edge-agent"), "run", "What timeout does fetch_page use?"]
    command += ["--dir", project, "--model", resolve(model, print).path]
    with tempfile.TemporaryDirectory() as empty:
        for name in ("no saved prefix", "saved prefix"):
            started = time.perf_counter()
            folders = {"XDG_CACHE_HOME": empty, "XDG_STATE_HOME": empty}
            subprocess.run(command, env=os.environ | folders, check=True, capture_output=True)
            print(f"A new process, {name}: {time.perf_counter() - started:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    model, tasks, base = parser.parse_args().model, load_suite("dev"), None
    for name, (overrides, guidance) in LEADS.items():
        total = timed(model, overrides, guidance, tasks)
        base = base or total.seconds
        print(
            f"{name}: {total.solved}/{total.tasks} in {total.seconds:.1f} s, ratio {total.seconds / base:.2f}",
            flush=True,
        )
    first_answers(model)


if __name__ == "__main__":
    main()

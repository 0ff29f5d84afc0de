"""Races edge-agent against aider, pydantic-ai, mini-swe-agent and plain ReAct: the same real tasks, server and model.

    llama-server -m MODEL.gguf -c 16384 -np 1 --jinja --reasoning off
    python benchmarks/race.py http://127.0.0.1:8080/v1 --aider VENV/bin/aider --mini VENV/bin/python

aider and mini-swe-agent pin their dependencies, so each needs an environment of its own. Install
"pydantic-ai-slim[openai]" in this one. mini-swe-agent's commands run under bubblewrap, without the network.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from edge_agent import ReActAgent, Tools, connect
from edge_agent.backends.base import Request
from edge_agent.evals import load_suite, run_task, summarise
from edge_agent.evals.report import as_line
from edge_agent.events import Final

PEERS = Path(__file__).with_name("peers.py")
ASKED_PASSAGE_LINES = 12


def ours(guidance, options, root, task):
    deadline = time.monotonic() + options.seconds
    agent = ReActAgent(options.engine, Tools(root, kit="full"), guidance=guidance)
    with closing(agent.stream(task)) as events:
        for event in events:
            yield event
            if time.monotonic() > deadline:
                return


def command(options, root, *arguments):
    """A peer's last words are its answer. One that is stopped at the cap is judged by the files that it left."""
    with tempfile.TemporaryDirectory() as home:
        settings = {"HOME": home, "LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_SILENT_STARTUP": "1"}
        settings |= {"OPENAI_API_BASE": options.base_url, "OPENAI_API_KEY": "none"}
        run = partial(subprocess.run, cwd=root, env=os.environ | settings, stdin=subprocess.DEVNULL, text=True)
        try:
            ended = run(arguments, stdout=subprocess.PIPE, timeout=options.seconds)
        except subprocess.TimeoutExpired:
            return Final(n=1, answer="", elapsed_ms=0, exhausted=True)
        return Final(n=1, answer=ended.stdout, elapsed_ms=0, exhausted=bool(ended.returncode))


def pydantic_ai(options, root, task):
    yield command(options, root, sys.executable, PEERS, "pydantic-ai", options.engine.model, task)


def mini_swe_agent(options, root, task):
    yield command(options, root, options.mini, PEERS, "mini-swe-agent", options.engine.model, task)


def aider(options, root, task):
    """In a git repository, which its map needs, and told the model's window."""
    model = f"openai/{options.engine.model}"
    git = partial(subprocess.run, cwd=root, check=True, capture_output=True)
    for arguments in (["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@a", "commit", "-m", "a"]):
        git(["git", *arguments])
    about = {"max_input_tokens": options.engine.capabilities.window, "litellm_provider": "openai", "mode": "chat"}
    metadata, history = root / ".git/model.json", root / ".git/chat.md"
    metadata.write_text(json.dumps({model: about}))
    flags = [
        "--model",
        model,
        "--model-metadata-file",
        metadata,
        "--chat-history-file",
        history,
        "--map-tokens",
        "1024",
    ]
    off = ("auto-commits", "gitignore", "check-update", "analytics", "detect-urls", "suggest-shell-commands", "pretty")
    flags += [f"--no-{name}" for name in (*off, "show-release-notes", "show-model-warnings")]
    ending = command(options, root, options.aider, *flags, "--yes-always", "--message", task)
    said = history.read_text().splitlines() if history.exists() else []
    for own in (root / ".git", *root.glob(".aider*")):
        shutil.rmtree(own) if own.is_dir() else own.unlink()
    answer = "\n".join(line for line in said if not line.startswith((">", "#")))
    yield Final(n=1, answer=answer, elapsed_ms=0, exhausted=ending.exhausted)


def bare_call(place, options, root, task):
    """The least that a question can cost: one call that is handed the deciding lines."""
    text = (root / place.path).read_text()
    at = text[: text.index(place.text)].count("\n")
    passage = "\n".join(text.splitlines()[max(at - ASKED_PASSAGE_LINES, 0) : at + ASKED_PASSAGE_LINES])
    message = {"role": "user", "content": f"{passage}\n\n{task}\nAnswer in one or two sentences."}
    *_, reply = options.engine.stream(Request([message], max_tokens=200))
    yield Final(n=1, answer=reply.text, elapsed_ms=0, exhausted=False, total_tokens=reply.tokens)


CONTESTANTS = {
    "edge-agent": partial(ours, "full"),
    "plain": partial(ours, "off"),
    "pydantic-ai": pydantic_ai,
    "aider": aider,
    "mini-swe-agent": mini_swe_agent,
}


def parses_native_calls(engine):
    """Where the server leaves a call in the text, pydantic-ai takes it for the answer, and the race is unfair."""
    if engine.capabilities.native_tools is False:
        return False
    tools = [spec.openai_schema() for spec in Tools(".").specs if spec.name == "read_file"]
    *_, reply = engine.stream(Request([{"role": "user", "content": "Read app.py"}], tools=tools, max_tokens=100))
    return bool(reply.message.get("tool_calls"))


def report(name, tasks, solver_for):
    results = []
    for task in tasks:
        results.append(run_task(task, solver_for(task)))
        print(as_line(results[-1]), file=sys.stderr, flush=True)
    total = summarise(results)
    each = f"{total.seconds / total.solved:.0f}" if total.solved else "none solved"
    print(f"| {name} | {total.solved} of {total.tasks} | {total.mean_seconds:.1f} | {each} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("base_url")
    parser.add_argument("--aider", default="aider")
    parser.add_argument("--mini", default=sys.executable, help="a Python that has mini-swe-agent")
    parser.add_argument("--split", default="held-out")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth task")
    parser.add_argument("--seconds", type=float, default=300, help="the cap for one task")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--questions", action="store_true", help="time our questions against one bare call instead")
    options = parser.parse_args()
    tasks = load_suite(options.split, "real")
    print("| Agent | Solved | Seconds a task | Seconds a solved task |\n|---|---|---|---|")
    with closing(connect(base_url=options.base_url)) as options.engine:
        if options.questions:
            questions = [task for task in tasks if task.kind == "question" and task.deciding][:: options.every]
            report("edge-agent", questions, lambda _: partial(ours, "full", options))
            report("One bare call", questions, lambda task: partial(bare_call, task.deciding[0], options))
            return
        for name in options.only:
            if name == "pydantic-ai" and not parses_native_calls(options.engine):
                print(f"| {name} | not run: the server gave no native call. Try another model, or Ollama. | | |")
                continue
            report(name, tasks[:: options.every], lambda _, name=name: partial(CONTESTANTS[name], options))


if __name__ == "__main__":
    main()

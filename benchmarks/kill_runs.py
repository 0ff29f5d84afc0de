"""`kill -9` runs that write, move, delete and rename, at random moments: kill_runs.py [KILLS] [SEED]

After each kill, every file must be wholly old or wholly new and the log must open. Half of the runs are then resumed,
killed again and resumed to the end, which must repeat no write. Every run is undone, which must restore the tree.
Guidance is off, so that its guard against repeats cannot hide a fault.
"""

import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from edge_agent import ReActAgent, Tools
from edge_agent.runs import list_runs, record, resume, undo

FILES = {
    "log.txt": b"first\r\n",
    "big.txt": b"filler\n" * 40_000 + b"size = 1\n",
    "run.sh": b"echo caf\xe9 old size\n",
    "image.png": b"\x89PNG\0" * 100,
    "use.py": b"print(size)\n",
}
CALLS = [
    ("write_file", {"path": "log.txt", "content": "second", "append": True}),
    ("edit_file", {"path": "big.txt", "old": "size = 1", "new": "size = 10"}),
    ("write_file", {"path": "new/deep/notes é.md", "content": "notes\n"}),
    ("edit_file", {"path": "run.sh", "old": "old", "new": "old and new"}),
    ("write_file", {"path": "log.txt", "content": "third", "append": True}),
    ("write_file", {"path": "new/deep/notes é.md", "content": "more", "append": True}),
    ("rename", {"old": "size", "new": "length"}),
    ("move_file", {"path": "run.sh", "to": "bin/start.sh"}),
    ("delete_file", {"path": "image.png"}),
    ("delete_file", {"path": "latest"}),
    ("move_file", {"path": "log.txt", "to": "run.sh"}),
]


def model(messages):
    """Makes the next call that it has seen no result of. Any call made twice would show in the files."""
    results = [message["content"] for message in messages if message["content"].startswith("Observation: ")]
    done = sum("Repeat it to change the rest" not in result for result in results)
    if done >= len(CALLS):
        return "Final Answer: done"
    return f"Action: {CALLS[done][0]}\nAction Input: {json.dumps(CALLS[done][1])}"


def snapshot(root):
    return {path: (path.lstat().st_mode, content(path)) for path in root.rglob("*")}


def content(path):
    return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()


def files_of(tree):
    return {path: entry for path, entry in tree.items() if entry[1] is not False and path.name != ".edge-agent.tmp"}


def is_sound(files, states):
    """As between two calls, or within a rename: the same names, each as before the call or after it."""
    return files in states or any(
        files.keys() == old.keys() == new.keys() and all(files[path] in (old[path], new[path]) for path in files)
        for old, new in pairwise(states)
    )


def fresh(scratch):
    shutil.rmtree(scratch)
    (root := scratch / "project").mkdir(parents=True)
    for name, data in FILES.items():
        (root / name).write_bytes(data)
    (root / "latest").symlink_to("log.txt")
    (root / "image.png").chmod(0o600)
    (root / "run.sh").chmod(0o755)
    return root, ReActAgent(model, Tools(root, kit="full"), guidance="off", max_steps=20)


def drain_in_child(events, kill_after=None):
    """The seconds that it took."""
    started = time.perf_counter()
    if not (child := os.fork()):
        try:
            list(events)
            os._exit(0)
        finally:
            os._exit(1)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), "the run raised an exception"
    return time.perf_counter() - started


def trial(scratch, states, delays, resuming):
    """What the kill interrupted, or None if it came before the log was begun or after the run had ended."""
    root, agent = fresh(scratch)
    drain_in_child(record(agent, "Make the changes."), next(delays))
    assert is_sound(files_of(snapshot(root)), [files_of(state) for state in states]), "a file is neither old nor new"
    runs = list(list_runs(root))
    assert len(runs) == len(list(scratch.glob("state/edge-agent/runs/[0-9]*"))), "a log does not open"
    if not runs:
        assert snapshot(root) == states[0], "a write came before the log"
        return None
    run = runs[0]
    assert run.status in ("interrupted", "answered"), run.status
    assert len(run.events) == sum("event" in entry for entry in run.records), "an event does not open"
    last = run.records[-1] if run.records else {}
    moment = "between steps"
    if "write" in last:
        moment = "after a swap, unconfirmed" if list(run.writes_made(len(run.records) - 1)) else "before a swap"
    elif "written" in last:
        moment = "after a swap, unreported"
    elif last.get("event", {}).get("type") == "step":
        moment = "before the undo record"
    if resuming and run.status != "answered":
        drain_in_child(resume(agent, run), next(delays))
        if next(list_runs(root)).status != "answered":
            list(resume(agent, run))
        assert snapshot(root) == states[-1], "resume repeated or dropped a write"
    undo(run)
    assert snapshot(root) == states[0], "undo did not restore the tree"
    return None if run.status == "answered" else moment


def main(kills=200, seed=0):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        os.environ["XDG_STATE_HOME"] = str(scratch / "state")
        root, agent = fresh(scratch)
        states = [snapshot(root)]
        states += [snapshot(root) for event in record(agent, "Make the changes.") if event.type == "observation"]
        assert len({repr(sorted(state.items())) for state in states}) == len(CALLS) + 1, "a call changed nothing"
        assert next(list_runs(root)).events  # warms what the children would each have to import
        duration = min(drain_in_child(record(fresh(scratch)[1], "Make the changes.")) for _ in range(3))
        chance = random.Random(seed)
        delays = iter(lambda: chance.uniform(0, duration * 1.2), None)
        moments = Counter()
        for _ in range(kills * 50):
            if moment := trial(scratch, states, delays, resuming=moments.total() % 2):
                moments[moment] += 1
            if moments.total() == kills:
                break
        print(f"{moments.total()} runs killed midway, all sound: {dict(moments)}")
        return int(moments.total() < kills)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""Run logs on disk. docs/formats.md describes them."""

import fcntl
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import EdgeAgentError, UsageError
from ..events import Error, Event, Final, from_dict
from ..folders import state_folder

FORMAT = 1
LOG_NAME = "log.jsonl"
MAX_RUNS = 1000
MAX_BYTES = 500_000_000
_PRUNE_EVERY_SECONDS = 10
_VALID_ID = re.compile(r"[0-9a-f-]{1,40}")


class RunConflict(EdgeAgentError):
    """The run cannot be undone or resumed as things stand."""


@dataclass(frozen=True)
class Run:
    id: str
    task: str
    root: str
    started: float  # seconds since the epoch
    options: dict[str, Any]  # what `resume` needs
    records: list[dict[str, Any]] = field(repr=False)

    @property
    def folder(self) -> Path:
        return runs_folder() / self.id

    @property
    def events(self) -> list[Event]:
        return [from_dict(record["event"]) for record in self.records if "event" in record]

    @property
    def changed(self) -> list[str]:
        changes = (change for record in self.records for change in record.get("event", {}).get("changes", ()))
        return list(dict.fromkeys(change["path"] for change in changes))

    @property
    def status(self) -> str:
        """answered, unfinished, failed, running, interrupted or undone"""
        last = self.records[-1] if self.records else {}
        if "undone" in last:
            return "undone"
        event = from_dict(last["event"]) if "event" in last else None
        if isinstance(event, Final):
            return "unfinished" if event.exhausted or event.change_missing else "answered"
        return "failed" if isinstance(event, Error) else "running" if _is_open(self.folder) else "interrupted"


def runs_folder() -> Path:
    return state_folder("runs")


def read_run(folder: Path) -> Run:
    records = []
    for line in (folder / LOG_NAME).read_bytes().split(b"\n"):
        with suppress(ValueError):  # a kill or a full disk can tear a line
            records.append(json.loads(line))
    head = records[0] if records and isinstance(records[0], dict) else {}
    if "format" not in head:
        raise EdgeAgentError(f"The log of run {folder.name} is damaged. Delete {folder}.")
    if head["format"] > FORMAT:
        raise EdgeAgentError(f"Run {folder.name} was logged by a newer edge-agent. Upgrade to open it.")
    return Run(folder.name, head["task"], head["root"], head["started"], head["options"], records[1:])


def list_runs(root: str | os.PathLike[str] | None = None) -> Iterator[Run]:
    """Newest first; with `root`, only the runs in that workspace."""
    for name in _ids():
        with suppress(OSError, EdgeAgentError):
            run = read_run(runs_folder() / name)
            if root is None or run.root == os.path.realpath(root):
                yield run


def find_run(run_id: str | None, root: str | os.PathLike[str] = ".") -> Run:
    """The run with this ID, or whose ID ends so; with no ID, the latest run in `root`."""
    if run_id is None:
        for run in list_runs(root):
            return run
        raise UsageError(f"No run is logged for {os.path.realpath(root)}. Name its folder with --dir, or give an ID.")
    names = [name for name in _ids() if run_id and name.endswith(run_id)]
    if len(names) != 1:
        raise UsageError(f"{'Several runs have' if names else 'No run has'} the ID {run_id!r}. See `edge-agent runs`.")
    return read_run(runs_folder() / names[0])


@contextmanager
def appending(folder: Path) -> Iterator[BinaryIO]:
    """The log, locked for as long as a run, a resume or an undo is at work on it."""
    with open(folder / LOG_NAME, "ab", buffering=0, opener=open_private) as log:
        for _ in range(20):  # a reader holds the lock for an instant
            with suppress(BlockingIOError):
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        else:
            raise RunConflict(f"Run {folder.name} is still going. Stop it, or wait for it to end.")
        yield log


def append(log: BinaryIO, record: dict[str, Any]) -> None:
    line = json.dumps(record, default=str).encode() + b"\n"
    while line:
        line = line[log.write(line) :]


def end_torn_line(folder: Path, log: BinaryIO) -> None:
    if not (folder / LOG_NAME).read_bytes().endswith(b"\n"):
        log.write(b"\n")


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def prune() -> None:
    """Deletes the oldest runs beyond the bounds. It looks only now and then, since a server starts many."""
    marker = runs_folder() / ".pruned"
    with suppress(FileNotFoundError):
        if abs(time.time() - marker.stat().st_mtime) < _PRUNE_EVERY_SECONDS:
            return
    marker.touch(0o600)
    used = 0
    for count, name in enumerate(_ids(), 1):
        folder = runs_folder() / name
        with suppress(OSError), os.scandir(folder) as files:
            used += sum(file.stat().st_size for file in files)
            if count > 1 and (count > MAX_RUNS or used > MAX_BYTES) and not _is_open(folder):
                shutil.rmtree(folder)


def _ids() -> list[str]:
    return sorted(filter(_VALID_ID.fullmatch, os.listdir(runs_folder())), reverse=True)


def _is_open(folder: Path) -> bool:
    try:
        with open(folder / LOG_NAME, "rb") as log:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False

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
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

from ..common.folders import state_folder
from ..errors import EdgeAgentError, UsageError
from ..events import Event, from_dict
from .histories import file_state, histories_of, steps_of

FORMAT = 2
LOG_NAME = "log.jsonl"
MAX_RUNS = 1000
MAX_BYTES = 500_000_000
_PRUNE_EVERY_SECONDS = 10
_DRAFT_SECONDS = 3600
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
        """Those of a type that this version does not know are left out."""
        events = []
        for record in self.records:
            with suppress(KeyError, ValueError):
                events.append(from_dict(record["event"]))
        return events

    @property
    def changed(self) -> list[str]:
        """The files that the run left otherwise than it found them."""
        return [path for path, history in histories_of(self.writes_made()).items() if history.differs]

    @property
    def status(self) -> str:
        """answered, unfinished, failed, running, interrupted or undone"""
        last = self.records[-1] if self.records else {}
        if "undone" in last:
            return "undone"
        event = last.get("event", {})
        if event.get("type") == "final":
            is_done = event.get(
                "done", not (event.get("exhausted") or event.get("change_missing"))
            )  # format 1 lacks it
            return "answered" if is_done else "unfinished"
        return "failed" if event.get("type") == "error" else "running" if _is_open(self.folder) else "interrupted"

    def writes_made(self, since: int = 0) -> Iterator[dict[str, Any]]:
        """Of the writes announced from that record on, those that reached their file."""
        for record, following in pairwise([*self.records[since:], None]):
            if not (write := record and record.get("write")):
                continue
            if following is None:  # the run was killed around this write, so the file must tell
                path, before, after = steps_of(write)[-1]
                now = file_state(Path(self.root) / path)
                made = now != before and (now is None) == (after is None)
            else:  # a full disk may have kept out the confirmation
                changes = following.get("event", {}).get("changes", ())
                made = "written" in following or any(change["path"] == write["path"] for change in changes)
            if made:
                yield write


def runs_folder() -> Path:
    return state_folder("runs")


def read_run(folder: Path) -> Run:
    with open(folder / LOG_NAME, "rb") as log:
        head = _head(folder, log)
        records = list(filter(None, map(_record, log)))
    return Run(folder.name, head["task"], head["root"], head["started"], head["options"], records)


def _head(folder: Path, log: BinaryIO) -> dict[str, Any]:
    head = _record(log.readline())
    if isinstance(head.get("format"), int) and head["format"] > FORMAT:
        raise EdgeAgentError(f"Run {folder.name} was logged by a newer edge-agent. Upgrade to open it.")
    if head.get("format") not in range(1, FORMAT + 1) or not head.keys() >= {"task", "root", "started", "options"}:
        raise EdgeAgentError(f"The log of run {folder.name} is damaged. Delete {folder}.")
    return head


def _record(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError:  # a kill can tear a line
        return {}
    return record if isinstance(record, dict) else {}


def list_runs(root: str | os.PathLike[str] | None = None) -> Iterator[Run]:
    """Newest first; with `root`, only the runs in that workspace."""
    runs, wanted = runs_folder(), None if root is None else _real(root)
    for name in _ids():
        with suppress(OSError, EdgeAgentError):
            with open(runs / name / LOG_NAME, "rb") as log:
                ran_in = _head(runs / name, log)["root"]
            if wanted in (None, ran_in):
                yield read_run(runs / name)


def _real(root: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(root))


def find_run(run_id: str | None, root: str | os.PathLike[str] = ".") -> Run:
    """The run with this ID, or whose ID ends so; with no ID, the latest run in `root`."""
    if run_id is None:
        for run in list_runs(root):
            return run
        raise UsageError(f"No run is logged for {_real(root)}. Name its folder with --dir, or give an ID.")
    names = [name for name in _ids() if run_id and name.endswith(run_id)]
    if len(names) != 1:
        raise UsageError(f"{'Several runs have' if names else 'No run has'} the ID {run_id!r}. See `edge-agent runs`.")
    return read_run(runs_folder() / names[0])


@contextmanager
def appending(folder: Path) -> Iterator[BinaryIO]:
    """The log, locked for as long as a run, a resume or an undo is at work on it."""
    if not folder.is_dir():
        raise RunConflict(f"The log of run {folder.name} has been deleted.")
    with open(folder / LOG_NAME, "a+b", buffering=0, opener=open_private) as log:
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
    size = log.seek(0, os.SEEK_END)
    if size and os.pread(log.fileno(), 1, size - 1) != b"\n":  # torn by a kill or a full disk
        line = b"\n" + line
    while line:
        line = line[log.write(line) :]


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def prune() -> None:
    """Deletes the oldest runs beyond the bounds. It looks only now and then, since a server starts many."""
    marker = runs_folder() / ".pruned"
    with suppress(FileNotFoundError):
        if abs(time.time() - marker.stat().st_mtime) < _PRUNE_EVERY_SECONDS:
            return
    marker.touch(0o600)
    for draft in runs_folder().glob(".[0-9]*"):  # of a run that was killed as it began
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _DRAFT_SECONDS:
                shutil.rmtree(draft)
    used = 0
    for count, name in enumerate(_ids(), 1):
        folder = runs_folder() / name
        with suppress(OSError), os.scandir(folder) as files:
            used += sum(file.stat().st_size for file in files)
            if count > 1 and (count >= MAX_RUNS or used > MAX_BYTES) and not _is_open(folder):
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

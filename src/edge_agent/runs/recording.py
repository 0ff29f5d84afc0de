"""Logging a run as it goes, and carrying one on."""

import hashlib
import os
import secrets
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, BinaryIO

from ..agent import ReActAgent
from ..errors import ToolError
from ..events import Change, Error, Event, Observation, Progress, Start, Step, Token, from_dict, to_dict
from ..tools.writing import TEMPORARY_NAME, Write, WriteWatcher, locked, watching
from ..typed_answer import AnswerType
from . import store
from .store import Run, RunConflict


def record(
    agent: ReActAgent, task: str, *, settings: dict[str, Any] | None = None, **options: Any
) -> Generator[Event, None, None]:
    """`agent.stream(task, **options)`, logged so that it can be shown, resumed and undone.

    `settings` is JSON data from which the caller can build the same agent again. It must hold no key.
    """
    with closing(agent.stream(task, **options)) as events:
        start = next(events)
        if not isinstance(start, Start):
            yield start
            return
        output = options.get("output")
        kept = {**options, "output": None if output is None else AnswerType(output).schema, "settings": settings or {}}
        try:
            folder = _create(start, kept)
        except OSError as error:
            yield Error(message=_unwritable(error))
            return
        with store.appending(folder) as log:
            yield from _logged(start, events, folder, log)


def resume(agent: ReActAgent, run: Run) -> Generator[Event, None, None]:
    """Carries a run on with a fresh step budget, in the same log."""
    with store.appending(run.folder) as log:
        run = store.read_run(run.folder)
        if run.status in ("answered", "undone"):
            raise RunConflict(f"Run {run.id} is already {run.status}, so there is nothing to resume. Start a new run.")
        store.end_torn_line(run.folder, log)
        remove_temporaries(run)
        done = [event for event in run.events if isinstance(event, Observation)]
        if unreported := _unreported_write(run):
            store.append(log, {"event": to_dict(unreported)})
            done.append(unreported)
        options = {name: run.options[name] for name in ("output", "context", "history") if run.options.get(name)}
        with closing(agent.stream(run.task, done=done, **options)) as events:
            yield from _logged(next(events), events, run.folder, log)


def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def remove_temporaries(run: Run) -> None:
    """Clears what a kill in the middle of a write left behind."""
    for folder in {(Path(run.root) / record["write"]["path"]).parent for record in run.records if "write" in record}:
        if (folder / TEMPORARY_NAME).exists() and folder.resolve() == folder:
            with locked(folder):
                (folder / TEMPORARY_NAME).unlink(missing_ok=True)


class _Journal(WriteWatcher):
    """Saves a file's bytes before the file is touched. If that fails, so does the write."""

    def __init__(self, folder: Path, log: BinaryIO) -> None:
        self._folder, self._log = folder, log

    def before(self, write: Write) -> None:
        entry = {"path": write.path, "before": digest(write.before), "after": digest(write.after)}
        try:
            if write.before is not None and not (self._folder / str(entry["before"])).exists():
                with open(self._folder / "partial", "wb", opener=store.open_private) as copy:
                    copy.write(write.before)
                    copy.flush()
                    os.fsync(copy.fileno())
                os.replace(copy.name, self._folder / str(entry["before"]))
            store.append(
                self._log, {"write": {**entry, "new_folders": write.new_folders, "change": asdict(write.change)}}
            )
            os.fsync(self._log.fileno())
        except OSError as error:
            raise ToolError(f"the undo record could not be saved ({error.strerror}), so nothing was changed.") from None

    def after(self, write: Write) -> None:
        store.append(self._log, {"written": write.path})


def _create(start: Start, options: dict[str, Any]) -> Path:
    store.prune()
    now = datetime.now(timezone.utc)
    name = f"{now:%Y%m%d-%H%M%S}-{now.microsecond:05x}{secrets.token_hex(2)[:3]}"
    draft = store.runs_folder() / f".{name}"  # unseen until it has its first line
    draft.mkdir(0o700)
    head = {"format": store.FORMAT, "task": start.task, "root": start.root, "started": time.time(), "options": options}
    with store.appending(draft) as log:
        store.append(log, head)
    return draft.rename(store.runs_folder() / name)


def _logged(
    first: Event, events: Generator[Event, None, None], folder: Path, log: BinaryIO
) -> Generator[Event, None, None]:
    journal = _Journal(folder, log)
    event: Event | None = replace(first, run_id=folder.name) if isinstance(first, Start) else first
    while event is not None:
        try:
            if not isinstance(event, Token | Progress):
                store.append(log, {"event": to_dict(event)})
        except OSError as error:
            yield Error(message=_unwritable(error))
            return
        yield event
        with watching(journal):  # only while our own run is at work: the consumer may drive others
            event = next(events, None)


def _unreported_write(run: Run) -> Observation | None:
    """The last step, if it changed a file and the run was killed before it could say so."""
    step = None
    changes: list[Change] = []
    for index, entry in enumerate(run.records):
        event = from_dict(entry["event"]) if "event" in entry else None
        if isinstance(event, Step | Observation):
            step, changes = event, []
        elif "write" in entry and was_made(run, index):
            changes.append(Change(**entry["write"]["change"]))
    if not isinstance(step, Step) or not changes:
        return None
    text = f"Changed {', '.join(change.path for change in changes)}."
    return Observation(n=step.n, text=text, action=step.action, input=step.input, changes=changes, tokens=step.tokens)


def was_made(run: Run, index: int) -> bool:
    """Whether the write announced at this record reached the file."""
    write, following = run.records[index]["write"], run.records[index + 1 : index + 2]
    if following and ("written" in following[0] or "write" in following[0]):
        return "written" in following[0]
    if following and following[0].get("event", {}).get("type") == "observation":
        return write["change"] in following[0]["event"]["changes"]
    path = Path(run.root) / write["path"]  # the run was killed around this write, so the file must tell
    return not following and path.is_file() and digest(path.read_bytes()) != write["before"]


def _unwritable(error: OSError) -> str:
    where = error.filename or "the state folder"
    return f"The run log cannot be written ({error.strerror}: {where}). Free some space, or set XDG_STATE_HOME."

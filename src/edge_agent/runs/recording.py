"""Logging a run as it goes, and carrying one on."""

import os
import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import asdict, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, BinaryIO, cast

from ..agent import ReActAgent
from ..common.keys import redact_data
from ..errors import ToolError, UsageError
from ..events import Change, Error, Event, Look, Observation, Progress, Start, Step, Token, from_dict, to_dict
from ..guidance.user_check import RESTORE
from ..protocols.typed_answer import AnswerType
from ..tools.disk import TEMPORARY_NAME, locked
from ..tools.writing import Write, WriteWatcher, watching
from . import store
from .histories import digest
from .store import Run, RunConflict

_KEPT_OPTIONS = ("material", "mode", "files", "check", "check_seconds", "keep")
_CUT_SHORT = (
    "ERROR: the run was interrupted during this call, which may have had its effect. Check before repeating it."
)


def record(
    agent: ReActAgent, task: str, *, settings: dict[str, Any] | None = None, **options: Any
) -> Generator[Event, None, None]:
    """`agent.stream(task, **options)`, logged so that it can be shown, resumed and undone.

    `settings` is JSON data from which the caller can build the same agent again. Its `api_key` is left out.
    """
    with closing(agent.stream(task, **options)) as events:
        start = next(events)
        if not isinstance(start, Start):
            yield start
            return
        output = options.get("output")
        kept = {
            "output": None if output is None else AnswerType(output).schema,
            "context": options.get("context"),
            "history": list(options.get("history", ())),
            **{name: options[name] for name in _KEPT_OPTIONS if options.get(name)},
            "settings": {name: value for name, value in (settings or {}).items() if name != "api_key"},
        }
        try:
            folder = _create(start, kept)
        except OSError as error:
            yield Error(message=_unwritable(error))
            return
        with store.appending(folder) as log:
            yield from _logged(start, events, _Journal(agent.tools.root, folder, log))


def resume(agent: ReActAgent, run: Run) -> Generator[Event, None, None]:
    """Carries a run on with a fresh step budget, in the same log."""
    if str(agent.tools.root) != run.root:
        raise UsageError(f"Run {run.id} worked in {run.root}, so it cannot go on in {agent.tools.root}.")
    with store.appending(run.folder) as log:
        run = store.read_run(run.folder)
        if run.status in ("answered", "undone"):
            raise RunConflict(f"Run {run.id} is already {run.status}, so there is nothing to resume. Start a new run.")
        remove_temporaries(run)
        done: list[Observation] = []
        for event in run.events:
            if isinstance(event, Observation):
                done.append(event)
            elif isinstance(event, Look) and event.action == RESTORE:
                done.clear()  # that try was taken back
        if unreported := _unreported_step(agent, run):
            try:
                store.append(log, {"event": to_dict(unreported)})
            except OSError as error:
                yield Error(message=_unwritable(error))
                return
            done.append(unreported)
        names = ("output", "context", "history", *_KEPT_OPTIONS)
        options = {name: run.options[name] for name in names if run.options.get(name)}
        with closing(agent.stream(run.task, done=done, **options)) as events:
            yield from _logged(next(events), events, _Journal(agent.tools.root, run.folder, log))


def remove_temporaries(run: Run) -> None:
    """Clears what a kill in the middle of a write left behind."""
    for folder in {(Path(run.root) / record["write"]["path"]).parent for record in run.records if "write" in record}:
        if os.path.lexists(folder / TEMPORARY_NAME) and folder.resolve() == folder:
            with locked(folder):
                (folder / TEMPORARY_NAME).unlink(missing_ok=True)


class _Journal(WriteWatcher):
    """Saves a file's bytes before the file is touched. If that fails, so does the write."""

    def __init__(self, root: Path, folder: Path, log: BinaryIO) -> None:
        self._root, self.folder, self.log = root, folder, log
        self._written: set[str] = set()  # undo needs only a file's first version

    def before(self, write: Write) -> None:
        if not self._is_ours(write):
            return
        before, after = (digest(content, link=write.is_link) for content in (write.before, write.after))
        entry = {name: getattr(write, name) for name in ("path", "new_folders", "moved_from", "traits", "to_come")}
        try:
            if write.before is not None and (write.moved_from or write.path) not in self._written:
                self._save(write.before, self.folder / str(before))
            store.append(
                self.log, {"write": {**entry, "before": before, "after": after, "change": asdict(write.change)}}
            )
            os.fsync(self.log.fileno())
        except OSError as error:
            raise ToolError(f"the undo record could not be saved ({error.strerror}), so nothing was changed.") from None

    def after(self, write: Write) -> None:
        if self._is_ours(write):
            self._written.add(write.path)
            with suppress(OSError):  # the file has changed, so the tool must not report a failure
                store.append(self.log, {"written": write.path})

    def _is_ours(self, write: Write) -> bool:
        """A tool may drive other `Tools`, in another folder."""
        return self._root / write.path == write.real

    def _save(self, content: bytes, copy: Path) -> None:
        partial = self.folder / "partial"
        try:
            with open(partial, "wb", opener=store.open_private) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(copy)
        finally:
            partial.unlink(missing_ok=True)  # on a full disk, the log needs the room


def _create(start: Start, options: dict[str, Any]) -> Path:
    store.prune()
    now = datetime.now(timezone.utc)
    name = f"{now:%Y%m%d-%H%M%S}-{now.microsecond:05x}{os.urandom(2).hex()[:3]}"
    draft = store.runs_folder() / f".{name}"  # unseen until it has its first line
    draft.mkdir(0o700)
    head = {"format": store.FORMAT, "task": start.task, "root": start.root, "started": time.time()}
    with store.appending(draft) as log:
        store.append(log, {**head, "options": redact_data(options)})
    return draft.rename(store.runs_folder() / name)


def _logged(first: Event, events: Generator[Event, None, None], journal: _Journal) -> Generator[Event, None, None]:
    event: Event | None = replace(first, run_id=journal.folder.name) if isinstance(first, Start) else first
    while event is not None:
        try:
            if not isinstance(event, Token | Progress):
                store.append(journal.log, {"event": redact_data(to_dict(event))})
        except OSError as error:
            yield Error(message=_unwritable(error))
            return
        yield event
        with watching(journal):  # only while our own run is at work: the consumer may drive others
            event = next(events, None)


def _unreported_step(agent: ReActAgent, run: Run) -> Observation | None:
    """The last step, if it changed something, or may have, and the run was killed before it could say so."""
    logged = [index for index, record in enumerate(run.records) if "event" in record]
    if not logged or run.records[logged[-1]]["event"]["type"] != Step.type:
        return None
    step = cast(Step, from_dict(run.records[logged[-1]]["event"]))
    writes = list(run.writes_made(since=logged[-1]))
    changes = [Change(**write["change"]) for write in writes]
    facts: dict[str, Any] = {"n": step.n, "action": step.action, "input": step.input, "tokens": step.tokens}
    if any(spec.name == step.action and not (spec.read_only or spec.changes_only_files) for spec in agent.tools.specs):
        return Observation(text=_CUT_SHORT, error=True, changes=changes, **facts)
    if not writes:
        return None
    names = ", ".join(change.path for change in changes)
    if writes[-1].get("to_come"):
        text = f"ERROR: the run was interrupted when this call had changed only {names}. Repeat it to change the rest."
        return Observation(text=text, error=True, changes=changes, **facts)
    last = changes[-1]
    verb = "Deleted" if last.deleted else f"Moved {last.moved_from} to" if last.moved_from else "Changed"
    return Observation(text=f"{verb} {names}.", changes=changes, **facts)


def _unwritable(error: OSError) -> str:
    where = error.filename or "the state folder"
    return f"The run log cannot be written ({error.strerror}: {where}). Free some space, or set XDG_STATE_HOME."

"""Putting a run's files back as they were."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ..tools.writing import locked, swap_in
from . import store
from .recording import remove_temporaries
from .store import Run, RunConflict, digest, file_state


def undo(run: Run) -> list[str]:
    """Restores the files that the run changed and removes those that it created: all of them, or none."""
    with store.appending(run.folder) as log:
        run = store.read_run(run.folder)
        if run.status == "undone":
            raise RunConflict(f"Run {run.id} is already undone.")
        root = Path(run.root)
        states = _first_and_last_states(run)
        # A file that is back as it was needs nothing, so an undo that was interrupted can be run again.
        due = {
            path: _saved(run, path, first) for path, (first, _) in states.items() if file_state(root / path) != first
        }
        if closed := [path for path in due if not os.access((root / path).parent, os.W_OK)]:
            raise RunConflict(f"Nothing was undone: the folder of {closed[0]} is read-only. Make it writable.")
        try:
            remove_temporaries(run)
            for path, content in due.items():
                _restore(root / path, content, expected=states[path][1])
            _remove_new_folders(run)
            if states:
                store.append(log, {"undone": time.time()})
        except OSError as error:
            raise RunConflict(
                f"The undo stopped part of the way ({error.strerror}). Mend that and undo again."
            ) from None
        return list(states)


def _first_and_last_states(run: Run) -> dict[str, tuple[str | None, str]]:
    """Of each file that the run changed. Refuses if anyone else has changed one."""
    states: dict[str, tuple[str | None, str]] = {}
    mixed = set()
    for write in run.writes_made():
        first, last = states.get(write["path"], (write["before"], write["before"]))
        if last != write["before"]:
            mixed.add(write["path"])  # changed between two of the run's own writes
        states[write["path"]] = (first, write["after"])
    foreign = [
        path
        for path, (first, last) in states.items()
        if file_state(Path(run.root) / path) not in ((first,) if path in mixed else (first, last))
    ]
    if foreign:
        names = ", ".join(foreign)
        raise RunConflict(f"Nothing was undone: {names} changed since the run. Undo those later changes first.")
    return states


def _saved(run: Run, path: str, name: str | None) -> bytes | None:
    if name is None:
        return None
    with suppress(OSError):
        if digest(content := (run.folder / name).read_bytes()) == name:
            return content
    raise RunConflict(f"Nothing was undone: the saved copy of {path} is missing or damaged.")


def _restore(path: Path, content: bytes | None, expected: str) -> None:
    with locked(path.parent):
        if file_state(path) != expected:
            raise RunConflict(f"The undo stopped part of the way: {path.name} was changed just now.")
        if content is not None:
            swap_in(path, content)
        else:
            path.unlink()


def _remove_new_folders(run: Run) -> None:
    for record in reversed(run.records):
        for folder in (Path(run.root) / name for name in record.get("write", {}).get("new_folders", ())):
            with suppress(OSError):  # it holds something else by now
                if os.path.realpath(folder) == str(folder):
                    folder.rmdir()

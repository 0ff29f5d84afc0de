"""Putting a run's files back as they were."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ..tools.disk import locked, remove_empty_folders, swap_in
from . import store
from .histories import History, digest, file_state, histories_of
from .recording import remove_temporaries
from .store import Run, RunConflict


def undo(run: Run) -> list[str]:
    """Restores the files that the run changed and removes those that it created: all of them, or none."""
    with store.appending(run.folder) as log:
        run = store.read_run(run.folder)
        if run.status == "undone":
            raise RunConflict(f"Run {run.id} is already undone.")
        root, histories = Path(run.root), histories_of(run.writes_made())
        if histories and not root.is_dir():
            raise RunConflict(f"Nothing was undone: the folder {root} is gone. If it was moved, move it back first.")
        new_folders = [
            name for entry in reversed(run.records) for name in entry.get("write", {}).get("new_folders", ())
        ]
        due = {path: _saved(run, path, histories[path].first) for path in _due(root, histories, new_folders)}
        for path in due:
            if not os.access(next(filter(os.path.exists, (root / path).parents)), os.W_OK):
                raise RunConflict(f"Nothing was undone: the folder of {path} is read-only. Make it writable.")
        try:
            remove_temporaries(run)
            # Removals come first, since a deleted file's name may have gone to a new folder.
            for path in (path for path, content in due.items() if content is None):
                _restore(root / path, None, histories[path])
            remove_empty_folders(root / name for name in new_folders)
            for path in (path for path, content in due.items() if content is not None):
                _restore(root / path, due[path], histories[path])
            if histories:
                store.append(log, {"undone": time.time()})
        except OSError as error:
            raise RunConflict(
                f"The undo stopped part of the way ({error.strerror}). Mend that and undo again."
            ) from None
        return [path for path, history in histories.items() if history.differs]


def _due(root: Path, histories: dict[str, History], new_folders: list[str]) -> list[str]:
    """The paths to put back. One that is back needs nothing, so an undo that was interrupted can be run again."""
    due, foreign = [], []
    for path, history in histories.items():
        if not history.differs and not history.mixed:
            continue
        now = None if path in new_folders and (root / path).is_dir() else file_state(root / path)
        if now not in ((history.first,) if history.mixed else (history.first, history.last)):
            foreign.append(path)
        elif now != history.first or (now is not None and now == history.last and history.traits):
            due.append(path)
    if foreign:
        names = ", ".join(foreign)
        raise RunConflict(f"Nothing was undone: {names} changed since the run. Undo those later changes first.")
    return due


def _saved(run: Run, path: str, name: str | None) -> bytes | None:
    if name is None:
        return None
    with suppress(OSError):
        if digest(content := (run.folder / name).read_bytes(), link=name.endswith(".link")) == name:
            return content
    raise RunConflict(f"Nothing was undone: the saved copy of {path} is missing or damaged.")


def _restore(path: Path, content: bytes | None, history: History) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.parent):
        if file_state(path) != history.last:
            raise RunConflict(f"The undo stopped part of the way: {path.name} was changed just now.")
        swap_in(path, content, history.traits)

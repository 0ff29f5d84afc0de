"""Putting a run's files back as they were."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ..tools.writing import locked, swap_in
from . import store
from .recording import digest, remove_temporaries, was_made
from .store import Run, RunConflict


def undo(run: Run) -> list[str]:
    """Restores the files that the run changed and removes those that it created: all of them, or none."""
    with store.appending(run.folder) as log:
        run = store.read_run(run.folder)
        if run.status == "undone":
            raise RunConflict(f"Run {run.id} is already undone.")
        root = Path(run.root)
        announced = [(index, record["write"]) for index, record in enumerate(run.records) if "write" in record]
        originals: dict[str, str | None] = {}
        latest: dict[str, str] = {}
        changed_since = []
        for write in (write for index, write in announced if was_made(run, index)):
            originals.setdefault(write["path"], write["before"])
            if latest.get(write["path"], write["before"]) != write["before"]:
                changed_since.append(write["path"])  # between two of the run's own writes
            latest[write["path"]] = write["after"]
        # A file that is back as it was needs nothing, so an undo that was interrupted can be run again.
        changed_since += [path for path in latest if _state(root / path) not in (latest[path], originals[path])]
        if changed_since:
            names = ", ".join(dict.fromkeys(changed_since))
            raise RunConflict(f"Nothing was undone: {names} changed since the run. Undo those later changes first.")
        contents = {path: (run.folder / name).read_bytes() if name else None for path, name in originals.items()}
        remove_temporaries(run)
        for path, content in contents.items():
            if _state(root / path) != originals[path]:
                _restore(root / path, content)
        for _, write in reversed(announced):
            for folder in write["new_folders"]:
                with suppress(OSError):  # it holds something else by now
                    (root / folder).rmdir()
        if originals:
            store.end_torn_line(run.folder, log)
            store.append(log, {"undone": time.time()})
        return list(originals)


def _state(path: Path) -> str | None:
    if path.resolve() != path or (os.path.lexists(path) and not path.is_file()):
        return "no longer a plain file"
    return digest(path.read_bytes()) if path.exists() else None


def _restore(path: Path, content: bytes | None) -> None:
    with locked(path.parent):
        if content is not None:
            swap_in(path, content)
        else:
            path.unlink()

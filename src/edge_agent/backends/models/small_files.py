"""Models that are used as they are downloaded, and that we can do without, such as the sentence encoder."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from ...common.folders import cache_folder
from ...errors import EdgeAgentError
from .progress import Notify

_SECONDS_BETWEEN_TRIES = 24 * 3600  # so that no run on a machine without a network waits for it twice


def folder_with(repo: str, files: Sequence[str], notify: Notify) -> Path | None:
    """The folder that holds the files, each under its last name. None if they cannot be had just now."""
    with suppress(OSError):
        folder = cache_folder("encoders") / quote(repo.lower(), safe="")
        failed = folder / "failed"
        if all((folder / PurePosixPath(name).name).exists() for name in files):
            return folder
        if failed.exists() and time.time() - failed.stat().st_mtime < _SECONDS_BETWEEN_TRIES:
            return None
        from filelock import FileLock

        from .hub import download

        folder.mkdir(exist_ok=True)
        try:
            with FileLock(f"{folder}.lock"):
                download(repo, list(files), folder, notify)
            return folder
        except EdgeAgentError:
            notify(f"{repo} could not be fetched, so passages are ranked by their words alone.")
            failed.touch()
    return None

"""The one path by which a tool changes a file: checks, consent, the undo record, then an atomic swap."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..common.keys import redact
from ..errors import ToolError
from ..events import Change
from .diffing import unified_diff
from .limits import MAX_EDIT_BYTES
from .workspace import TEMPORARY_NAME, Workspace


@dataclass(frozen=True)
class Write:
    path: str  # from the root
    real: Path
    before: bytes | None  # None: a new file
    after: bytes
    new_folders: tuple[str, ...] = ()  # that the file needs, innermost first

    @cached_property
    def change(self) -> Change:
        return Change(self.path, redact(unified_diff(self.path, self.before, self.after)), created=self.before is None)


class WriteWatcher:
    """Sees the writes made while it is `watching`. `check` and `before` stop one by raising `ToolError`."""

    def check(self, write: Write) -> None:
        """Comes before the user is asked."""

    def before(self, write: Write) -> None:
        """Comes after consent. The write may still fail, or be started again."""

    def after(self, write: Write) -> None:
        """The file has changed."""


_watchers: ContextVar[tuple[WriteWatcher, ...]] = ContextVar("write_watchers", default=())


@contextmanager
def watching(watcher: WriteWatcher) -> Iterator[None]:
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def rewrite(
    workspace: Workspace, path: str, transform: Callable[[str], str], consent: Callable[[Write], None]
) -> Write:
    """Applies `transform` to the file's text (empty for a new file). Bytes that are not UTF-8 pass through it."""
    real, watchers = workspace.writable(path), _watchers.get()
    while True:
        before = _current(workspace, path, real)
        after = transform((before or b"").decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if len(after) > MAX_EDIT_BYTES:
            raise ToolError(f"the result would be over the limit of {MAX_EDIT_BYTES // 1_000_000} MB.")
        new_folders = tuple(workspace.relative(folder) for folder in real.parents if not os.path.lexists(folder))
        write = Write(workspace.relative(real), real, before, after, new_folders)
        if after == before:
            return write
        _check_folder(workspace, real.parents[len(new_folders)])
        for watcher in watchers:
            watcher.check(write)
        consent(write)
        if workspace.writable(path) != real:
            raise ToolError(f"{path!r} was moved meanwhile. Nothing was written.")
        for watcher in watchers:
            watcher.before(write)
        real.parent.mkdir(parents=True, exist_ok=True)
        with locked(real.parent):
            if _current(workspace, path, real) != before:
                continue  # someone else was quicker: start again from their version
            try:
                swap_in(real, after)
            except OSError as error:
                raise ToolError(f"{write.path} could not be written ({error.strerror}) and is unchanged.") from None
        for watcher in watchers:
            watcher.after(write)
        return write


def _check_folder(workspace: Workspace, folder: Path) -> None:
    if not folder.is_dir():
        raise ToolError(f"{workspace.relative(folder)!r} is a file, not a folder.")
    if not os.access(folder, os.W_OK):
        raise ToolError(f"the folder {workspace.relative(folder)!r} is read-only. Only the user can make it writable.")


def _current(workspace: Workspace, path: str, real: Path) -> bytes | None:
    if not os.path.exists(real):
        return None
    with workspace.open_text(path) as file:
        status = os.fstat(file.fileno())
        if status.st_size > MAX_EDIT_BYTES:
            raise ToolError(f"{path!r} is too large to change: the limit is {MAX_EDIT_BYTES // 1_000_000} MB.")
        if not status.st_mode & 0o222 or not os.access(real, os.W_OK):
            raise ToolError(f"{path!r} is read-only. Only the user can make it writable.")
        return file.read()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Shuts out other runs, in any process. Locking the folder itself leaves no lock file in the workspace."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def swap_in(real: Path, data: bytes) -> None:
    """Replaces the file whole or not at all, keeping its mode and, where allowed, its owner."""
    temporary = real.with_name(TEMPORARY_NAME)
    temporary.unlink(missing_ok=True)  # left by a killed run
    old = real.stat() if real.exists() else None
    try:
        with open(temporary, "xb") as file:
            if old:
                with suppress(OSError):  # only root may give a file away
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, real)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise

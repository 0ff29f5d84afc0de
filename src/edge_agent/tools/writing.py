"""The one path by which a tool changes a file: checks, consent, the undo record, then an atomic swap."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..common.keys import redact
from ..errors import ToolError
from ..events import Change
from .diffing import unified_diff
from .disk import Traits, content_of, locked, remove_empty_folders, swap_in
from .documents import is_document
from .integrity import check_encoding
from .limits import MAX_EDIT_BYTES
from .notebooks import check_stays_valid, is_notebook
from .workspace import Workspace

_TRIES = 100


@dataclass(frozen=True)
class Write:
    path: str  # from the root
    real: Path
    before: bytes | None  # None: a new file
    after: bytes | None  # None: deleted
    new_folders: tuple[str, ...] = ()  # that the file needs, innermost first
    moved_from: str | None = None  # where the file had been; `before` and `after` are then the same
    traits: Traits | None = None  # of a file that is deleted, moved or brought back
    to_come: int = 0  # how many more writes belong with this one
    undoes: "Write | None" = field(default=None, repr=False)

    @property
    def root(self) -> Path:
        return self.real.parents[self.path.count("/")]

    @property
    def is_link(self) -> bool:
        return self.traits is not None and stat.S_ISLNK(self.traits.mode)

    @cached_property
    def change(self) -> Change:
        if self.moved_from:
            diff = redact(f"--- a/{self.moved_from}\n+++ b/{self.path}\n[Moved, with the same content.]")
        else:
            diff = unified_diff(self.path, self.before, self.after) + "\n[A link, not its target.]" * self.is_link
        return Change(self.path, diff, self.before is None, self.after is None, self.moved_from)


class WriteWatcher:
    """Sees the writes made while it is `watching`. `check` and `before` stop one by raising `ToolError`."""

    def check(self, write: Write) -> None:
        """Comes before the user is asked. A write that undoes another is not checked."""

    def before(self, write: Write) -> None:
        """Comes after consent. The write may still fail, or be started again."""

    def after(self, write: Write) -> None:
        """The file has changed."""


class Made(WriteWatcher):
    """Keeps the writes that were made and not taken back."""

    def __init__(self) -> None:
        self.writes: list[Write] = []

    def after(self, write: Write) -> None:
        kept = [made for made in self.writes if made is not write.undoes]
        self.writes = kept if len(kept) < len(self.writes) else [*kept, write]


_watchers: ContextVar[tuple[WriteWatcher, ...]] = ContextVar("write_watchers", default=())


@contextmanager
def watching(watcher: WriteWatcher) -> Iterator[None]:
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def rewritten(workspace: Workspace, path: str, transform: Callable[[str], str]) -> Write:
    """The write that applies `transform` to the file's text. Bytes that are not UTF-8 pass through it."""
    real, before = workspace.writable(path), None
    if is_document(real.name) and not is_notebook(real.name):
        raise ToolError(f"{path!r} is a document, which can be read but not written. Write a text file instead.")
    if os.path.exists(real):
        with workspace.open_text(path) as file:
            check_file(path, real)
            before = file.read()
    text = (before or b"").decode(errors="surrogateescape")
    if (changed := transform(text)) != text or before is None:
        check_encoding(text, changed)
        if is_notebook(real.name):
            check_stays_valid(text, changed)
    after = changed.encode(errors="surrogateescape")
    if len(after) > MAX_EDIT_BYTES:
        raise ToolError(f"the result would be over the limit of {MAX_EDIT_BYTES // 1_000_000} MB.")
    return Write(workspace.relative(real), real, before, after, missing_folders(workspace, real))


def check_file(path: str, real: Path) -> None:
    status = real.stat()
    if status.st_size > MAX_EDIT_BYTES:
        raise ToolError(f"{path!r} is too large to change: the limit is {MAX_EDIT_BYTES // 1_000_000} MB.")
    if not status.st_mode & 0o222 or not os.access(real, os.W_OK):
        raise ToolError(f"{path!r} is read-only. Only the user can make it writable.")


def missing_folders(workspace: Workspace, real: Path) -> tuple[str, ...]:
    """Those that a file there needs, innermost first. Refuses if it cannot be put there."""
    missing = tuple(workspace.relative(folder) for folder in real.parents if not os.path.lexists(folder))
    folder = real.parents[len(missing)]
    if not folder.is_dir():
        raise ToolError(f"{workspace.relative(folder)!r} is a file, not a folder.")
    if not os.access(folder, os.W_OK):
        raise ToolError(f"the folder {workspace.relative(folder)!r} is read-only. Only the user can make it writable.")
    return missing


def carry_out(plan: Callable[[], list[Write]], consent: Callable[[str], None]) -> list[Write]:
    """Makes the planned writes, all or none, once `consent` has seen their diff and not raised."""
    for _ in range(_TRIES):  # when someone else was quicker, start again from their version
        planned = plan()
        due = [write for write in planned if write.before != write.after or write.moved_from]
        due = [replace(write, to_come=len(due) - count) for count, write in enumerate(due, 1)]
        for write in due:
            for watcher in _watchers.get():
                watcher.check(write)
        if due:
            consent("\n".join(write.change.diff for write in due))
        if _make_all(due):
            return planned
    raise ToolError("something else keeps changing that file, so nothing was written.")


def _make_all(writes: list[Write]) -> bool:
    for count, write in enumerate(writes):
        failure = None
        try:
            if _make(write):
                continue
        except (ToolError, KeyboardInterrupt) as error:
            failure = error
        left = _take_back(writes[:count])
        if left and not isinstance(failure, KeyboardInterrupt):
            raise ToolError(f"the change stopped at {write.path}, and {', '.join(left)} could not be put back.")
        if failure:
            raise failure
        return False
    return True


def restore(workspace: Workspace, writes: Sequence[Write]) -> list[str]:
    """Takes back writes, given in the order in which they were made, without asking. The watchers see it happen.

    Returns the paths that stay changed, because somebody else has changed them since or they cannot be written.
    """
    return _take_back([write for write in writes if write.root == workspace.root])


def _take_back(writes: Sequence[Write]) -> list[str]:
    left: dict[str, None] = {}
    for write in reversed(writes):
        path, moved_from = (write.moved_from, write.path) if write.moved_from else (write.path, None)
        inverse = Write(path, write.root / path, write.after, write.before, (), moved_from, write.traits, undoes=write)
        with suppress(ToolError):
            if write.path not in left and _make(inverse):
                remove_empty_folders(write.root / folder for folder in write.new_folders)
                continue
        left |= {write.path: None, path: None}
    return list(left)


def _make(write: Write) -> bool:
    """Makes one write, unless the files are no longer as it expects them."""
    source = write.root / (write.moved_from or write.path)
    if not _is_current(write, source):
        return False
    for watcher in _watchers.get():
        watcher.before(write)
    try:
        write.real.parent.mkdir(parents=True, exist_ok=True)
        with locked(source.parent, write.real.parent):
            if not _is_current(write, source):
                return False
            if write.moved_from:
                source.rename(write.real)
            else:
                swap_in(write.real, write.after, write.traits)
    except OSError as error:
        remove_empty_folders(write.root / folder for folder in write.new_folders)
        raise ToolError(f"{write.path} could not be written ({error.strerror}) and is unchanged.") from None
    for watcher in _watchers.get():
        watcher.after(write)
    return True


def _is_current(write: Write, source: Path) -> bool:
    with suppress(OSError):
        same = content_of(source) == write.before and (write.before is None or source.is_symlink() == write.is_link)
        return same and (not write.moved_from or content_of(write.real) is None)
    return False

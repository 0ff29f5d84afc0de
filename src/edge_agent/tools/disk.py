"""Changing a folder's entries whole or not at all. A symbolic link's content is the path that it holds."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .limits import MAX_EDIT_BYTES

TEMPORARY_NAME = ".edge-agent.tmp"  # one per folder, used under the folder's lock


class Traits(NamedTuple):
    """What a file has beside its content. `mode` includes its type."""

    mode: int
    owner: int
    group: int

    @classmethod
    def of(cls, path: Path) -> "Traits":
        status = path.lstat()
        return cls(status.st_mode, status.st_uid, status.st_gid)


def content_of(path: Path) -> bytes | None:
    """None if nothing is there. Raises `OSError` for what no write could have left, or a path through a link."""
    if os.path.realpath(path.parent) == str(path.parent):
        if not os.path.lexists(path):
            return None
        if path.is_symlink():
            return os.fsencode(os.readlink(path))
        if path.is_file() and path.stat().st_size <= MAX_EDIT_BYTES:
            return path.read_bytes()
    raise OSError(errno.EINVAL, "Something else has taken the file's place", str(path))


@contextmanager
def locked(*folders: Path) -> Iterator[None]:
    """Shuts out other runs, in any process. Locking the folders themselves leaves no lock file in the workspace."""
    with ExitStack() as stack:
        descriptors = {}
        for folder in folders:
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            descriptors[(status := os.fstat(descriptor)).st_dev, status.st_ino] = descriptor
        for _, descriptor in sorted(descriptors.items()):  # in one order, so that two runs cannot wait for each other
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def swap_in(real: Path, data: bytes | None, traits: Traits | None = None) -> None:
    """Replaces or removes the file. Without `traits` it keeps its own: the mode and, where allowed, owner and group."""
    if data is None:
        real.unlink()
        return
    temporary = real.with_name(TEMPORARY_NAME)
    temporary.unlink(missing_ok=True)  # left by a killed run
    traits = traits or (Traits.of(real) if real.exists() else None)
    try:
        if traits and stat.S_ISLNK(traits.mode):
            os.symlink(data, temporary)
        else:
            _create(temporary, data, traits)
        os.replace(temporary, real)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def _create(path: Path, data: bytes, traits: Traits | None) -> None:
    with open(path, "xb") as file:
        if traits:
            for owner, group in ((-1, traits.group), (traits.owner, -1)):  # any member may set the one, root the other
                with suppress(OSError):
                    os.fchown(file.fileno(), owner, group)
            os.fchmod(file.fileno(), stat.S_IMODE(traits.mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def remove_empty_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # it holds something else by now
            if os.path.realpath(folder) == str(folder):
                folder.rmdir()

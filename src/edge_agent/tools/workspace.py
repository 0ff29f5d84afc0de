"""The folder that the tools are confined to."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ..common.suggest import nearest
from ..errors import ToolError, UsageError
from .disk import TEMPORARY_NAME
from .protection import Protection
from .secrets import HEAD_BYTES, has_secret_name, is_private_key
from .walking import walk

_PATHS_TO_SUGGEST_FROM = 5000


class Workspace:
    def __init__(self, root: str | os.PathLike[str], *, allow_secrets: bool = False) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        self.allow_secrets = allow_secrets
        self._protections: tuple[Protection, ...] = ()
        if not os.path.isdir(self.root):
            raise UsageError(f"The workspace {os.fspath(root)!r} is not a folder. Name one that exists.")

    def protecting(self, globs: Iterable[str]) -> "Workspace":
        """A twin in which these files cannot be changed either."""
        twin, globs = copy(self), [globs] if isinstance(globs, str) else list(globs)
        twin._protections += (Protection(self.root, globs),) if globs else ()
        return twin

    def resolve(self, path: str | os.PathLike[str]) -> Path:
        """The real path, after symlinks, if it lies in the root and is no file of secrets."""
        path = os.fspath(path)
        if "\0" in path or len(path) > 4096:
            raise ToolError("that is not a valid path.")
        stored = self._as_stored(path)
        real = Path(os.path.realpath(self.root / stored))
        if not real.is_relative_to(self.root) or (re.match(r"[A-Za-z]:/", stored) and not os.path.exists(real)):
            raise ToolError(f"{path!r} is outside the workspace. Use a path inside it.")
        if os.path.islink(real) or any(map(os.path.islink, real.parents)):  # realpath gives up at a loop
            raise ToolError(f"{path!r} is a loop of symbolic links.")
        if os.path.isfile(real) and (self._hides(real) or self._hides(os.path.normpath(self.root / stored))):
            raise _secret(path)
        return real

    def relative(self, real: Path) -> str:
        return real.relative_to(self.root).as_posix()

    def existing(self, path: str) -> Path:
        real = self.resolve(path)
        if not os.path.exists(real):
            raise ToolError(f"{path!r} does not exist.{self._suggestion(path)}")
        return real

    def writable(self, path: str, *, follow_link: bool = True) -> Path:
        """The real path of a file that may be changed, or of a link itself."""
        stored = self._as_stored(path)
        if not follow_link and os.path.islink(self.root / stored):
            folder, name = os.path.split(stored)
            real = self.resolve(folder) / name
            if self._hides(real):
                raise _secret(path)
        else:
            real = self.resolve(path)
        parts = (*real.relative_to(self.root).parts, *Path(os.path.normpath(stored)).parts)
        if ".git" in map(str.lower, parts) or real.is_relative_to(os.path.realpath(self.root / ".git")):
            raise ToolError(f"{path!r} is inside .git, which is not writable.")
        if stored.endswith("/") or (os.path.isdir(real) and not os.path.islink(real)):
            raise ToolError(f"{path!r} is a folder. Name a file.")
        if real.name == TEMPORARY_NAME:
            raise ToolError(f"the name {TEMPORARY_NAME} is reserved. Choose another.")
        for protection in self._protections:
            if glob := protection.covering(real) or protection.covering(Path(os.path.normpath(self.root / stored))):
                raise ToolError(f"{path!r} is protected by the user ({glob}) and cannot be changed. Leave it as it is.")
        return real

    def open_text(self, path: str) -> BinaryIO:
        """A regular text file, opened for reading its bytes."""
        real = self.existing(path)
        mode = real.stat().st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(f"{path!r} is a folder. List it with search_files.")
        if not stat.S_ISREG(mode):
            raise ToolError(f"{path!r} is a pipe, socket or device, not a regular file.")
        file = open(real, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
        head = file.read(HEAD_BYTES)
        file.seek(0)
        if self.is_readable_text(head):
            return file
        file.close()
        if b"\0" in head:
            raise ToolError(f"{path!r} is a binary or UTF-16 file. Only UTF-8 and other 8-bit text can be used.")
        raise _secret(path)

    def is_readable_text(self, head: bytes) -> bool:
        return b"\0" not in head and (self.allow_secrets or not is_private_key(head))

    def files(self, folder: Path | None = None) -> Iterator[str]:
        """Relative paths of the regular files that a search may see, a folder's own before its subfolders'."""
        return (path for path, _, is_link in walk(self.root, folder or self.root) if self.may_list(path, is_link))

    def may_list(self, path: str, is_link: bool) -> bool:
        return not self._hides(f"{self.root}/{path}") and (not is_link or self._is_confined_file(path))

    def _hides(self, absolute: str | Path) -> bool:
        """The folders count too, even those above the root: `config` is a secret in `.kube`."""
        return not self.allow_secrets and has_secret_name(str(absolute))

    def _is_confined_file(self, path: str) -> bool:
        try:
            return os.path.isfile(self.resolve(path))
        except ToolError:
            return False

    def _as_stored(self, path: str) -> str:
        """Unless a file has that very name: without quotes or Windows slashes, and with accents as they are stored."""
        if os.path.lexists(self.root / path):
            return path
        path = re.sub(r"""^(["'`])(.*)\1$""", r"\2", path.strip()).replace("\\", "/")
        if path.startswith("~/") and not os.path.lexists(self.root / "~"):
            path = os.path.expanduser(path)
        if path.isascii():
            return path
        stored = ""
        for part in re.findall("/?[^/]*", path):  # macOS stores accents decomposed, while a model composes them
            spellings = (part, unicodedata.normalize("NFD", part), unicodedata.normalize("NFC", part))
            stored += next((s for s in spellings if os.path.lexists(self.root / (stored + s))), part)
        return stored

    def _suggestion(self, path: str) -> str:
        files = list(islice(self.files(), _PATHS_TO_SUGGEST_FROM))
        candidates = [*files, *filter(None, dict.fromkeys(map(os.path.dirname, files)))]
        name = nearest(os.path.basename(path.rstrip("/")), map(os.path.basename, candidates))
        named = [candidate for candidate in candidates if os.path.basename(candidate) == name]
        return f" Did you mean {nearest(path, named) or named[0]!r}?" if named else " List files with search_files."


def _secret(path: str) -> ToolError:
    return ToolError(f"{path!r} holds secrets and is off limits. Only the user can allow it, with --allow-secrets.")

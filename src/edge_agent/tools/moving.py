"""`move_file` and `delete_file`. A link is moved or deleted itself, never the file that it leads to."""

import os
import stat
from pathlib import Path

from ..errors import ToolError
from .disk import Traits, content_of
from .secrets import HEAD_BYTES, is_private_key
from .workspace import Workspace
from .writing import Write, check_file, missing_folders


def deleted(workspace: Workspace, path: str) -> Write:
    real, content = _source(workspace, path)
    return Write(workspace.relative(real), real, content, None, traits=Traits.of(real))


def moved(workspace: Workspace, path: str, to: str) -> Write:
    source, content = _source(workspace, path)
    if to.endswith(("/", "\\")) or workspace.resolve(to).is_dir():
        to = str(Path(workspace.relative(workspace.resolve(to)), source.name))
    real = workspace.writable(to, follow_link=False)
    if os.path.lexists(real):
        raise ToolError(f"{to!r} already exists, and a move never replaces a file. Choose another name.")
    if source.is_symlink() and os.path.realpath(real.parent / os.readlink(source)) != os.path.realpath(source):
        raise ToolError(f"{path!r} is a relative link, which would lead elsewhere from that folder.")
    folders, origin = missing_folders(workspace, real), workspace.relative(source)
    return Write(workspace.relative(real), real, content, content, folders, origin, Traits.of(source))


def _source(workspace: Workspace, path: str) -> tuple[Path, bytes]:
    real = workspace.writable(path, follow_link=False)
    if not real.is_symlink():
        if not stat.S_ISREG(workspace.existing(path).stat().st_mode):
            raise ToolError(f"{path!r} is a pipe, socket or device, not a regular file.")
        check_file(path, real)
    missing_folders(workspace, real)
    content = content_of(real) or b""
    if not workspace.allow_secrets and is_private_key(content[:HEAD_BYTES]):
        raise ToolError(f"{path!r} holds secrets and is off limits. Only the user can allow it, with --allow-secrets.")
    return real, content

"""The bubblewrap sandbox: no network, no home folder, no secrets, and only the workspace to write in."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from ..errors import ToolError
from ..folders import config_file, state_folder
from ..tools.limits import MAX_TREE_FILES
from ..tools.secrets import HEAD_BYTES, has_secret_name, is_private_key
from ..tools.workspace import Workspace

MAX_HIDDEN = 2000  # bubblewrap takes 9,000 arguments
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime")
# Root keeps its capabilities unless they are dropped, and could then lift a mount.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--proc", "/proc")


@cache
def sandbox_problem() -> str | None:
    """Why there is no sandbox, and the fix."""
    if sys.platform == "linux" and (program := shutil.which("bwrap")):
        trial = [program, *_ISOLATION, *_read_only(_SYSTEM), *_read_only(_interpreter()), sys.executable, "-Ic", ""]
        result = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", env={})
        if result.returncode == 0:
            return None
        return f"bubblewrap cannot start here ({result.stderr.strip()[:200]}). Allow it to make user namespaces."
    return "bubblewrap is not installed. On Debian or Ubuntu: sudo apt install bubblewrap. macOS has none."


def sandboxed(workspace: Workspace, scratch: str) -> list[str]:
    """The start of a command line. `scratch` is a folder to serve as /tmp."""
    root = workspace.root
    private = [path.resolve() for path in (Path.home(), config_file().parent, state_folder("runs").parent)]
    if root in private or root == root.parent:
        raise ToolError(f"run_python cannot work in {root}, which is private. The user must choose a project's folder.")
    covered = [path for path in private if path.is_relative_to(root) and path.is_dir()]
    return [
        str(shutil.which("bwrap")),
        *_ISOLATION,
        *_read_only(_SYSTEM),
        *("--dev", "/dev", "--bind", scratch, "/tmp", "--bind", scratch, "/dev/shm"),
        *("--bind", str(root), str(root)),
        *_read_only(_interpreter()),
        *_guards(workspace, covered),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(root), "--"),
    ]


def _interpreter() -> list[str]:
    """Only Python's own folders, since its prefix may be the home folder, or hold other things."""
    links = [Path(sys.executable)]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent / links[-1].readlink())))
    prefixes = dict.fromkeys([Path(sys.prefix), Path(sys.base_prefix), *(link.parent.parent for link in links)])
    return [str(prefix / part) for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]


def _read_only(paths: Iterable[str]) -> list[str]:
    return [argument for path in paths for argument in ("--ro-bind-try", path, path)]


def _guards(workspace: Workspace, covered: list[Path]) -> list[str]:
    """Mounts over all that the code must not change or see, git-ignored files included."""
    guards = list(islice(_find_guards(workspace, covered), MAX_HIDDEN + 1))
    if len(guards) > MAX_HIDDEN:
        raise ToolError(f"the workspace holds over {MAX_HIDDEN:,} files of secrets, too many to hide.")
    return [argument for guard in guards for argument in guard]


def _find_guards(workspace: Workspace, covered: list[Path]) -> Iterator[tuple[str, ...]]:
    pending, count, hidden = [str(workspace.root)], 0, set(map(str, covered))
    while pending:
        folder = pending.pop()
        # What we cannot look into is hidden too, or the code could open it up with chmod.
        if folder in hidden or not os.access(folder, os.R_OK | os.X_OK):
            yield "--tmpfs", folder, "--remount-ro", folder
            continue
        with os.scandir(folder) as entries:
            for entry in entries:
                if (count := count + 1) > MAX_TREE_FILES:
                    raise ToolError(
                        f"the workspace holds over {MAX_TREE_FILES:,} files, too many to check for secrets."
                    )
                if entry.is_symlink():
                    target = Path(os.path.realpath(entry))
                    if target.is_relative_to(workspace.root) and target.exists():
                        if entry.name.lower() == ".git":
                            yield "--ro-bind", str(target), str(target)
                        elif target.is_file() and has_secret_name(entry.name) and not workspace.allow_secrets:
                            yield "--ro-bind", os.devnull, str(target)
                elif entry.name.lower() == ".git":
                    yield "--ro-bind", entry.path, entry.path
                elif entry.is_dir():
                    pending.append(entry.path)
                elif not entry.is_file() or (not workspace.allow_secrets and _is_secret(entry)):
                    yield "--ro-bind", os.devnull, entry.path  # a socket or pipe would lead out of the sandbox


def _is_secret(entry: "os.DirEntry[str]") -> bool:
    if has_secret_name(entry.name):
        return True
    try:
        with open(entry, "rb", buffering=0) as file:
            return is_private_key(file.read(HEAD_BYTES))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)

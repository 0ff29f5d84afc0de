"""The bubblewrap sandbox: no network, no home folder, no secrets, and only the workspace to write in."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ...common.folders import config_file, state_folder
from ...errors import ToolError
from ...tools.limits import MAX_TREE_FILES
from ...tools.secrets import HEAD_BYTES, has_secret_name, is_private_key
from ...tools.workspace import Workspace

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
        *_read_only(_interpreter(root)),
        *_Guards(workspace, covered).arguments(),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(root), "--"),
    ]


def _interpreter(root: Path | None = None) -> list[str]:
    """Only Python's own folders, since its prefix may be the home folder, or hold other things."""
    links = [Path(sys.executable)]
    while links[-1].is_symlink():
        links.append(Path(os.path.normpath(links[-1].parent / links[-1].readlink())))
    prefixes = dict.fromkeys([Path(sys.prefix), Path(sys.base_prefix), *(link.parent.parent for link in links)])
    paths = (prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg"))
    # A link in a folder that is mounted already, such as a workspace's .venv/lib64, cannot be mounted on.
    return [
        str(path)
        for path in paths
        if not any(path.is_relative_to(folder) for folder in _SYSTEM)
        and not (root and path.is_relative_to(root) and path.is_symlink())
    ]


def _read_only(paths: Iterable[str]) -> list[str]:
    return [argument for path in paths for argument in ("--ro-bind-try", path, path)]


class _Guards:
    """Mounts over all that the code must not change or see, git-ignored files included."""

    def __init__(self, workspace: Workspace, private: list[Path]) -> None:
        self._workspace = workspace
        self._read_only: list[str] = []
        self._hidden_files: list[str] = []
        self._hidden_folders: list[str] = []
        # A mount point cannot be renamed, so a private folder is still in its place at the next call.
        self._pinned = sorted({str(up) for path in private for up in path.parents if workspace.root in up.parents})
        pending, count = [str(workspace.root)], 0
        while pending:
            folder = pending.pop()
            # What we cannot look into is hidden too, or the code could open it up with chmod.
            if Path(folder) in private or not os.access(folder, os.R_OK | os.X_OK):
                self._hidden_folders.append(folder)
                continue
            with os.scandir(folder) as entries:
                for entry in entries:
                    if (count := count + 1) > MAX_TREE_FILES:
                        raise ToolError(f"the workspace has over {MAX_TREE_FILES:,} files to check for secrets.")
                    self._consider(entry)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)

    def arguments(self) -> list[str]:
        """What is hidden comes last, since a later mount would uncover it."""
        mounts = [
            *(("--bind", path, path) for path in self._pinned),
            *(("--ro-bind", path, path) for path in self._read_only),
            *(("--ro-bind", os.devnull, path) for path in self._hidden_files),
            *(("--tmpfs", path, "--remount-ro", path) for path in self._hidden_folders),
        ]
        if len(mounts) > MAX_HIDDEN:
            raise ToolError(f"the workspace has over {MAX_HIDDEN:,} files of secrets, too many to hide.")
        return [argument for mount in mounts for argument in mount]

    def _consider(self, entry: "os.DirEntry[str]") -> None:
        path = os.path.realpath(entry) if entry.is_symlink() else entry.path
        if entry.is_symlink() and not (Path(path).is_relative_to(self._workspace.root) and os.path.exists(path)):
            return
        if entry.name.lower() == ".git":
            self._read_only.append(path)
        if entry.is_dir():
            return
        # A socket or pipe would lead out of the sandbox.
        if not entry.is_file() or (not self._workspace.allow_secrets and _is_secret(entry)):
            self._hidden_files.append(path)


def _is_secret(entry: "os.DirEntry[str]") -> bool:
    if has_secret_name(entry.path):
        return True
    try:
        with open(entry, "rb", buffering=0) as file:
            return is_private_key(file.read(HEAD_BYTES))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)

"""Run a task's `verify` and `check` in its scratch copy. Both execute what the model wrote."""

import importlib.util
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ..common.keys import child_environment
from .tasks import Task

TIME_LIMIT = 20  # seconds
_MEMORY_KIB = 2 * 2**20  # a loop that never ends may also never stop growing
_TAIL_BYTES = 2000


def search_path() -> str:
    """A PATH on which `python` is our own interpreter."""
    return os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])


def lacking(task: Task) -> list[str]:
    """What the task's commands name and this machine lacks. Without it, a right solution would be judged wrong."""
    present = {
        "node": shutil.which("node", path=search_path()),
        "pytest": importlib.util.find_spec("pytest"),
        "tomllib": importlib.util.find_spec("tomllib"),
    }
    uses = {"node": r"""(?:^|['"]|&& )node['" ]""", "pytest": r"\bpytest\b", "tomllib": r"\btomllib\b"}
    text = f"{task.check}\n{task.verify}"
    absent = [name for name, found in present.items() if not found and re.search(uses[name], text)]
    return ["Python 3.11" if name == "tomllib" else name for name in absent]


def script_failure(script: str, root: Path) -> str:
    return failure(shlex.join([sys.executable, "-c", script]), root)


def failure(command: str, root: Path) -> str:
    """Why the shell command failed, or nothing if it passed."""
    environment = child_environment() | {"PATH": search_path(), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("PYTHONOPTIMIZE", None)  # it would turn every `assert` off
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", f"ulimit -d {_MEMORY_KIB} 2>/dev/null\n{command}"],
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            return f"it did not end in {TIME_LIMIT} s"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    return (last_line[:200] or f"status {status}") if status else ""

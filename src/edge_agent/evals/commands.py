"""Run a task's `verify` and `check` in its scratch copy. Both execute what the model wrote."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from ..tools.command import run_command
from .tasks import Task

TIME_LIMIT = 20  # seconds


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
    # PYTHONOPTIMIZE would turn every `assert` off.
    ran = run_command(f"export PATH={shlex.quote(search_path())}; unset PYTHONOPTIMIZE\n{command}", root, TIME_LIMIT)
    if ran.limit:
        return f"it was stopped at {ran.limit}"
    return (ran.output.strip().rpartition("\n")[2][:200] or f"status {ran.status}") if ran.status else ""

"""`run_python`: the model's code in a child process, bounded in time, memory and output."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...common.keys import redact
from ...errors import ToolError, UsageError
from ...tools.spec import ToolSpec
from ...tools.workspace import Workspace
from .sandbox import sandbox_problem, sandboxed

SECONDS = 15
MEMORY_BYTES = 1_000_000_000  # also the size of any file that it writes
OUTPUT_BYTES = 1_000_000
PROCESSES = 64
_SHOWN_CHARS = 5000
_SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}


def python_tool(workspace: Workspace, *, unsafe: bool) -> Callable[[str], str]:
    problem = sandbox_problem()
    if problem and not unsafe:
        raise UsageError(
            f"run_python needs a sandbox, but {problem} To run code with all your rights: --unsafe-python."
        )

    def run_python(code: str) -> str:
        with tempfile.TemporaryDirectory(prefix="edge-agent-", ignore_cleanup_errors=True) as scratch:
            if problem:
                return _run([], code, workspace.root, scratch)
            return _run(sandboxed(workspace, scratch), code, workspace.root, "/tmp")

    spec = ToolSpec("run_python", "Run Python code. Print what you want to see.", run_python, _SCHEMA)
    run_python.__tool__ = spec  # type: ignore[attr-defined]
    return run_python


def _run(wrapper: list[str], code: str, root: Path, scratch: str) -> str:
    runner = Path(__file__).with_name("python_child.py").read_text()
    # -I, or a workspace's resource.py would be imported before the limits are set.
    command = [*wrapper, sys.executable, "-IBu", "-Xutf8", "-c", runner, str(SECONDS), str(MEMORY_BYTES)]
    path = f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin"
    # Each of NumPy's threads would reserve memory that counts against the limit.
    environment = {"PATH": path, "HOME": scratch, "TMPDIR": scratch, "OMP_NUM_THREADS": "1"}
    output = bytearray()
    with tempfile.TemporaryFile() as source:
        source.write(code.encode(errors="replace"))
        source.seek(0)
        with subprocess.Popen(
            command,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=root,
            env=environment,
            start_new_session=True,
        ) as process:
            try:
                limit = _watch(process, output)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
    text = redact(output.decode(errors="replace")).rstrip()
    if len(text) > _SHOWN_CHARS:  # a traceback is at the end
        half = _SHOWN_CHARS // 2
        text = f"{text[:half]}\n[Cut: {len(text) - _SHOWN_CHARS:,} characters. Print less.]\n{text[-half:]}"
    if limit or process.returncode:
        how = f"was stopped at its limit of {limit}" if limit else f"failed with status {process.returncode}"
        raise ToolError(f"the code {how}.\n{text}".rstrip())
    return text or "The code ran, and printed nothing."


def _watch(process: "subprocess.Popen[bytes]", output: bytearray) -> str | None:
    """Gathers the output until the process ends, or passes a limit, which is returned."""
    import psutil

    assert process.stdout
    deadline, pipes, child = time.monotonic() + SECONDS, [process.stdout], psutil.Process(process.pid)
    while time.monotonic() < deadline:
        has_ended = process.poll() is not None
        if select.select(pipes, [], [], 0 if has_ended else 0.05)[0]:
            chunk = os.read(process.stdout.fileno(), OUTPUT_BYTES)
            output += chunk
            pipes = pipes if chunk else []
        elif has_ended:
            return None
        if len(output) > OUTPUT_BYTES:
            return f"{OUTPUT_BYTES // 1_000_000} MB of output"
        with suppress(psutil.Error):  # the kernel's limit is for each process, and macOS ignores it
            family = [child, *child.children(recursive=True)]
            if len(family) > PROCESSES:
                return f"{PROCESSES} processes"
            if sum(member.memory_info().rss for member in family) > MEMORY_BYTES:
                return f"{MEMORY_BYTES // 1_000_000} MB of memory"
    return f"{SECONDS} seconds"

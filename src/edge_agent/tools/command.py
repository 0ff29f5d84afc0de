"""Runs a command that the user gave: with their rights, without our keys, and within limits of time and memory."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ..common.keys import child_environment, redact

MEMORY_BYTES = 2_000_000_000
OUTPUT_BYTES = 100_000_000
_KEPT_BYTES = 200_000  # of each end of the output
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


@dataclass(frozen=True)
class Ran:
    status: int
    output: str
    limit: str = ""  # the one at which it was stopped


def run_command(command: str, folder: Path, seconds: float, variables: Mapping[str, str] | None = None) -> Ran:
    # Python would take a cached file for an edit made in the same second, if their sizes match.
    environment = child_environment() | {"PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1", **(variables or {})}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            if limit := _watch(process, output, seconds):
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGINT)  # a traceback then tells where it hung
                    process.wait(1)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return Ran(process.returncode, redact(_TERMINAL_CODES.sub("", _both_ends(output))), limit)


def _watch(process: "subprocess.Popen[bytes]", output: IO[bytes], seconds: float) -> str:
    """Waits until the process ends, or passes a limit, which is returned."""
    import psutil

    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
            return ""
        if os.fstat(output.fileno()).st_size > OUTPUT_BYTES:
            return f"{OUTPUT_BYTES // 1_000_000} MB of output"
        with suppress(psutil.Error):
            leader = psutil.Process(process.pid)
            if sum(member.memory_info().rss for member in (leader, *leader.children(recursive=True))) > MEMORY_BYTES:
                return f"{MEMORY_BYTES // 1_000_000_000} GB of memory"
    return f"{seconds:.0f} seconds"


def _both_ends(output: IO[bytes]) -> str:
    """Whole lines only, so that no cut leaves half a key."""
    size = output.seek(0, os.SEEK_END)
    output.seek(0)
    data = output.read(2 * _KEPT_BYTES)
    if size > len(data):
        output.seek(size - _KEPT_BYTES)
        data = data[:_KEPT_BYTES].rpartition(b"\n")[0] + b"\n" + output.read().partition(b"\n")[2]
    return data.decode(errors="replace")

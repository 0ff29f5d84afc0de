"""Keeps the engine in a child process, where its logs and crashes cannot reach ours and it can be ended at once."""

import json
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..common.keys import child_environment
from ..errors import BackendError
from .failures import one_line


class Engine:
    def __init__(self, parameters: dict[str, Any]) -> None:
        self.address = ""
        self._parameters = parameters
        self._lock = threading.Lock()
        self._closed = False
        self._start()

    def revive(self) -> bool:
        """Starts the engine again, at the same address, if it has died. Says whether it had."""
        with self._lock:
            if self._closed:
                raise BackendError("The embedded engine has been closed. Connect again.")
            if self._process.poll() is None:
                return False
            self._end()
            self._parameters = self._parameters | {"port": int(self.address.rpartition(":")[2])}
            self._start()
            return True

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end()

    def _start(self) -> None:
        with tempfile.TemporaryFile() as log:
            # Run by its path, since `-m` would import from the working folder.
            # The key goes through the pipe, where `ps` cannot see it.
            process = self._process = subprocess.Popen(
                [sys.executable, str(Path(__file__).with_name("engine_process.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=child_environment(),
            )
            self._end = weakref.finalize(self, _end, process)
            assert process.stdin and process.stdout
            try:
                with suppress(BrokenPipeError):
                    process.stdin.write(json.dumps(self._parameters).encode() + b"\n")
                    process.stdin.flush()
                address = process.stdout.readline().decode().strip()
            except BaseException:
                self._end()
                raise
            if not address:
                self._end()
                log.seek(0)
                lines = log.read().decode(errors="replace").splitlines()
                cause = next((line for line in lines if "error" in line.lower()), "it was stopped")
                if "libgomp" in cause:
                    raise BackendError(
                        "The engine needs the system's OpenMP library. Install it: `sudo apt install libgomp1`, "
                        "or `sudo dnf install libgomp`."
                    )
                raise BackendError(
                    f"The engine could not load {self._parameters['model.path']} "
                    f"({one_line(cause, self._parameters['api_keys'][0])}). "
                    "The file may be damaged or too new for this engine, or memory may be short."
                )
            self.address = address


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()

"""Starting, finding and stopping services. Each has a record and a log in the state folder."""

import hashlib
import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil
from filelock import FileLock

from ..common.folders import state_folder
from ..common.keys import redact
from ..errors import EdgeAgentError
from . import processes
from .programs import Program

FORMAT = 1
START_SECONDS = 60
_SETTLE_SECONDS = 0.3  # a service that listens and then fails at once is not up
_LOG_END_LINES = 20
_LOG_END_BYTES = 8000


@dataclass(frozen=True)
class Running:
    kind: str
    folder: str
    pid: int
    created: float
    mark: str

    @property
    def log(self) -> Path:
        return _file(self.kind, self.folder, "log")

    def family(self) -> list[psutil.Process]:
        return processes.family(self.pid, self.created, self.mark)

    def url(self) -> str | None:
        for host, port in processes.listening(self.family()):
            host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
            return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        return None

    def log_end(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - _LOG_END_BYTES))
            return "\n".join(log.read().decode(errors="replace").strip().splitlines()[-_LOG_END_LINES:])


def running(kind: str) -> Iterator[Running]:
    for record in sorted(state_folder("services").glob(f"{kind}-*.json")):
        if (service := _read(record)) and service.family():
            yield service


def start(program: Program) -> Running:
    """Starts the program in place of the folder's earlier one, and returns once it accepts connections."""
    kind, folder = program.kind, str(program.folder)
    with FileLock(_file(kind, folder, "lock")):
        _stop(kind, folder)
        mark = secrets.token_hex(8)
        with open(_file(kind, folder, "log"), "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            child = subprocess.Popen(
                program.command,
                cwd=folder,
                env=program.environment | {processes.MARK_VARIABLE: mark},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        service = Running(kind, folder, child.pid, psutil.Process(child.pid).create_time(), mark)
        try:
            _file(kind, folder, "json").write_text(json.dumps({"format": FORMAT, **asdict(service)}))
            _wait_until_up(service, child)
        except BaseException:
            processes.end(service.family)
            raise
        return service


def stop(service: Running) -> None:
    with FileLock(_file(service.kind, service.folder, "lock")):
        _stop(service.kind, service.folder)


def _stop(kind: str, folder: str) -> None:
    record = _file(kind, folder, "json")
    if service := _read(record):
        processes.end(service.family)
    record.unlink(missing_ok=True)


def _wait_until_up(service: Running, child: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + START_SECONDS
    while child.poll() is None or service.family():
        if service.url():
            time.sleep(_SETTLE_SECONDS)
            if service.url():
                return
        if time.monotonic() > deadline:
            raise _failure(service, f"opened no port within {START_SECONDS} seconds, and was stopped")
        time.sleep(0.1)
    raise _failure(service, f"ended with status {child.returncode} before it was up")


def _failure(service: Running, what: str) -> EdgeAgentError:
    end = redact(service.log_end()) or "(empty)"
    return EdgeAgentError(f"The {service.kind} service {what}. The end of {service.log}:\n{end}")


def _read(record: Path) -> Running | None:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # a damaged record names no process of ours
        data = json.loads(record.read_bytes())
        if data["format"] > FORMAT:
            raise EdgeAgentError(f"{record} was written by a newer edge-agent. Upgrade to control that service.")
        return Running(data["kind"], data["folder"], data["pid"], data["created"], data["mark"])
    return None


def _file(kind: str, folder: str, suffix: str) -> Path:
    return state_folder("services") / f"{kind}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]}.{suffix}"

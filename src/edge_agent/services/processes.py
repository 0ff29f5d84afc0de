"""The processes of one service. A process ID alone proves nothing, since the system reuses them."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

MARK_VARIABLE = "EDGE_AGENT_SERVICE_ID"
GRACE_SECONDS = 5


def family(pid: int, created: float, mark: str) -> list[psutil.Process]:
    """The session that `pid` began and all its descendants, if it is still the session that we started."""
    session = []
    ours = False
    for other in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(other) == pid:
                session.append(process := psutil.Process(other))
                # The mark outlives the leader, and holds on a board whose clock is set after boot.
                is_leader = other == pid and process.create_time() == created
                ours = ours or is_leader or process.environ().get(MARK_VARIABLE) == mark
    found = set(session if ours else ())
    for process in list(found):
        with suppress(psutil.Error):
            found.update(process.children(recursive=True))
    return [process for process in found if _is_alive(process)]


def listening(processes: list[psutil.Process]) -> list[tuple[str, int]]:
    """The addresses at which they accept connections, lowest port first."""
    addresses = set()
    for process in processes:
        with suppress(psutil.Error):
            addresses |= {(c.laddr[0], c.laddr[1]) for c in process.net_connections("tcp") if c.status == "LISTEN"}
    return sorted(addresses, key=lambda address: (address[1], address[0]))


def end(find: Callable[[], list[psutil.Process]]) -> None:
    """Asks the processes to end, then kills what is left, and whatever they started meanwhile."""
    processes: set[psutil.Process] = set()
    for send in (psutil.Process.terminate, psutil.Process.kill):
        processes.update(find())
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send(process)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False

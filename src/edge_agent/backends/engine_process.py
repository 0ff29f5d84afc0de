"""The program that runs llama.cpp's server for the embedded back end. It imports nothing of ours.

It reads one line of parameters, prints the address, and lives until its standard input closes, which happens
however the parent dies.
"""

import json
import os
import sys
import threading
from enum import Enum
from functools import reduce
from typing import Any


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _assign(parameters: Any, dotted_name: str, value: Any) -> None:
    *path, name = dotted_name.split(".")
    owner = reduce(getattr, path, parameters)
    current = getattr(owner, name)
    setattr(owner, name, type(current)(value) if isinstance(current, Enum | set) else value)


def main() -> None:
    # Out of Ctrl-C's reach, which may be meant for one reply only. A new session would also escape `nice`.
    os.setpgid(0, 0)
    wanted = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    # The engine may print to standard output, where the parent stops reading after one line.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # A thread that spins for long while its partner waits for a busy core only keeps that partner waiting.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    for name, value in wanted.items():
        _assign(parameters, name, value)
    server = xllamacpp.Server(parameters)
    print(server.listening_address, file=answer, flush=True)
    watcher.join()


if __name__ == "__main__":
    main()

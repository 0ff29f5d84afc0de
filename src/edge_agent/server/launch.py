"""The main process: the port, the embedded engine and the workers."""

import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from ..app.assembly import backend_entry
from ..errors import EdgeAgentError, UsageError
from .app import create_app
from .config import ServerConfig
from .shared_engine import EngineKeeper, engine_settings

_FILES_A_RUN = 8
_SHUTDOWN_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise EdgeAgentError(f"Cannot listen on {host} port {port}: {cause}. Try another --port or --host.") from None
    return listener


def serve(config: ServerConfig, listener: socket.socket, workers: int, notify: Callable[[str], None]) -> None:
    """Returns when a signal ends the server."""
    _allow_open_files(config.max_runs * _FILES_A_RUN)
    os.environ["PYTHONSAFEPATH"] = "1"  # a new worker must not import from the working folder, which runs may write
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn raises it again, which would skip our cleaning up
    with closing(EngineKeeper(engine_settings(config), notify)) as keeper:
        options = uvicorn.Config(
            partial(create_app, config, keeper.address),
            factory=True,
            workers=workers,
            ws="none",
            log_level="warning",
            access_log=False,  # it would hold the sign-in link
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=60,  # a model can leave a worker little of the processor
        )
        server = uvicorn.Server(options) if workers == 1 else Multiprocess(options, [listener])
        mistakes: list[UsageError] = []

        def give_up(mistake: UsageError) -> None:
            mistakes.append(mistake)
            if isinstance(server, Multiprocess):
                server.should_exit.set()
            else:
                server.should_exit = True

        # The default model waits for a run that wants it: it is a large download for someone who will pick Ollama.
        own = backend_entry(config.settings)
        if own.kind == "embedded" and (own.model or config.settings.backend):
            keeper.load(give_up)
        if isinstance(server, Multiprocess):
            server.run()
        else:
            server.run([listener])
        if mistakes:
            raise mistakes[0]


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))

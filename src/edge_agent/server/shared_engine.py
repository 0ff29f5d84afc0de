"""The embedded engine, loaded once by the main process. A worker asks it where the engine is."""

import threading
import urllib.parse
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Listener
from socket import create_connection

from ..app.assembly import backend_entry, build_backend
from ..app.settings import Settings
from ..backends.embedded import Embedded, Endpoint
from ..common.keys import redact
from ..errors import BackendError, UsageError
from .config import ServerConfig

_LOADING = "Loading the model"
_POLL_SECONDS = 0.25


def engine_settings(config: ServerConfig) -> Settings:
    is_own = backend_entry(config.settings).kind == "embedded"
    return config.settings if is_own else config.settings.overridden(backend="embedded")


class EngineKeeper:
    """Loads the model when it is first wanted, and again after a failure or the engine's death."""

    def __init__(self, settings: Settings, notify: Callable[[str], None]) -> None:
        self._settings, self._notify = settings, notify
        self._engine: Embedded | None = None
        self._state: Endpoint | BackendError | str | None = None  # text: how the loading is getting on
        self._listener = Listener(family="AF_UNIX", backlog=1024)  # in a folder that only this user can enter
        self.address = str(self._listener.address)
        threading.Thread(target=self._answer, daemon=True).start()

    def load(self, on_wrong_usage: Callable[[UsageError], None] | None = None) -> None:
        self._state = _LOADING
        threading.Thread(target=self._load, args=(on_wrong_usage,), daemon=True).start()

    def close(self) -> None:
        self._listener.close()
        if self._engine:
            self._engine.close()

    def _load(self, on_wrong_usage: Callable[[UsageError], None] | None) -> None:
        try:
            if self._engine:
                self._engine.close()
            engine = build_backend(self._settings, self._report)
            assert isinstance(engine, Embedded)
            self._engine, self._state = engine, engine.endpoint
            self._notify(f"{engine.model} is loaded.")
        except Exception as error:  # whatever it is, the runs must not be left waiting
            self._state = BackendError(redact(str(error)))
            if on_wrong_usage and isinstance(error, UsageError):
                on_wrong_usage(error)
            else:
                self._notify(f"The model could not be loaded: {self._state}")

    def _report(self, line: str) -> None:
        if isinstance(self._state, str):
            self._state = line
        self._notify(line)

    def _answer(self) -> None:
        while True:
            try:
                worker = self._listener.accept()
            except OSError:
                return
            with worker, suppress(OSError, EOFError):
                is_new_run, state = worker.recv(), self._state
                if is_new_run and not isinstance(state, str) and not (isinstance(state, Endpoint) and _is_up(state)):
                    self.load()
                worker.send(self._state)


def wait_for_engine(address: str, notify: Callable[[str], None], stopped: threading.Event) -> Endpoint:
    told = None
    while True:
        with Client(address, "AF_UNIX") as keeper:
            keeper.send(told is None)
            state = keeper.recv()
        if isinstance(state, Endpoint):
            return state
        if isinstance(state, BackendError):
            raise state
        if state != told:
            notify(told := state)
        if stopped.wait(_POLL_SECONDS):
            raise BackendError("The run was stopped.")


def _is_up(engine: Endpoint) -> bool:
    url = urllib.parse.urlsplit(engine.base_url)
    with suppress(ConnectionRefusedError):
        create_connection((url.hostname, url.port or 80)).close()
        return True
    return False

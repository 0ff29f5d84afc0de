"""The one back end that all sessions share, loaded when a prompt first needs it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from ..app.assembly import build_backend
from ..app.settings import Settings
from ..backends import Backend
from .editor import unless_stopped


class SharedModel:
    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        self._settings, self._log = settings, log
        self._loading: Future[Backend] | None = None
        self._waiting: list[Callable[[str], None]] = []
        self._lock = threading.Lock()

    def get(self, notify: Callable[[str], None], stopped: threading.Event) -> Backend:
        """A cancelled prompt stops waiting, while a download goes on. A load that failed is tried again."""
        with self._lock:
            self._waiting.append(notify)
            if self._loading is None or (self._loading.done() and self._loading.exception()):
                self._loading = Future()
                threading.Thread(target=self._load, args=(self._loading,), daemon=True).start()
            loading = self._loading
        try:
            return unless_stopped(loading, stopped)
        finally:
            self._waiting.remove(notify)

    def close(self) -> None:
        if self._loading and self._loading.done() and not self._loading.exception():
            self._loading.result().close()

    def _load(self, loading: "Future[Backend]") -> None:
        try:
            loading.set_result(build_backend(self._settings, self._tell))
        except Exception as error:
            loading.set_exception(error)

    def _tell(self, line: str) -> None:
        for notify in (self._log, *self._waiting):
            notify(line)

"""Keeps the engine's reading of each fixed prompt prefix on disk: loading it is far quicker than reading again."""

import hashlib
import os
import struct
import uuid
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path

from ..common.sequences import shared_start
from ..errors import BackendError
from .base import Waiting
from .chat_format import read_counts
from .draft import Draft
from .wire import Json, Server

DISK_BYTES = 1_000_000_000
_FORMAT = 1
_FEWEST_TOKENS = 32


class Prefixes:
    """Takes no lock. When requests overlap, one may displace another's prefix, which only costs time."""

    def __init__(self, server: Server, folder: Path | None, identity: str) -> None:
        self._server = server
        self._folder = folder
        self._identity = identity  # of the model, the engine and its parameters
        self._in_engine: list[int] = []

    def forget(self) -> None:
        self._in_engine = []

    def load(self, prompt_for: Callable[[str], str]) -> Generator[Waiting, None, int]:
        """Has the engine hold the tokens that come before any task. Returns how many it had to read."""
        try:
            one, other = self._tokens(prompt_for("a")), self._tokens(prompt_for("1"))
            tokens = one[: shared_start(one, other)]
            if tokens == self._in_engine:
                return 0
            self.forget()
            if not self._folder or len(tokens) < _FEWEST_TOKENS:
                return 0
            file = self._folder / f"{hashlib.sha256(repr((_FORMAT, self._identity, tokens)).encode()).hexdigest()}.kv"
            read = 0 if (yield from self._restore(file)) else (yield from self._read_and_save(tokens, file))
        except BackendError:
            return 0  # the request itself will meet the same fault, and report it
        self._in_engine = tokens
        return read

    def _tokens(self, prompt: str) -> list[int]:
        answer = self._server.ask(f"{self._server.root}/tokenize", {"content": prompt, "add_special": True})
        return list(answer["tokens"])

    def _restore(self, file: Path) -> Generator[Waiting, None, bool]:
        try:
            os.utime(file)
            yield from self._post("/slots/0?action=restore", {"filename": file.name})
        except (OSError, BackendError):
            return False
        return True

    def _read_and_save(self, tokens: list[int], file: Path) -> Generator[Waiting, None, int]:
        body = {"prompt": tokens, "n_predict": 0, "stream": True, "return_progress": True}
        read = int((yield from self._post("/completion", body)).get("timings", {}).get("prompt_n", 0))
        partial = file.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            with suppress(OSError, BackendError):
                saved = yield from self._post("/slots/0?action=save", {"filename": partial.name})
                with partial.open("rb") as stream:
                    head = stream.read(4 * len(tokens) + 256)
                # Another request may have slipped in, with the user's files in its prompt.
                if saved.get("n_saved") == len(tokens) and struct.pack(f"{len(tokens)}i", *tokens) in head:
                    partial.replace(file)
                    _trim(file.parent)
        finally:
            partial.unlink(missing_ok=True)
        return read

    def _post(self, path: str, body: Json) -> Generator[Waiting, None, Json]:
        draft = Draft()
        last: Json = {}
        with closing(self._server.events(self._server.root + path, body)) as events:
            for event in events:
                last = event or last
                read_counts(last, draft)
                if event is None or "prompt_progress" in event:
                    yield draft.progress
        return last


def _trim(folder: Path) -> None:
    total = 0
    for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime_ns):
        if (total := total + file.stat().st_size) > DISK_BYTES:
            file.unlink()

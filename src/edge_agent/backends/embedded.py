"""The embedded back end: a private llama.cpp server that lives and dies with this process."""

import mmap
import os
import secrets
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..common.folders import cache_folder
from ..common.messages import Reply, Request
from ..errors import BackendError
from ..events import Tokens
from .base import Delta, Waiting
from .engine import Engine
from .failures import BrokenReply, Unreachable
from .llama import TRANSCRIPT, Llama
from .metadata import Options
from .models import store
from .prefixes import Prefixes
from .wire import Json, Server

_DEFAULT_WINDOW = 4096
_HEADER_BYTES = 32_000_000  # GGUF metadata comes first, and the largest vocabularies take half of this
_PARAMETERS = {
    "hostnames": ["127.0.0.1"],
    "ui": False,
    "cors_origins": "",
    "verbosity": 1,  # errors only
    "warmup": False,
    "n_parallel": 1,
    "cache_ram_mib": 0,  # by default, old prompts pile up to 8 GiB
    "n_ctx_checkpoints": 4,  # each one is a copy of a hybrid model's state
    "n_batch": 128,  # the engine reports progress, and notices a hang-up, only between batches
    "n_ubatch": 128,
    "load_mode": 0,  # weights are rearranged on loading, so mapping the file would hold them twice
}


@dataclass(frozen=True)
class Endpoint:
    """The arguments with which `connect("llama", ...)` reaches the same engine from another process."""

    base_url: str
    model: str
    api_key: str = field(repr=False)


class Embedded(Llama):
    """`overrides` are `xllamacpp.CommonParams` fields by dotted name, with numbers for enumerations."""

    kind = "embedded"

    def __init__(self, options: Options, overrides: dict[str, Any] | None = None) -> None:
        model = store.resolve(options.model, options.notify) if options.model else store.default_model(options.notify)
        parameters = _PARAMETERS | {"model.path": str(model.path), "n_ctx": options.window or _DEFAULT_WINDOW}
        if not _has_chat_template(model.path):
            options.notify(f"{model.name} has no chat template, so it runs on a plain transcript.")
            parameters["chat_template"] = TRANSCRIPT
        parameters |= overrides or {}
        stat = model.path.stat()
        identity = repr((version("xllamacpp"), parameters, stat.st_size, stat.st_mtime_ns))
        key, folder = secrets.token_urlsafe(32), None
        with suppress(OSError):  # without a cache folder, it is only slower
            folder = cache_folder("prefixes")
            parameters["slot_save_path"] = f"{folder}{os.sep}"
        self._engine = Engine(parameters | {"api_keys": [key], "model_alias": [model.name]})
        server = Server(self._engine.address, key)
        super().__init__(server, replace(options, model=model.name), [])
        self._prefixes = Prefixes(server, folder, identity)
        self.endpoint = Endpoint(server.api, model.name, key)

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        self._revive()
        read = 0
        if request.fixed_messages and not request.tools:
            fixed = request.messages[: request.fixed_messages]
            read = yield from self._prefixes.load(
                lambda text: self._prompt(Request([*fixed, {"role": "user", "content": text}]))
            )
        else:
            self._prefixes.forget()
        try:
            with closing(super().stream(request)) as items:
                for item in items:
                    if isinstance(item, Reply) and item.tokens:
                        # To the engine the prefix is cached by now, even if this call had to read it.
                        item = replace(item, tokens=item.tokens + Tokens(read, -min(read, item.tokens.cached)))
                    yield item
        except (BrokenReply, Unreachable):
            raise BackendError(
                "The embedded engine stopped during the reply, perhaps for lack of memory. "
                "Try again, or use a smaller model or window."
            ) from None

    def _prepare(self, request: Request) -> tuple[str, Json]:
        self._revive()  # for a retry
        return super()._prepare(request)

    def _revive(self) -> None:
        if self._engine.revive():
            self._options.notify("The engine had stopped, and was started again.")
            self._prefixes.forget()

    def close(self) -> None:
        self._engine.close()


def _has_chat_template(path: Path) -> bool:
    # A search, because `gguf.GGUFReader` takes seconds over the vocabulary.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"tokenizer.chat_template", 0, _HEADER_BYTES) >= 0

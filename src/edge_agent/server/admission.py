"""From a request to a run's workspace and settings, within what the operator allowed. It contacts nobody."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..app.assembly import backend_entry
from ..app.config import load_config
from ..app.settings import Settings
from ..backends.discovery import PROVIDERS
from ..backends.models.store import DEFAULT_MODEL, FALLBACK_MODEL
from ..backends.wire import Server
from ..errors import ToolError, UsageError
from ..guidance import Job
from ..protocols.policy import combine
from ..tools.workspace import Workspace
from . import logged
from .bodies import Refused, RunRequest
from .config import ANY_URL, ServerConfig
from .shared_engine import engine_settings


@dataclass(frozen=True, kw_only=True)
class Admitted:
    task: str
    root: Path
    settings: Settings
    options: dict[str, Any]  # of a follow-up
    asks: bool
    looks_as_steps: bool


def admit(config: ServerConfig, request: RunRequest) -> Admitted:
    earlier = logged.find(config, request.follows, "follows") if request.follows else None
    root = _workspace(config, request.root or (earlier.root if earlier else None))
    if earlier and str(root) != earlier.root:
        raise Refused(422, f"A follow-up works in the same folder as the run before it: {earlier.root}.", "root")
    with _blaming("files"):
        workspace = Workspace(root, allow_secrets=config.settings.allow_secrets)
        for path in request.files or ():
            if not workspace.existing(path).is_file():
                raise UsageError(f"{path!r} is not a file. Name one.")
    return Admitted(
        task=request.task,
        root=root,
        settings=_settings(config, request),
        options=logged.follow_up(earlier) if earlier else {},
        asks=bool(request.ask),
        looks_as_steps=config.looks_as_steps if request.looks_as_steps is None else request.looks_as_steps,
    )


def _workspace(config: ServerConfig, name: str | None) -> Path:
    try:
        root = Path(os.path.realpath(config.roots[0] / os.path.expanduser(name or ".")))
    except ValueError:
        raise Refused(422, "That is not a valid path.", "root") from None
    allowed = ", ".join(map(str, config.roots))
    if not config.covers(root):
        raise Refused(403, f"It must lie under {allowed}, and not in .git. Add folders with --allow-root.", "root")
    if not os.path.isdir(root):
        raise Refused(422, f"{str(root)[:300]!r} is not a folder. Name one under {allowed}.", "root")
    return root


def _settings(config: ServerConfig, request: RunRequest) -> Settings:
    load_config()  # a fault in the operator's file must not be blamed on a field below
    with _blaming("policy"):
        combine(request.policy or ())
    with _blaming("mode"):
        Job(request.task, mode=request.mode or "auto")
    settings = config.settings
    if request.base_url:
        settings = replace(settings, backend=None, base_url=None, api_key=None, model=None, window=None)
    settings = settings.overridden(
        backend=request.backend and request.backend.lower(),
        base_url=request.base_url and _allowed_url(config, request.base_url),
        api_key=request.api_key,
        model=request.model,
        temperature=request.temperature,
        max_steps=min(request.max_steps or settings.max_steps, config.max_steps_hard),
        read_only=bool(request.read_only) or not (config.writes or (config.asks and request.ask)),
        mode=request.mode,
        files=tuple(request.files or ()),
        policy=(*settings.policy, *(request.policy or ())),
    )
    with _blaming("api_key"):
        Server("http://localhost", request.api_key)
    with _blaming("backend"):
        entry = backend_entry(settings)
    if entry.kind == "embedded":
        if request.base_url:
            raise Refused(422, "The embedded back end takes no base URL. Leave out one of the two.", "base_url")
        if not is_served(config, entry.model):
            advice = "Leave the model out, or start the server with --model."
            field = "model" if request.model else "backend"
            raise Refused(422, f"The embedded engine serves only the server's own model. {advice}", field)
        return replace(settings, model=backend_entry(engine_settings(config)).model)
    has_stored_key = entry.api_key_env or any(provider.url == entry.base_url for provider in PROVIDERS.values())
    if request.base_url and not request.api_key and has_stored_key:
        advice = "Send the key, or name the back end and leave base_url out."
        raise Refused(422, f"A request's base_url never gets a stored key. {advice}", "api_key")
    return settings


def is_served(config: ServerConfig, model: str | None) -> bool:
    """Whether this names the one model that the embedded engine loads."""
    own = backend_entry(engine_settings(config)).model
    return model is None or model in ((own, Path(own).name) if own else (DEFAULT_MODEL, FALLBACK_MODEL))


def _allowed_url(config: ServerConfig, base_url: str) -> str:
    with _blaming("base_url"):
        url = Server(base_url).api
    if ANY_URL not in config.allowed_base_urls and url not in config.allowed_base_urls:
        allowed = f"only {', '.join(config.allowed_base_urls)}" if config.allowed_base_urls else "no URL of a request's"
        raise Refused(403, f"This server may contact {allowed}. Add URLs with --allow-base-url.", "base_url")
    return url


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, ToolError, UnicodeError) as error:
        raise Refused(422, str(error), field) from None

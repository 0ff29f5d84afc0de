"""From a request to a run's workspace and settings, within what the operator allowed. It contacts nobody."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..app.assembly import backend_entry
from ..app.config import load_config
from ..app.settings import Settings
from ..backends.discovery import PROVIDERS
from ..backends.models.store import DEFAULT_MODEL, FALLBACK_MODEL
from ..backends.wire import Server
from ..errors import UsageError
from ..protocols.policy import combine
from .bodies import Refused, RunRequest
from .config import ANY_URL, ServerConfig
from .shared_engine import engine_settings


def workspace(config: ServerConfig, name: str | None) -> Path:
    try:
        root = Path(os.path.realpath(config.roots[0] / os.path.expanduser(name or ".")))
    except ValueError:
        raise Refused(422, "That is not a valid path.", "root") from None
    if not config.covers(root):
        allowed = ", ".join(map(str, config.roots))
        raise Refused(403, f"It must lie under {allowed}, and not in .git. Add folders with --allow-root.", "root")
    if not os.path.isdir(root):
        raise Refused(422, f"{str(root)[:300]!r} is not a folder. Name one that exists.", "root")
    return root


def run_settings(config: ServerConfig, request: RunRequest) -> Settings:
    load_config()  # a fault in the operator's file must not be blamed on a field below
    with _blaming("policy"):
        combine(request.policy or ())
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
        read_only=bool(request.read_only) or not config.writes,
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
        raise Refused(403, "This server may not contact that URL. Start it with --allow-base-url.", "base_url")
    return url


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, UnicodeError) as error:
        raise Refused(422, str(error), field) from None

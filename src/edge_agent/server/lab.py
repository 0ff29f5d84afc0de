"""The pages, and the two routes that only the Agent Lab calls."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Request
from starlette.responses import FileResponse, RedirectResponse

from ..app.assembly import backend_entry
from ..app.config import load_config
from ..backends import KINDS
from ..protocols.policy import POLICIES
from ..tools import web_search_available
from .admission import is_served
from .config import ANY_URL, ServerConfig
from .guard import cookie_name
from .responses import STATIC, Json

_LABELS = {"llama": "llama.cpp", "vllm": "vLLM", "nvidia": "NVIDIA", "openai": "OpenAI"}


def lab_routes(config: ServerConfig) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def home() -> RedirectResponse:
        return RedirectResponse("/agent")

    @router.get("/agent")
    async def lab() -> FileResponse:
        return FileResponse(STATIC / "lab.html")

    @router.get("/docs")
    async def reference() -> FileResponse:
        return FileResponse(STATIC / "docs.html")

    @router.get("/agent/choices")
    def choices() -> Json:
        return Json(
            {
                "default_root": str(config.roots[0]),
                "roots": [str(root) for root in config.roots],
                "backends": list(_menu(config)),
                "accepts_base_url": bool(config.allowed_base_urls),
                "base_urls": [url for url in config.allowed_base_urls if url != ANY_URL],
                "policies": {name: asdict(policy) for name, policy in POLICIES.items()},
                "max_steps": config.default_steps,
                "max_steps_hard": config.max_steps_hard,
                "why_read_only": config.why_read_only,
                "asks": config.asks,
                "undoes": config.writes or config.asks,
                "has_token": config.token is not None,
                "web_search": web_search_available(),
            }
        )

    @router.post("/agent/sign-out")
    async def sign_out(request: Request) -> Json:
        response = Json({})
        response.delete_cookie(cookie_name(request))
        return response

    return router


def _menu(config: ServerConfig) -> Iterator[dict[str, Any]]:
    """The back ends that a request can name, the server's own first."""
    own = config.settings.backend or ("" if config.settings.base_url else "embedded")
    for name in dict.fromkeys((own, *KINDS, *load_config().backends)):
        entry = backend_entry(config.settings.overridden(backend=name or None))
        embedded = entry.kind == "embedded"
        if not embedded or is_served(config, entry.model):
            label = _LABELS.get(name, name.capitalize()) if name in KINDS else name
            label = label or f"Server at {urlsplit(entry.base_url or '').netloc}"
            yield {"name": name, "label": label, "model": entry.model, "model_is_fixed": embedded}

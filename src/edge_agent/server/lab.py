"""The pages, and the two routes that only the Agent Lab calls."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from starlette.responses import FileResponse, RedirectResponse

from ..app.assembly import backend_entry
from ..app.config import load_config
from ..backends import KINDS
from ..protocols.policy import POLICIES
from ..tools import web_search_available
from .admission import is_served
from .bodies import MarkdownText
from .config import ServerConfig
from .responses import STATIC, Json

_LABELS = {"llama": "llama.cpp", "vllm": "vLLM", "nvidia": "NVIDIA", "openai": "OpenAI"}


def lab_routes(config: ServerConfig) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    markdown = _markdown()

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
                "policies": {name: asdict(policy) for name, policy in POLICIES.items()},
                "max_steps": config.default_steps,
                "max_steps_hard": config.max_steps_hard,
                "writes": config.writes,
                "web_search": web_search_available(),
            }
        )

    @router.post("/agent/markdown")
    def render(answer: MarkdownText) -> Json:
        return Json({"html": markdown.render(answer.text)})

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


def _markdown() -> MarkdownIt:
    """A renderer for a model's words: no HTML, and no images, whose addresses could carry a file's text away."""

    def emphasis(self: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
        # In an answer about code, `__init__.py` is a name and not bold type.
        markup = tokens[index].markup
        return markup if "_" in markup else self.renderToken(tokens, index, *rest)

    def link(self: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
        token = tokens[index]
        token.attrs |= {"target": "_blank", "rel": "noopener noreferrer", "title": token.attrs["href"]}
        return self.renderToken(tokens, index, *rest)

    def cell(self: RendererHTML, tokens: Sequence[Token], index: int, *rest: Any) -> str:
        tokens[index].attrs.clear()  # the page's content security policy bans inline styles
        return self.renderToken(tokens, index, *rest)

    markdown = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).disable("image")
    for name in ("em_open", "em_close", "strong_open", "strong_close"):
        markdown.add_render_rule(name, emphasis)
    for name in ("th_open", "td_open"):
        markdown.add_render_rule(name, cell)
    markdown.add_render_rule("link_open", link)
    return markdown

"""One worker's application."""

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles

from ..common.keys import redact
from ..errors import EdgeAgentError
from .api import api_routes
from .bodies import Refused
from .config import ServerConfig
from .descriptions import described
from .guard import Guard
from .lab import lab_routes
from .responses import STATIC, Json, refusal


def create_app(config: ServerConfig, keeper: str) -> FastAPI:
    """`keeper` is the address of the main process's `EngineKeeper`."""
    app = FastAPI(title="edge-agent", version=version("edge-react"), openapi_url=None)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> Json:
        return Json(described(app.openapi(), config, str(request.base_url)))

    app.include_router(api_routes(config, keeper))
    app.include_router(lab_routes(config))
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (Refused, RequestValidationError, EdgeAgentError, OSError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, config)
    if config.allowed_origins:
        # Outside the guard, since a browser's preflight carries no token.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=config.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    return app


async def _explain(_request: Request, error: Exception) -> Json:
    if isinstance(error, Refused):
        return refusal(error)
    if not isinstance(error, RequestValidationError):
        return refusal(Refused(500, redact(str(error))))
    # FastAPI's own answer would echo the input, key and all.
    first = error.errors()[0]
    field = next((part for part in first["loc"][1:] if isinstance(part, str)), None)
    detail = first["msg"].removeprefix("Value error, ") + "."
    if first["type"] == "json_invalid":
        detail = f"The body is not valid JSON: {first['ctx']['error']}, at character {first['loc'][1]}."
    elif field is None and first["type"] != "value_error":
        detail = 'The body must be a JSON object, such as {"task": "What does app.py do?"}.'
    return refusal(Refused(422, detail, field))

"""The routes of the HTTP contract."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from .. import runs
from ..errors import EdgeAgentError
from ..events import to_dict
from ..tools import tool_names, web_search_available
from .admission import run_settings, workspace
from .bodies import Health, Problem, Refused, RunDetail, RunRequest, RunSummary, Undone
from .config import ServerConfig
from .responses import Json
from .streaming import RunStream, Worker

_LISTED_TASK_CHARS = 300
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The server's token is missing or wrong.",
    403: "The operator has not allowed this.",
    404: "No such run is logged under the allowed folders.",
    409: "The run is still going or already undone, or a file changed since.",
    413: "The body is too large.",
    422: "A field is wrong.",
    429: "Too many runs are under way. Try again after `Retry-After` seconds.",
}
_EVENT = {
    "type": "string",
    "contentMediaType": "application/json",
    "contentSchema": {"$ref": "#/components/schemas/RunEvent"},
}
_MESSAGE = {"type": "object", "properties": {"data": {"anyOf": [{"const": "[DONE]"}, _EVENT]}}}
_STREAM = {
    "description": "A `data:` line for each `RunEvent`, then `data: [DONE]`. A colon starts a comment line.",
    "content": {"text/event-stream": {"schema": _MESSAGE}},
}


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in sorted((401, 403, *statuses))}


def api_routes(config: ServerConfig, keeper: str) -> APIRouter:
    router = APIRouter()
    worker = Worker(config.max_runs, keeper)

    @router.get("/health", response_model=Health)
    async def health(request: Request) -> Json:
        """Answers at once, even while a model is loading."""
        if not request.state.signed_in:
            return Json({"ok": True})
        tools = {"tools": tool_names(), "web_search": web_search_available()}
        limits = {"max_steps_hard": config.max_steps_hard, "writes": config.writes}
        return Json({"ok": True, **tools, "default_root": str(config.roots[0]), **limits})

    @router.post("/run", response_class=Response, responses={200: _STREAM, **_problems(400, 413, 422, 429)})
    async def run(request: RunRequest) -> Response:
        """Runs a task, and streams each `RunEvent` as it happens. Closing the connection stops the run."""
        root = workspace(config, request.root)
        return RunStream(run_settings(config, request), root, request.task, worker)

    @router.get("/runs", response_model=list[RunSummary], responses=_problems(422))
    def list_runs(limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Json:
        """The logged runs under the allowed folders, newest first."""
        visible = islice((run for run in runs.list_runs() if config.covers(Path(run.root))), limit)
        return Json([_summary(run) | {"task": run.task[:_LISTED_TASK_CHARS]} for run in visible])

    @router.get("/runs/{id}", response_model=RunDetail, responses=_problems(404, 422))
    def read_run(id: str) -> Json:
        """A logged run with its events, less `token` and `progress`."""
        found = _find(config, id)
        return Json(_summary(found) | {"events": [to_dict(event) for event in found.events]})

    @router.post("/runs/{id}/undo", response_model=Undone, responses=_problems(404, 409, 422))
    def undo_run(id: str) -> Json:
        """Puts back all the files that the run changed, or none. The server needs `--yes`."""
        found = _find(config, id)
        if not config.writes:
            raise Refused(403, "Undo changes files, and this server is read-only. Start it with --yes.")
        try:
            return Json({"restored": runs.undo(found)})
        except runs.RunConflict as conflict:
            raise Refused(409, str(conflict)) from None

    return router


def _find(config: ServerConfig, run_id: str) -> runs.Run:
    try:
        run = runs.find_run(run_id)
    except (EdgeAgentError, FileNotFoundError):
        run = None
    if run is None or run.id != run_id or not config.covers(Path(run.root)):
        raise Refused(404, f"{_MEANINGS[404]} GET /runs lists them.", "id")
    return run


def _summary(run: runs.Run) -> dict[str, Any]:
    return {name: getattr(run, name) for name in RunSummary.model_fields}

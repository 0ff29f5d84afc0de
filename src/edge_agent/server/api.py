"""The routes of the HTTP contract."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from starlette.concurrency import run_in_threadpool

from .. import runs
from ..tools import tool_names, web_search_available
from . import asking, logged
from .admission import admit
from .bodies import Decision, Excerpt, Health, Problem, Refused, RunDetail, RunRequest, RunSummary, Undone
from .config import ServerConfig
from .responses import Json
from .streaming import RunStream, Worker

_LISTED_TASK_CHARS = 300
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The server's token is missing or wrong.",
    403: "The operator has not allowed this.",
    404: logged.NO_SUCH_RUN,
    409: "The run or its files are not in a state that allows this.",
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
_Id = Annotated[str, InPath(description="The run's ID.")]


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
        limits = {"max_steps_hard": config.max_steps_hard, "writes": config.writes, "asks": config.asks}
        return Json({"ok": True, **tools, "default_root": str(config.roots[0]), **limits})

    @router.post("/run", response_class=Response, responses={200: _STREAM, **_problems(400, 404, 409, 413, 422, 429)})
    async def run(request: RunRequest) -> Response:
        """Runs a task, and streams each `RunEvent` as it happens. Closing the connection stops the run."""
        return RunStream(await run_in_threadpool(admit, config, request), worker)

    @router.get("/runs", response_model=list[RunSummary], responses=_problems(422))
    def list_runs(
        limit: Annotated[int, Query(ge=1, le=1000, description="How many at most.")] = 50,
        before: Annotated[str | None, Query(description="Only runs older than the one with this ID.")] = None,
    ) -> Json:
        """The logged runs under the allowed folders, newest first."""
        older = (run for run in runs.list_runs() if not before or run.id < before)
        visible = islice((run for run in older if config.covers(Path(run.root))), limit)
        return Json([logged.summary(run) | {"task": run.task[:_LISTED_TASK_CHARS]} for run in visible])

    @router.get("/runs/{id}", response_model=RunDetail, responses=_problems(404, 422))
    def read_run(id: _Id, skip: Annotated[int, Query(ge=0, description="How many events to leave out.")] = 0) -> Json:
        """A logged run, as far as it has come."""
        return Json(logged.detail(config, id, skip))

    @router.get("/runs/{id}/sources/{index}", response_model=Excerpt, responses=_problems(404, 409, 422))
    def read_source(id: _Id, index: Annotated[int, InPath(ge=0, description="Its place in `sources`.")]) -> Json:
        """Opens one of the sources of the run's answer."""
        return Json(logged.excerpt(config, logged.find(config, id), index))

    @router.post("/runs/{id}/questions/{question}", status_code=204, responses=_problems(404, 409, 422))
    def decide(
        id: _Id,
        question: Annotated[str, InPath(pattern="^[0-9a-f]{1,64}$", description="The `id` of the `question` event.")],
        decision: Decision,
    ) -> None:
        """Allows or refuses the change that the run is waiting to make."""
        asking.decide(logged.find(config, id).folder, question, decision)

    @router.post("/runs/{id}/undo", response_model=Undone, responses=_problems(404, 409, 422))
    def undo_run(id: _Id) -> Json:
        """Puts back all the files that the run changed, or none. The server needs `--ask` or `--yes`."""
        found = logged.find(config, id)
        if not (config.writes or config.asks):
            raise Refused(403, "Undo changes files, and this server is read-only. Start it with --ask or --yes.")
        try:
            return Json({"restored": runs.undo(found)})
        except runs.RunConflict as conflict:
            raise Refused(409, str(conflict)) from None

    return router

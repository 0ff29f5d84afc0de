"""What the server tells of a logged run, and what a follow-up takes from one."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import runs
from ..app.assembly import logged_settings
from ..app.settings import Settings
from ..common.keys import redact
from ..errors import EdgeAgentError, ToolError
from ..events import Final, to_dict
from ..tools import Tools
from .bodies import Refused, RunSummary
from .config import ServerConfig, is_read_only

NO_SUCH_RUN = "No such run is logged under the allowed folders."
_REMEMBERED_TURNS = 4
_LINES_AROUND = 5
_ADVICE_TO_THE_MODEL = re.compile(r"\n\[[^\n]*\]\Z")  # on how to read further


def find(config: ServerConfig, run_id: str, field: str = "id") -> runs.Run:
    try:
        run = runs.find_run(run_id)
    except (EdgeAgentError, FileNotFoundError):
        run = None
    if run is None or run.id != run_id or not config.covers(Path(run.root)):
        raise Refused(404, f"{NO_SUCH_RUN} GET /runs lists them.", field)
    return run


def summary(run: runs.Run) -> dict[str, Any]:
    facts = {name: getattr(run, name) for name in RunSummary.model_fields}
    if facts["status"] == "answered" and run.records[-1]["event"].get("done") is False:
        facts["status"] = "unfinished"
    return facts


def detail(config: ServerConfig, run_id: str, skip: int) -> dict[str, Any]:
    run = find(config, run_id)
    facts = summary(run)
    if facts["status"] == "interrupted":  # it may have written more between the reading of its log and its end
        facts = summary(run := find(config, run_id))
    last_event = max((index for index, record in enumerate(run.records) if "event" in record), default=0)
    settings = logged_settings(run)[0]
    return facts | {
        "read_only": is_read_only(settings),
        "events": [to_dict(event) for event in run.events[skip:]],
        "unreported": [write["change"] for write in run.writes_made(since=last_event)],
        "history": run.options.get("history") or [],
        "server": settings.base_url or settings.backend or "embedded",
        "settings": _as_request(config.settings, settings),
    }


def _as_request(own: Settings, used: Settings) -> dict[str, Any]:
    """The fields of a request that would choose these settings again."""
    elsewhere = (used.backend, used.base_url) != (own.backend, own.base_url)
    return {
        "backend": used.backend or (None if used.base_url else "embedded") if elsewhere else None,
        "base_url": used.base_url if elsewhere else None,
        "model": used.model if elsewhere or used.model != own.model else None,
        "max_steps": used.max_steps,
        "policy": [name for name in used.policy if name not in own.policy],
        "read_only": used.read_only,
        "mode": used.mode,
        "files": used.files,
    }


def follow_up(run: runs.Run) -> dict[str, Any]:
    """The options of a run that follows this one. A turn that has no answer, or was undone, is forgotten."""
    if run.status == "running":
        raise Refused(409, "That run is still going. Stop it, or wait for it to end.", "follows")
    history, final = [tuple(turn) for turn in run.options.get("history") or ()], _final(run)
    if final is None or run.status == "undone":
        return {"history": history}
    return {"history": [*history, (run.task, final.answer)][-_REMEMBERED_TURNS:], "earlier": run.events}


def excerpt(config: ServerConfig, run: runs.Run, index: int) -> dict[str, Any]:
    """The lines around one of the answer's sources, read as the tools would read them now."""
    final = _final(run)
    if final is None or index >= len(final.sources):
        raise Refused(404, "The run's answer has no such source.", "index")
    source = final.sources[index]
    start = max((source.line or 1) - _LINES_AROUND, 1)
    tools = Tools(run.root, read_only=True, allow_secrets=config.settings.allow_secrets)
    try:
        text = tools.read_file(source.path, start, start + 2 * _LINES_AROUND)
    except ToolError as error:
        raise Refused(409, f"The source cannot be opened now: {error}") from None
    return asdict(source) | {"text": redact(_ADVICE_TO_THE_MODEL.sub("", text))}


def _final(run: runs.Run) -> Final | None:
    return next((event for event in run.events[-1:] if isinstance(event, Final)), None)

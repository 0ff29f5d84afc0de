"""From settings to an agent. Every interface builds its agent here, so all get the same prompt and tools."""

import os
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .. import runs
from ..agent import ReActAgent
from ..backends import KINDS, Backend, connect
from ..backends.function import TextFunction
from ..common.keys import named_key
from ..common.suggest import did_you_mean
from ..common.token_count import clip
from ..errors import ToolError, UsageError
from ..events import Event
from ..guidance.job import CHECK_SECONDS
from ..protocols.policy import Policy
from ..tools import Approval, Tools
from ..tools.workspace import Workspace
from .config import BackendEntry, load_config, read_text
from .extensions import extra_tools
from .settings import Settings

_READING_TOOLS = ("read_file", "grep", "search_files")
_NOTES_SHARE = 0.1  # of the window, for AGENTS.md
_ASSUMED_WINDOW = 8192
_MAX_NOTES_TOKENS = 8000


def backend_entry(settings: Settings) -> BackendEntry:
    """The back end that the settings choose, completed from the config file."""
    entries = load_config().backends
    name = (settings.backend or ("" if settings.base_url else "embedded")).lower()
    if name and name not in KINDS and name not in entries:
        names = dict.fromkeys((*KINDS, *entries))
        raise UsageError(f"Unknown back end {name!r}.{did_you_mean(name, names)} Choose from: {', '.join(names)}.")
    entry = entries.get(name) or BackendEntry(kind=name or None)
    if settings.base_url and settings.base_url.rstrip("/") != (entry.base_url or "").rstrip("/"):
        # The entry's key, model and window belong to its own URL.
        entry = BackendEntry(kind=entry.kind, base_url=settings.base_url, system=entry.system)
    return replace(entry, model=settings.model or entry.model, window=settings.window or entry.window)


def build_backend(settings: Settings, notify: Callable[[str], None] | None = None) -> Backend:
    entry, key = backend_entry(settings), settings.api_key
    if entry.api_key_env and not key:
        key = named_key(entry.api_key_env, f"the back end {settings.backend}")
    return connect(
        entry.kind,
        model=entry.model,
        base_url=entry.base_url,
        api_key=key,
        temperature=settings.temperature,
        window=entry.window,
        notify=notify,
    )


def build_agent(
    settings: Settings,
    backend: Backend,
    root: str | os.PathLike[str],
    approve: Callable[[Approval], bool | str] | None = None,
) -> ReActAgent:
    """Without `approve`, every change is allowed."""
    workspace = Workspace(root, allow_secrets=settings.allow_secrets)
    tools = Tools(
        root,
        kit="full",
        protect=(*load_config().protect, *settings.protect),
        extra=() if settings.foreign_workspace else extra_tools(settings, workspace),
        only=_READING_TOOLS if settings.foreign_workspace else None,
        read_only=settings.read_only,
        allow_secrets=settings.allow_secrets,
        approve=approve,
    )
    additions = [user_prompt(settings, backend)]
    with suppress(ToolError, OSError):  # what the tools may not read stays out of the prompt too
        if not settings.foreign_workspace:
            additions.insert(0, _workspace_notes(workspace, backend.capabilities.window))
    return ReActAgent(
        backend,
        tools,
        max_steps=settings.max_steps,
        protocol=settings.protocol,
        guidance=settings.guidance,
        policy=[*dict.fromkeys(settings.policy), *map(Policy, additions)],
        mode=settings.mode,
        files=settings.files,
        check=settings.check,
        check_seconds=settings.check_seconds or CHECK_SECONDS,
        keep=settings.keep,
    )


def check_usage(settings: Settings, root: str | os.PathLike[str], task: str = "-", **options: Any) -> str | None:
    """Raises whatever `UsageError` the run would, without the wait for a model. Returns a warning, if it has one."""
    agent = build_agent(settings, TextFunction(lambda _: ""), root)
    with closing(agent.stream(task, **options)) as events:
        next(events)  # a run starts before its first model call
    try:
        _workspace_notes(agent.tools._workspace, None)
    except (ToolError, OSError) as error:
        return f"The workspace's notes are left out: {error}"
    return None


def user_prompt(settings: Settings, backend: Backend) -> str:
    """The user's own additions to the system prompt."""
    for_backend = backend_entry(settings).system or load_config().backends.get(backend.kind, BackendEntry()).system
    from_file = read_text(settings.system_file, "the system file") if settings.system_file else ""
    return "\n".join(filter(None, map(str.strip, (for_backend, from_file, settings.system))))


def _workspace_notes(workspace: Workspace, window: int | None) -> str:
    names = sorted(name for name in os.listdir(workspace.root) if name.lower() == "agents.md")
    if not names:
        return ""
    budget = min(round((window or _ASSUMED_WINDOW) * _NOTES_SHARE), _MAX_NOTES_TOKENS)
    with workspace.open_text(names[0]) as file:
        text = file.read(budget * 16).decode("utf-8-sig", errors="replace")  # more bytes than those tokens take
    notes = clip("\n".join(text.strip().splitlines()), budget, f"\n[Cut. The rest is in {names[0]}.]")
    return notes and f"The project's notes:\n{notes}"


def logged_run(settings: Settings, agent: ReActAgent, task: str, **options: Any) -> Generator[Event, None, None]:
    """`agent.stream(task, **options)`, in the run log, with what `edge-agent resume` needs."""
    named = load_config().mcp  # any other server is a command or a URL, which may hold a key
    kept = asdict(replace(settings, mcp=tuple(name for name in settings.mcp if name in named)))
    del kept["api_key"]
    if len(kept["mcp"]) < len(settings.mcp):
        kept["mcp_allow"] = ()
    return runs.record(agent, task, settings=kept, **options)


def logged_settings(run: runs.Run) -> tuple[Settings, set[str]]:
    """A run's settings without the files in its workspace, which the run itself may have written, and those files."""
    logged = run.options["settings"].items()
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in logged}
    settings = Settings(**{name: value for name, value in values.items() if name in Settings.__annotations__})
    inside = {
        path
        for path in filter(None, (*settings.tools, settings.system_file))
        if any(place.resolve().is_relative_to(run.root) for place in (Path(path), *Path(path).parents))
    }
    tools = tuple(path for path in settings.tools if path not in inside)
    system_file = None if settings.system_file in inside else settings.system_file
    return replace(settings, tools=tools, system_file=system_file), inside

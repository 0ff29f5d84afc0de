"""Which MCP servers are attached, and which of their tools are offered."""

import logging
import os
import re
import shlex
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ...backends.failures import one_line
from ...common.folders import config_file
from ...common.schemas import compact
from ...common.suggest import did_you_mean
from ...common.token_count import clip
from ...errors import UsageError
from ...tools.spec import Effect, ToolSpec
from ..config import Config, McpEntry
from ..settings import Settings

if TYPE_CHECKING:
    from mcp.types import Tool

    from .mcp_client import Connection

_DESCRIPTION_TOKENS = 80


def mcp_tools(settings: Settings, config: Config, taken: set[str]) -> list[Callable[..., Any]]:
    """`taken` holds the names in use, and gains these tools'."""
    if settings.mcp_allow and not settings.mcp:
        raise UsageError("--mcp-allow chooses among the tools of an --mcp server. Name one.")
    functions = []
    known: list[str] = []
    for name in dict.fromkeys([*(name for name, entry in config.mcp.items() if entry.enabled), *settings.mcp]):
        if name in config.mcp:
            # Not in the working folder, where `python -m` or `npx` would load the workspace's code.
            server = _connect(name, config.mcp[name], str(config_file().parent))
        else:
            server = _connect(*_from_flag(name), os.getcwd())
        _check_names(server.entry.allow + server.entry.read_only, [*server.tools, *server.faults])
        allowed = server.entry.allow
        if name in settings.mcp:
            known += [*server.tools, *server.faults]
            allowed = settings.mcp_allow or allowed
        _tell_faults(server, allowed)
        functions += [
            _offer(server, tool, taken) for tool in server.tools.values() if tool.name in (allowed or server.tools)
        ]
    _check_names(settings.mcp_allow, known)
    return functions


def _tell_faults(server: "Connection", allowed: tuple[str, ...]) -> None:
    for tool, fault in list(server.faults.items()):
        if tool in (allowed or server.faults):
            outcome = "is offered with a mended schema" if tool in server.tools else "is left out"
            _warn_once(one_line(f"The tool {tool} of the MCP server {server.name} {outcome}. {fault}", None))


@cache
def _warn_once(line: str) -> None:
    logging.getLogger("edge_agent").warning(line)


def _from_flag(value: str) -> tuple[str, McpEntry]:
    """A name that holds none of the arguments or query, where a key may be, and the entry."""
    if host := re.match(r"https?://(?:[^/?#]*@)?([^/?#]*)", value, re.IGNORECASE):
        return host[1], McpEntry(url=value)
    try:
        command, *args = shlex.split(value)
    except ValueError:
        raise UsageError("--mcp takes a URL, a configured name, or a command with its quotes closed.") from None
    return os.path.basename(command), McpEntry(command=command, args=tuple(args))


@cache
def _connect(name: str, entry: McpEntry, folder: str) -> "Connection":
    if not find_spec("mcp"):
        raise UsageError("MCP needs its SDK. Install it with: pip install 'mcp>=2'")
    from .mcp_client import Connection

    return Connection(name, entry, folder)


def _check_names(names: tuple[str, ...], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(
                f"No MCP tool is called {name!r}.{did_you_mean(name, known)} There are: {', '.join(known)}."
            )


def _offer(server: "Connection", tool: "Tool", taken: set[str]) -> Callable[..., Any]:
    def call(**arguments: Any) -> str:
        return server.call(tool.name, arguments)

    names = (tool.name, f"{server.name}_{tool.name}", f"mcp{len(taken)}_{tool.name}")
    name = next(name for name in map(_plain, names) if name not in taken)
    taken.add(name)
    description = clip(" ".join((tool.description or "").split()), _DESCRIPTION_TOKENS, "…")
    description += "." * description[-1:].isalnum()  # the arguments' notes follow it
    read_only = tool.name in server.entry.read_only or bool(tool.annotations and tool.annotations.read_only_hint)
    effects = Effect.of(read_only=read_only)
    call.__tool__ = ToolSpec(name, description, call, compact(tool.input_schema), effects)  # type: ignore[attr-defined]
    return call


def _plain(name: str) -> str:
    """MCP allows dots and 128 characters, which model servers do not."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]

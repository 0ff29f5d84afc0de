"""The MCP servers that the editor names."""

from collections.abc import Callable
from typing import Any

from acp import schema

from ..app.config import Config, McpEntry, load_config
from ..app.extensions.mcp_tools import mcp_tools
from ..app.settings import Settings
from ..common.folders import config_file
from ..errors import EdgeAgentError, UsageError
from ..tools import Tools
from ..tools.spec import spec_of


def attach(servers: list[Any], tools: Tools, tell: Callable[[str], None]) -> list[Any]:
    """Adds the servers' tools, and returns the servers that work. The editor chose them, so one that fails is told
    of and left out. One that the config file names too is left to its entry there."""
    working = []
    for server in (server for server in servers if server.name not in load_config().mcp):
        try:
            config_file().parent.mkdir(parents=True, exist_ok=True)  # where a server's command runs
            functions = mcp_tools(Settings(), Config(mcp={server.name: _entry(server)}), set(tools._specs))
        except EdgeAgentError as error:
            tell(f"The editor's MCP server {server.name} is left out. {error}")
            continue
        tools._specs.update({spec.name: spec for spec in map(spec_of, functions)})
        working.append(server)
    return working


def _entry(server: Any) -> McpEntry:
    if isinstance(server, schema.McpServerStdio):
        variables = tuple(f"{variable.name}={variable.value}" for variable in server.env)
        return McpEntry(command=server.command, args=tuple(server.args), env=variables)
    if isinstance(server, schema.HttpMcpServer) and not server.headers:
        return McpEntry(url=server.url)
    raise UsageError("Only a command or a URL without headers can be used. Add it to the config file with its key.")

"""The tools that a user adds: from Python files, installed packages and MCP servers, and `run_python`."""

import threading
from collections.abc import Callable
from typing import Any

from ...errors import UsageError
from ...tools import tool_names
from ...tools.spec import spec_of
from ...tools.workspace import Workspace
from ..config import load_config
from ..settings import Settings
from .mcp_tools import mcp_tools
from .python_tools import file_tools, installed_tools
from .run_python import python_tool

_loading = threading.Lock()  # each source is loaded once, however many threads ask at a time


def extra_tools(settings: Settings, workspace: Workspace) -> list[Callable[..., Any]]:
    config = load_config()
    with _loading:
        functions = [*installed_tools(), *(f for path in (*config.tools, *settings.tools) for f in file_tools(path))]
        functions = list(dict.fromkeys(functions))
        if settings.run_python or settings.unsafe_python:
            functions.append(python_tool(workspace, unsafe=settings.unsafe_python))
        taken = {*tool_names(), "web_search"}
        for function in functions:
            name = spec_of(function).name
            if name in taken:
                raise UsageError(f"There are two tools called {name}. Rename yours.")
            taken.add(name)
        return functions + mcp_tools(settings, config, taken)

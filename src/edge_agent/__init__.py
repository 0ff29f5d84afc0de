"""A ReAct agent with confined file tools that makes small local models work."""

from typing import Any

from . import events, react_loop
from .agent import ReActAgent
from .app.shortcuts import MAX_STEPS, run, run_tool_calling
from .backends import connect
from .errors import BackendError, EdgeAgentError, ToolError, UsageError
from .guidance import Guidance
from .protocols.policy import Policy
from .protocols.text import REACT_SYSTEM
from .runs import record
from .tools import Approval, Tools, openai_schemas, tool, tool_docs, tool_names, web_search_available

__all__ = [
    "MAX_STEPS",
    "OPENAI_SCHEMAS",
    "REACT_SYSTEM",
    "TOOL_NAMES",
    "Approval",
    "BackendError",
    "EdgeAgentError",
    "Guidance",
    "Policy",
    "ReActAgent",
    "ToolError",
    "Tools",
    "UsageError",
    "connect",
    "events",
    "openai_schemas",
    "react_loop",
    "record",
    "run",
    "run_tool_calling",
    "tool",
    "tool_docs",
    "tool_names",
    "web_search_available",
]

TOOL_NAMES: tuple[str, ...]
OPENAI_SCHEMAS: tuple[dict[str, Any], ...]


def __getattr__(name: str) -> Any:
    """The two constants are made on use, since they depend on a key and the schemas need pydantic."""
    if name == "TOOL_NAMES":
        return tuple(tool_names())
    if name == "OPENAI_SCHEMAS":
        return tuple(openai_schemas())
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

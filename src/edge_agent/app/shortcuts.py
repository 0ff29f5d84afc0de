"""The native protocol in one call."""

import os
from collections.abc import Callable
from typing import Any

from ..agent import ReActAgent
from ..backends import from_openai_client
from ..backends.function import ToolCallingFunction
from ..common.messages import Message
from ..tools import Tools
from ..tools.spec import declared_tools, spec_of

MAX_STEPS = 8
_EXHAUSTED = "Stopped: step budget exhausted."


class _BudgetSpent(Exception):
    pass


def run(llm_call: Callable[[list[Message], list[dict[str, Any]]], Message], user_msg: str) -> str:
    """Answers with the `@tool` functions. `llm_call(messages, specs)` returns an assistant message."""

    def end_when_spent(messages: list[Message], specs: list[dict[str, Any]]) -> Message:
        if next(calls, None) is None:
            raise _BudgetSpent  # in place of the closing call
        return llm_call(messages, specs)

    calls = iter(range(MAX_STEPS))
    functions = list(declared_tools.values())
    tools = Tools(extra=functions, only=[spec_of(function).name for function in functions])
    agent = ReActAgent(
        ToolCallingFunction(end_when_spent), tools, max_steps=MAX_STEPS, protocol="native", guidance="off"
    )
    try:
        return str(agent.run(user_msg))
    except _BudgetSpent:
        return _EXHAUSTED


def run_tool_calling(client: Any, model: str, task: str, *, root: str | os.PathLike[str] = ".") -> str:
    """Answers with the file tools, through an OpenAI client."""
    brain = from_openai_client(client, model)
    return str(ReActAgent(brain, Tools(root), max_steps=MAX_STEPS, protocol="native", guidance="light").run(task))

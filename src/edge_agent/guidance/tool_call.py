"""One call of a tool, with the events before and after it."""

import time
from collections.abc import Generator
from typing import Any

from .. import events as ev
from ..common.keys import redact, redact_data
from ..protocols.base import ToolCall
from .hooks import Hooks
from .model_call import Cost, ms_since


def call_tool(
    hooks: Hooks, n: int, call: ToolCall, prompt: str, cost: Cost
) -> Generator[ev.Event, None, ev.Observation]:
    chosen = redact_data({"action": call.name, "input": call.args})
    yield ev.Step(n=n, thought=redact(call.thought), **chosen, **cost)
    acting, result = time.monotonic(), hooks.act(call)
    cost["latency_ms"] += ms_since(acting)
    seen: dict[str, Any] = {"text": result.text, "error": result.failed, "changes": result.changes}
    yield (observation := ev.Observation(n=n, prompt=prompt, **chosen, **seen, **cost))
    return observation

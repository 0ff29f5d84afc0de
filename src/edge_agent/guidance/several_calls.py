"""Several calls of the user's own tools in one step. Asked for one at a time, a small model stops after the first."""

import json
from contextlib import suppress

from ..common.messages import Reply
from ..protocols.base import ToolCall
from ..protocols.text import ACTION
from .hook import Hook, Menu


class SeveralCalls(Hook):
    """Only under a constraint: a free model's second call rests on a result that it made up."""

    def narrow(self, menu: Menu) -> None:
        menu.several = [spec.name for spec in self.run.own_tools]

    def read(self, reply: Reply) -> list[ToolCall] | None:
        run = self.run
        if not (run.constraint and run.own_tools):
            return None
        first, *others = reply.text.split(f"}}\n{ACTION}")
        parts = "}\0".join([first, *(ACTION + other for other in others)]).split("\0")
        if run.constraint == "schema":
            with suppress(ValueError, RecursionError):
                parts = list(map(json.dumps, steps)) if isinstance(steps := json.loads(reply.text), list) else []
        parsed = [run.protocol.parse(Reply({"role": "assistant", "content": part}), run.specs) for part in parts]
        calls = [step[0] for step in parsed if isinstance(step, list)]
        if len(parts) < 2 or len(calls) < len(parts) or not reply.text.startswith((ACTION, "Thought", "[")):
            return None
        return list({(call.name, json.dumps(call.args, sort_keys=True)): call for call in calls}.values())

"""Several calls of the user's own tools in one step. Asked for one at a time, a small model stops after the first."""

import json
import re
from contextlib import suppress

from ..common.messages import Reply
from ..protocols.base import ToolCall
from ..protocols.tagged import CLOSE, OPEN
from ..protocols.text import ACTION
from .hook import Hook, Menu

_BETWEEN_CALLS = re.compile(f"(?<=}})\n(?={ACTION})|(?<={CLOSE})\n(?={OPEN})")


class SeveralCalls(Hook):
    """Only under a constraint: a free model's second call rests on a result that it made up."""

    def narrow(self, menu: Menu) -> None:
        menu.several = [spec.name for spec in self.run.own_tools]

    def read(self, reply: Reply) -> list[ToolCall] | None:
        run = self.run
        if not (run.constraint and run.own_tools):
            return None
        parts = _BETWEEN_CALLS.split(reply.text)
        if run.constraint == "schema":
            with suppress(ValueError, RecursionError):
                parts = list(map(json.dumps, steps)) if isinstance(steps := json.loads(reply.text), list) else []
        parsed = [run.protocol.parse(Reply({"role": "assistant", "content": part}), run.specs) for part in parts]
        calls = [step[0] for step in parsed if isinstance(step, list)]
        is_a_step = reply.text.startswith((ACTION, "Thought", "[")) or CLOSE in reply.text
        if len(parts) < 2 or len(calls) < len(parts) or not is_a_step:
            return None
        return list({(call.name, json.dumps(call.args, sort_keys=True)): call for call in calls}.values())

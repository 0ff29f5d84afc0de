"""For a client that knows only `step` and `observation`: the runtime's own steps in those terms."""

from typing import Any

from ..events import Check, Event, Look, Observation, Step, to_dict

_THOUGHT = "The runtime took this step by itself."


class PlainSteps:
    """Numbers the steps of one run in the order in which they are sent, since a client may pair them by `n`."""

    def __init__(self) -> None:
        self._added = 0
        self._last = 0  # the model's latest step

    def __call__(self, event: Event) -> list[dict[str, Any]]:
        if isinstance(event, Check):
            text = f"Verdict: {event.verdict.replace('_', ' ')}\n{event.text}".strip()
            event = Look(action="check", input={"command": event.command}, text=text)
        if not isinstance(event, Look):
            data = to_dict(event)
            self._last = data["n"] if event.type in ("step", "nudge") else self._last
            return [data | {"n": data["n"] + self._added} if "n" in data else data]
        self._added += 1
        call: dict[str, Any] = {"n": self._last + self._added, "action": event.action, "input": event.input}
        return [to_dict(Step(thought=_THOUGHT, **call)), to_dict(Observation(text=event.text, **call))]

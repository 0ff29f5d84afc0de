"""Keeping a request's own key out of the events, and so out of the page and the log."""

import json
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from ..agent import ReActAgent
from ..events import Event, Token, from_dict, to_dict

_SHORTEST_KEY = 8  # a shorter one is a placeholder, such as "ollama", and may be an ordinary word
_MASK = "[key]"


def mask(text: str, key: str | None) -> str:
    return text.replace(key, _MASK) if key and len(key) >= _SHORTEST_KEY else text


def mask_data(data: Any, key: str | None) -> Any:
    """JSON data without the key."""
    if key is None or mask(key, key) == key or json.dumps(key)[1:-1] not in json.dumps(data):
        return data
    if isinstance(data, dict):
        return {mask(name, key): mask_data(value, key) for name, value in data.items()}
    return mask(data, key) if isinstance(data, str) else [mask_data(item, key) for item in data]


def mask_events(agent: ReActAgent, key: str | None) -> None:
    """From now on the agent's events are masked, before the log or anything else sees them."""
    if key is None or mask(key, key) == key:
        return
    stream = agent.stream

    def masked(task: str, **options: Any) -> Generator[Event, None, None]:
        held = ""  # the end of what the model wrote, for as long as it could be the start of the key
        with closing(stream(mask(task, key), **options)) as events:
            for event in events:
                if isinstance(event, Token):
                    text = mask(held + event.text, key)
                    starts = range(max(len(text) - len(key), 0), len(text) + 1)
                    cut = next(at for at in starts if key.startswith(text[at:]))
                    held, last = text[cut:], event
                    yield replace(event, text=text[:cut])
                    continue
                if held and event.type != "progress":
                    yield replace(last, text=held)
                    held = ""
                yield from_dict(mask_data(to_dict(event), key))

    agent.stream = masked  # type: ignore[method-assign]

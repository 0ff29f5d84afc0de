"""A step as one JSON object: `{"name": ..., "arguments": ...}`, LangChain's and OpenAI's shapes, and their kin."""

import json
import re
from typing import Any

from ..literals import as_arguments, read_value
from ..markers import starts_line
from ..names import is_finish, make_answer, make_step
from ..steps import Answer, Call, Malformed, Reader, Reading, pattern

_NAME_KEYS = ("action", "tool", "toolname", "function", "functionname", "recipientname", "name")
_ARGUMENT_KEYS = ("actioninput", "arguments", "parameters", "args", "toolinput", "input", "params", "toolargs")
_WRAPPER_KEYS = ("toolcalls", "toolcall", "functioncall", "function", "tooluse", "action", "tool", "message")
_ANSWER_KEYS = ("finalanswer", "answer")
_THOUGHT_KEYS = ("thought", "thoughts", "reasoning")
_STEP_KEY = pattern(r"[\"'{\s](?:action|tool|function|name|arguments|parameters)\w{0,12}[\"']?:")


def read_envelope(text: str, at: int, *, announced: bool) -> Reading:
    """Where a tag or label has `announced` a call, a name alone is a call without arguments."""
    value, end = read_value(text, at)
    step = _step_in(value, announced)
    return Reading("step" if step or announced else "text", end, step)


def _first(fields: dict[str, Any], keys: tuple[str, ...], *kinds: type) -> Any:
    return next((fields[key] for key in keys if isinstance(fields.get(key), kinds)), None)


def _step_in(value: Any, announced: bool, thought: str = "") -> Call | Answer | None:
    if isinstance(value, list) and value:
        return _step_in(value[0], announced, thought)
    if not isinstance(value, dict):
        return None
    fields = {re.sub(r"[ _-]", "", key).lower(): item for key, item in value.items()}
    thought = _first(fields, _THOUGHT_KEYS, str) or thought
    name = _first(fields, _NAME_KEYS, str)
    if name is not None and (step := _named_step(name, fields, announced, thought)):
        return step
    if inner := _first(fields, _WRAPPER_KEYS, dict, list):
        return _step_in(inner, announced or "toolcalls" in fields, thought)
    answer = _first(fields, _ANSWER_KEYS, str, int, float)
    return None if answer is None else make_answer(_as_text(answer), thought)


def _named_step(name: str, fields: dict[str, Any], announced: bool, thought: str) -> Call | Answer | None:
    key = next((key for key in _ARGUMENT_KEYS if key in fields), None)
    if key is None:
        bare = announced and not is_finish(name) and fields.keys() <= {*_NAME_KEYS, *_THOUGHT_KEYS, "id", "type"}
        return make_step(name, {}, thought) if bare else None
    given = fields[key]
    if is_finish(name) and not isinstance(given, dict):
        return None if given is None else make_answer(_as_text(given), thought)
    args = {} if given in (None, "", []) else as_arguments(given)
    if args is None or (key == "parameters" and "description" in fields and "properties" in args):
        return None  # the latter is a tool's schema, echoed
    return make_step(name, args, thought)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _read_bare(text: str, found: re.Match[str]) -> Reading:
    own_line = starts_line(text, found.start())
    try:
        reading = read_envelope(text, found.start("object"), announced=False)
    except Malformed as stop:
        if own_line and _STEP_KEY.search(text, found.start(), stop.at):
            raise
        return Reading("text", stop.at)
    return reading._replace(kind="maybe") if reading.step and not own_line else reading


READERS = (
    Reader(pattern(r"(?:\[\s{0,40})?(?P<object>\{)(?=\s{0,80}[\"'“]?\w[\w -]{0,40}[\"'”]?\s{0,4}:)"), _read_bare),
)

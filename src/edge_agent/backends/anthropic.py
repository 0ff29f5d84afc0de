"""Anthropic's Messages API."""

from dataclasses import replace
from typing import ClassVar

from ..common.messages import Message, Request
from ..errors import BackendError
from ..events import Tokens
from .base import Capabilities
from .draft import Call, Draft, arguments_object, arguments_text
from .metadata import Options
from .remote import Remote
from .wire import Json, Server

_BLOCKS = "_anthropic_blocks"  # a reply that holds thinking must go back exactly as it came
_MAX_TOKENS = 8192  # the field is required
_TEXT_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class Anthropic(Remote):
    kind = "anthropic"
    optional: ClassVar[dict[str, str]] = {field: field for field in ("temperature", "stop_sequences", "cache_control")}

    def __init__(self, server: Server, options: Options, model: str) -> None:
        super().__init__(server, options, model, Capabilities(options.window, native_tools=True))
        server.headers = {"anthropic-version": "2023-06-01"} | ({"x-api-key": server.key} if server.key else {})

    def _prepare(self, request: Request) -> tuple[str, Json]:
        body: Json = {
            "model": self.model,
            "max_tokens": request.max_tokens or _MAX_TOKENS,
            "messages": _turns(request.messages),
            "stream": True,
            "temperature": min(request.temperature or self._options.temperature, 1),
            "cache_control": {"type": "ephemeral"},
        }
        if system := "\n\n".join(message["content"] for message in request.messages if message["role"] == "system"):
            body["system"] = system
        if stops := [stop for stop in request.stop if stop.strip()]:
            body["stop_sequences"] = stops
        if request.tools:
            body["tools"] = [_tool(schema["function"]) for schema in request.tools]
            if not request.tools_allowed:
                body["tool_choice"] = {"type": "none"}
        return f"{self._server.root}/v1/messages", body

    def _read(self, event: Json, draft: Draft) -> None:
        match event.get("type"):
            case "message_start":
                _count(event["message"].get("usage") or {}, draft)
            case "content_block_start":
                _open(event["index"], event["content_block"], draft)
            case "content_block_delta":
                _extend(event["index"], event["delta"], draft)
            case "message_delta":
                _count(event.get("usage") or {}, draft)
                _finish(event["delta"].get("stop_reason"), draft)
            case "message":  # not streamed
                for index, block in enumerate(event["content"]):
                    _open(index, block, draft)
                _count(event.get("usage") or {}, draft)
                _finish(event.get("stop_reason") or "end_turn", draft)


def _open(index: int, block: Json, draft: Draft) -> None:
    draft.blocks[index] = block
    draft.think(block.get("thinking") or "")
    draft.write(block.get("text") or "")
    if block["type"] == "tool_use":
        call = Call(str(block["id"]), str(block["name"]), arguments_text(block.get("input") or None))
        draft.calls_by_index[index] = call
        draft.calls.append(call)


def _extend(index: int, delta: Json, draft: Draft) -> None:
    if delta["type"] == "input_json_delta":
        draft.calls_by_index[index].arguments += delta["partial_json"]
    elif field := _TEXT_FIELDS.get(delta["type"]):
        draft.blocks[index][field] = (draft.blocks[index].get(field) or "") + delta[field]
        draft.think(delta.get("thinking") or "")
        draft.write(delta.get("text") or "")


def _count(usage: Json, draft: Draft) -> None:
    tokens = draft.tokens or Tokens()
    if usage.get("input_tokens") is not None:
        read = int(usage["input_tokens"]) + int(usage.get("cache_creation_input_tokens") or 0)
        tokens = Tokens(read, int(usage.get("cache_read_input_tokens") or 0))
    draft.tokens = replace(tokens, written=int(usage.get("output_tokens") or 0))


def _finish(reason: str | None, draft: Draft) -> None:
    if reason in ("refusal", "schema_enforcement_failed"):
        raise BackendError(f"The model gave no usable reply ({reason}). Reword the task, or use another model.")
    if not reason:
        return
    for index, call in draft.calls_by_index.items():
        draft.blocks[index]["input"] = arguments_object(call.arguments)
    blocks = list(draft.blocks.values())
    if not draft.cut and any(block["type"] in ("thinking", "redacted_thinking") for block in blocks):
        draft.private[_BLOCKS] = blocks
    draft.finish(truncated=reason in ("max_tokens", "model_context_window_exceeded"))


def _tool(function: Json) -> Json:
    schema = function.get("parameters") or {"type": "object", "properties": {}}
    return {"name": function["name"], "description": function.get("description") or "", "input_schema": schema}


def _turns(messages: list[Message]) -> list[Json]:
    """Neighbours of one role are joined, and in a user's turn the tool results come first."""
    turns: list[Json] = []
    for message in messages:
        if message["role"] == "system" or not (blocks := _blocks(message)):
            continue
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += blocks
        turns[-1]["content"].sort(key=lambda block: block["type"] != "tool_result")
    return turns


def _blocks(message: Message) -> list[Json]:
    text = message.get("content") or ""
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text}
        return [result | {"is_error": True} if text.startswith("ERROR") else result]
    calls = {call["id"]: call["function"] for call in message.get("tool_calls") or []}
    blocks = message.get(_BLOCKS) or [
        {"type": "text", "text": text},
        *(
            {"type": "tool_use", "id": key, "name": call["name"], "input": arguments_object(call.get("arguments"))}
            for key, call in calls.items()
        ),
    ]
    # Blank text is refused, and so is a call that the loop dropped and hence never answered.
    return [
        block
        for block in blocks
        if (block["type"] != "text" or block["text"].strip()) and (block["type"] != "tool_use" or block["id"] in calls)
    ]

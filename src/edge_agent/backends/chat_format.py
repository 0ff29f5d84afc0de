"""OpenAI's Chat Completions format, which most servers speak."""

from typing import Any

from ..common.messages import Message, Request
from ..events import Tokens
from .base import Waiting
from .draft import Call, Draft, arguments_text
from .streamed_calls import add_piece


def chat_body(model: str, request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model, "messages": public(request.messages)}
    if request.tools:
        body["tools"] = list(request.tools)
        if not request.tools_allowed:
            body["tool_choice"] = "none"
    return body


def public(messages: list[Message]) -> list[Message]:
    """Without what another back end kept in them for itself."""
    return [{key: value for key, value in message.items() if not key.startswith("_")} for message in messages]


def without_system_role(messages: list[Message]) -> list[Message]:
    """For a chat template that has none: the system's text opens the first user message."""
    system = [message["content"] for message in messages if message["role"] == "system"]
    rest = [message for message in messages if message["role"] != "system"]
    if rest and rest[0]["role"] == "user":
        return [{**rest[0], "content": "\n\n".join([*system, rest[0]["content"]])}, *rest[1:]]
    return [{"role": "user", "content": "\n\n".join(system)}, *rest]


def read_chunk(chunk: dict[str, Any], draft: Draft) -> None:
    """Takes a streamed chunk or a whole response."""
    read_counts(chunk, draft)
    for choice in (chunk.get("choices") or [])[:1]:
        whole = choice.get("delta") is None and choice.get("message") is not None
        part = (choice["message"] if whole else choice.get("delta")) or {}
        draft.think(part.get("reasoning_content") or part.get("reasoning") or "")
        content = part.get("content") or part.get("refusal") or ""
        draft.write("".join(piece.get("text", "") for piece in content) if isinstance(content, list) else content)
        for piece in part.get("tool_calls") or []:
            if whole:
                draft.calls.append(_call(piece))
            else:
                add_piece(draft, piece.get("index") or 0, _call(piece))
        reason = choice.get("finish_reason")
        if (reason or whole) and reason not in ("error", "abort"):
            draft.finish(truncated=reason in ("length", "content_filter"))


def read_counts(chunk: dict[str, Any], draft: Draft) -> None:
    """Usage, or llama-server's timings and progress."""
    if progress := chunk.get("prompt_progress"):
        draft.progress = Waiting(int(progress["processed"]), int(progress["total"]))
    timings, usage = chunk.get("timings") or {}, chunk.get("usage") or {}
    if "prompt_n" in timings:
        read, cached, written = (int(timings.get(name) or 0) for name in ("prompt_n", "cache_n", "predicted_n"))
        draft.tokens = Tokens(read, cached, written)
    elif usage.get("prompt_tokens"):
        cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
        draft.tokens = Tokens(int(usage["prompt_tokens"]) - cached, cached, int(usage.get("completion_tokens") or 0))


def _call(piece: dict[str, Any]) -> Call:
    function = piece.get("function") or {}
    return Call(str(piece.get("id") or ""), str(function.get("name") or ""), arguments_text(function.get("arguments")))

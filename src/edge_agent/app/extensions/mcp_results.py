"""An MCP result as the text that the model reads."""

import json
from contextlib import suppress
from typing import Any

from mcp.types import CallToolResult


def result_text(result: CallToolResult) -> str:
    parts = []
    for block in result.content:
        inner = getattr(block, "resource", block)
        text = getattr(inner, "text", None)
        parts.append(text if isinstance(text, str) else f"[{block.type}: {getattr(inner, 'uri', 'not shown')}]")
    if result.structured_content is not None and not _is_spelled_out(result.structured_content, parts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts)


def _is_spelled_out(data: Any, texts: list[str]) -> bool:
    """Servers should repeat the data as text. The SDK wraps a plain value, and gives a list item by item."""
    values = list(map(_json_value, texts))
    plain = data["result"] if isinstance(data, dict) and list(data) == ["result"] else data
    return bool(texts) and (data in values or plain in (*texts, *values, texts, values))


def _json_value(text: str) -> Any:
    """The text as JSON, or else the JSON object inside it, or else the text."""
    for candidate in (text, text[text.find("{") : text.rfind("}") + 1]):
        with suppress(ValueError, RecursionError):
            return json.loads(candidate)
    return text

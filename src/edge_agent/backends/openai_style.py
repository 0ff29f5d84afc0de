"""Servers that speak Chat Completions: any unknown one, and OpenAI, vLLM and NVIDIA Build with their quirks."""

from typing import ClassVar

from ..common.messages import Request
from .base import Capabilities
from .chat_format import chat_body, read_chunk
from .draft import Draft
from .listing import choose_model
from .metadata import Options, dig
from .remote import Remote
from .wire import Json, Server

NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
_MOST_STOPS = 4


class ChatServer(Remote):
    optional: ClassVar[dict[str, str]] = {
        **{field: field for field in ("stop", "temperature", "stream_options", "reasoning_effort")},
        "chat_template_kwargs": "chat_template(_kwargs)?",
        "max_tokens": "max_completion_tokens|max_tokens' is not supported",
        "max_completion_tokens": "max_completion_tokens",
        "response_format": "response_format",
    }

    def _prepare(self, request: Request) -> tuple[str, Json]:
        body = chat_body(self.model, request)
        body |= {
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": request.temperature or self._options.temperature,
        }
        if request.stop:
            body["stop"] = list(request.stop[:_MOST_STOPS])
        if request.max_tokens:
            body["max_tokens"] = request.max_tokens
        if request.json_schema is not None and not request.grammar:
            schema = {"name": "reply", "schema": request.json_schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self.local:
            body |= NO_THINKING
        self._extend(body, request)
        return f"{self._server.api}/chat/completions", body

    def _extend(self, body: Json, request: Request) -> None:
        """Adds what only this kind of server takes."""

    def _relax(self, body: Json, field: str) -> None:
        if field == "response_format":  # strict mode takes only a subset of JSON Schema
            body[field]["json_schema"]["strict"] = False
        elif field.startswith("max_"):
            body["max_completion_tokens" if field == "max_tokens" else "max_tokens"] = body.pop(field)
        else:
            del body[field]

    def _read(self, event: Json, draft: Draft) -> None:
        read_chunk(event, draft)


class Unknown(ChatServer):
    kind = "openai-style"

    def __init__(self, server: Server, options: Options, listed: list[Json]) -> None:
        entry = choose_model(listed, options)
        told = (dig(entry, name, of=int) for name in ("max_model_len", "context_length", "context_window"))
        super().__init__(server, options, entry["id"], Capabilities(next(filter(None, told), options.window)))
        self.local = server.private


class Vllm(ChatServer):
    kind = "vllm"
    local = True

    def __init__(self, server: Server, options: Options, listed: list[Json]) -> None:
        entry = choose_model(listed, options)
        window = dig(entry, "max_model_len", of=int) or options.window
        super().__init__(server, options, entry["id"], Capabilities(window, "grammar"))

    def _extend(self, body: Json, request: Request) -> None:
        if request.grammar:
            body["structured_outputs"] = {"grammar": request.grammar}


class OpenAI(ChatServer):
    kind = "openai"

    def __init__(self, server: Server, options: Options, model: str) -> None:
        super().__init__(server, options, model, Capabilities(options.window, "schema", native_tools=True))

    def _extend(self, body: Json, request: Request) -> None:
        if request.max_tokens:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if request.tools:  # current models take function tools here only so; older ones refuse it, and it is dropped
            body["reasoning_effort"] = "none"


class Nvidia(ChatServer):
    kind = "nvidia"
    url = "https://integrate.api.nvidia.com/v1"

    def __init__(self, server: Server, options: Options, model: str) -> None:
        super().__init__(server, options, model, Capabilities(options.window))
        hosted = server.api == self.url
        server.pending_url = "https://api.nvcf.nvidia.com/v2/nvcf/pexec/status" if hosted else f"{server.api}/status"

    def _extend(self, body: Json, request: Request) -> None:
        body.setdefault("max_tokens", 4096)  # the service's own default cuts replies short

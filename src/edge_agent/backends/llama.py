"""llama.cpp's server. It is also what the embedded engine runs."""

import math
from collections.abc import Generator
from dataclasses import replace
from urllib.parse import urlencode

from ..common.messages import Reply, Request
from .base import Capabilities, Delta, Waiting
from .chat_format import chat_body, read_counts
from .draft import Draft
from .failures import BrokenReply
from .listing import Listing, choose_model
from .metadata import Options, dig, metadata
from .openai_style import NO_THINKING, ChatServer
from .wire import Json, Server

# The chat template that the embedded engine gives to a base model, and where such a model's turn ends.
TRANSCRIPT = (
    "{% for message in messages %}{{ message['role'] | capitalize }}:\n{{ message['content'] }}\n\n{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Assistant:\\n' }}{% endif %}"
)
_NEXT_TURN = ("\n\nUser:", "\n\nSystem:", "\n\nAssistant:")
# The template of gpt-oss stops inside the turn's header, where the model would name a channel.
_OPEN_HEADER, _FINAL_CHANNEL = "<|start|>assistant", "<|channel|>final<|message|>"
_TAGGED_CALL = r'<tool_call>\n{"name": '  # as a template's source spells it


class Llama(ChatServer):
    kind = "llama"
    local = True

    def __init__(self, server: Server, options: Options, listed: list[Json]) -> None:
        model = choose_model(listed, options)["id"]
        # A server that routes between several models needs to be told which one is meant.
        query = f"?{urlencode({'model': model})}" if any("status" in entry for entry in listed) else ""
        props = metadata(server, f"{server.root}/props{query}", options)
        trial = {"model": model, "messages": [{"role": "user", "content": "?"}]}
        has_prefill = bool(dig(metadata(server, f"{server.root}/apply-template", options, trial), "prompt", of=str))
        native_tools = dig(props, "chat_template_caps", "supports_tools", of=bool)
        template = dig(props, "chat_template", of=str) or ""
        parameters = dig(props, "default_generation_settings", "params", of=dict) or {}
        capabilities = Capabilities(
            window=dig(props, "default_generation_settings", "n_ctx", of=int) or options.window,
            constraint="grammar",
            prefill=has_prefill,
            native_tools=native_tools,
            call_tags=bool(has_prefill and native_tools and _TAGGED_CALL in template.replace('\\"', '"')),
            token_odds=has_prefill and "n_probs" in parameters,
        )
        super().__init__(server, options, model, capabilities)
        self._listing = Listing(server, takes_any_name=not query)
        self._transcript = template == TRANSCRIPT

    def stream(self, request: Request) -> Generator[Waiting | Delta | Reply, None, None]:
        return super().stream(replace(request, stop=request.stop + _NEXT_TURN) if self._transcript else request)

    def _prompt(self, request: Request) -> str:
        body = chat_body(self.model, replace(request, tools_allowed=True)) | NO_THINKING
        prompt = self._server.ask(f"{self._server.root}/apply-template", body).get("prompt")
        if not isinstance(prompt, str):
            raise BrokenReply(f"{self._server.root} did not apply its chat template. See the server's log.")
        return prompt + _FINAL_CHANNEL * prompt.endswith(_OPEN_HEADER)

    def _prepare(self, request: Request) -> tuple[str, Json]:
        if not (self.capabilities.prefill and (request.prefill or request.grammar or request.token_odds)):
            return super()._prepare(request)
        # The chat endpoint passes a prefill through the template, which may trim it, and the reply through a
        # parser of the model's own call format. Plain completion does neither.
        body: Json = {
            "model": self.model,
            "prompt": self._prompt(request) + request.prefill,
            "stream": True,
            "temperature": request.temperature or self._options.temperature,
            "n_predict": request.max_tokens or -1,
        }
        if request.json_schema is not None and not request.grammar:
            body["json_schema"] = request.json_schema
        if request.token_odds or request.written_odds:
            body["n_probs"] = request.token_odds or 1
        self._extend(body, request)
        return f"{self._server.root}/completion", body

    def _extend(self, body: Json, request: Request) -> None:
        body |= {"cache_prompt": True, "return_progress": True}
        if request.stop:
            body["stop"] = list(request.stop)
        if request.grammar:
            body["grammar"] = request.grammar

    def _read(self, event: Json, draft: Draft) -> None:
        if "choices" in event:
            super()._read(event, draft)
            return
        read_counts(event, draft)
        written = event.get("completion_probabilities") or ()
        draft.written_odds += [(token["token"], float(token["logprob"])) for token in written]
        for first in () if draft.token_odds else written[:1]:
            draft.token_odds = {rival["token"]: math.exp(rival["logprob"]) for rival in first.get("top_logprobs", ())}
        draft.write(event.get("content") or "")
        if event.get("stop"):
            draft.finish(truncated=event.get("stop_type") == "limit" or bool(event.get("truncated")))

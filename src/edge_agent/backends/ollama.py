"""Ollama, by its native API: the OpenAI-style one cannot set the window, and drops messages that do not fit."""

import re
from dataclasses import replace

from ..common.messages import Message, Request
from ..errors import BackendError
from ..events import Tokens
from .base import Capabilities
from .draft import Call, Draft, arguments_object, arguments_text
from .listing import Listing, choose_model
from .metadata import Options, dig, metadata
from .remote import Remote
from .wire import Json, Server

_DEFAULT_WINDOW = 8192
_KEEPS_FORMAT_SINCE = (0, 31, 2)


class Ollama(Remote):
    kind = "ollama"
    local = True

    def __init__(self, server: Server, options: Options, listed: list[Json]) -> None:
        running = dig(metadata(server, f"{server.root}/api/ps", options), "models", of=list) or []
        loaded = {dig(entry, "name", of=str): dig(entry, "context_length", of=int) for entry in running}
        model = choose_model(sorted(listed, key=lambda entry: entry["id"] not in loaded), options, "")["id"]
        if not model:
            raise BackendError(f"Ollama at {server.root} lists no model. Fetch one with `ollama pull`.")
        shown = metadata(server, f"{server.root}/api/show", options, {"model": model})
        architecture = dig(shown, "model_info", "general.architecture", of=str)
        longest = dig(shown, "model_info", f"{architecture}.context_length", of=int)
        modelfile = re.search(r"^num_ctx\s+(\d+)", dig(shown, "parameters", of=str) or "", re.MULTILINE)
        # Asking for another window than that of the loaded model would make Ollama load it again.
        window = options.window or loaded.get(model) or loaded.get(f"{model}:latest")
        window = window or (int(modelfile[1]) if modelfile else _DEFAULT_WINDOW)
        abilities = dig(shown, "capabilities", of=list)
        tools = "tools" in abilities if abilities else None
        parser = re.search(r"^PARSER (\S+)", dig(shown, "modelfile", of=str) or "", re.MULTILINE)
        family = f"{model} {architecture} {parser and parser[1]}".lower()
        # gpt-oss cannot stop thinking: told to, and given a format, it replies with nothing.
        self._think = "low" if re.search(r"gpt-?oss|harmony", family) else False
        can = Capabilities(min(window, longest or window), "schema", False, tools)
        if re.search(r"qwen3\.?5", family) and (version := _version(server, options)) < _KEEPS_FORMAT_SINCE:
            # It applies the format only after thinking, which takes a small machine minutes for each step.
            can = replace(can, constraint=None)
            old, new = (".".join(map(str, numbers)) for numbers in (version, _KEEPS_FORMAT_SINCE))
            options.notify(f"Ollama {old} cannot hold {model} to a format, so steps may fail. Get {new} or later.")
        super().__init__(server, options, model, can)
        self._listing = Listing(server, how_to_fetch="Fetch it with `ollama pull {}`.")

    def _prepare(self, request: Request) -> tuple[str, Json]:
        settings: Json = {
            "num_ctx": self.capabilities.window,
            "temperature": request.temperature or self._options.temperature,
            # Ollama penalises repeats unless told not to, but an edit or a cited line has to repeat the prompt.
            "repeat_penalty": 1,
            "presence_penalty": 0,
            "frequency_penalty": 0,
        }
        if request.stop:
            settings["stop"] = list(request.stop)
        if request.max_tokens:
            settings["num_predict"] = request.max_tokens
        body: Json = {"model": self.model, "messages": _messages(request.messages), "options": settings}
        body |= {"stream": True, "think": self._think, "truncate": False, "shift": False}
        if request.tools and request.tools_allowed:  # there is no tool_choice
            body["tools"] = request.tools
        if request.json_schema is not None:
            body["format"] = request.json_schema
        return f"{self._server.root}/api/chat", body

    def _read(self, event: Json, draft: Draft) -> None:
        message = event.get("message") or {}
        draft.think(message.get("thinking") or "")
        draft.write(message.get("content") or "")
        for call in message.get("tool_calls") or []:
            name, arguments = str(call["function"]["name"]), arguments_text(call["function"].get("arguments"))
            draft.calls.append(Call(str(call.get("id") or ""), name, arguments))
        if event.get("done"):
            draft.tokens = Tokens(int(event.get("prompt_eval_count") or 0), 0, int(event.get("eval_count") or 0))
            draft.finish(truncated=event.get("done_reason") == "length")


def _version(server: Server, options: Options) -> tuple[int, ...]:
    """One that does not say, or was built from source as 0.0.0, counts as current."""
    text = dig(metadata(server, f"{server.root}/api/version", options), "version", of=str) or ""
    numbers = tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))
    return numbers if any(numbers) else _KEEPS_FORMAT_SINCE


def _messages(messages: list[Message]) -> list[Json]:
    names: dict[str, str] = {}
    converted = []
    for message in messages:
        entry: Json = {"role": message["role"], "content": message.get("content") or ""}
        for call in message.get("tool_calls") or []:
            names[call["id"]] = call["function"]["name"]
            function = {"name": names[call["id"]], "arguments": arguments_object(call["function"].get("arguments"))}
            entry.setdefault("tool_calls", []).append({"id": call["id"], "function": function})
        if answered := message.get("tool_call_id"):
            entry |= {"tool_call_id": answered, "tool_name": names.get(answered, "")}
        converted.append(entry)
    return converted

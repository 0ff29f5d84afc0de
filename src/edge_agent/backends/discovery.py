"""From a kind or a URL to a back end, and the rule on where stored keys may go."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..common.keys import stored_key
from ..errors import UsageError
from .anthropic import Anthropic
from .base import Backend
from .listing import choose_model, listed_models
from .llama import Llama
from .metadata import Options, dig, metadata
from .ollama import Ollama
from .openai_style import Nvidia, OpenAI, Unknown, Vllm
from .wire import Json, Server


@dataclass(frozen=True)
class _Provider:
    build: Callable[[Server, Options, str], Backend]
    url: str
    key_name: str
    model: str


_Build = Callable[[Server, Options, list[Json]], Backend]

PROVIDERS = {
    "nvidia": _Provider(Nvidia, Nvidia.url, "NVIDIA_API_KEY", "nvidia/nemotron-3-super-120b-a12b"),
    "openai": _Provider(OpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6-luna"),
    "anthropic": _Provider(Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-haiku-4-5"),
}
_LOCAL: dict[str, tuple[_Build, str]] = {
    "llama": (Llama, "http://127.0.0.1:8080/v1"),
    "ollama": (Ollama, "http://127.0.0.1:11434/v1"),
    "vllm": (Vllm, "http://127.0.0.1:8000/v1"),
}
_OLLAMA_PATH = re.compile(r"(?<!/)/api(/chat|/generate)?$")


def reach(kind: str | None, base_url: str | None, api_key: str | None, options: Options) -> Backend:
    if not kind and base_url:
        address = Server(base_url).api
        kind = next((name for name, provider in PROVIDERS.items() if provider.url == address), None)
    if kind in PROVIDERS:
        return _hosted(PROVIDERS[kind], base_url, api_key, options)
    build, usual_url = _LOCAL.get(kind or "", (None, ""))
    server = Server(base_url or usual_url, api_key)
    listed = [] if kind == "ollama" else listed_models(server, options)
    # Ollama's manual gives its address with /api, where other programs have their OpenAI-style one.
    if kind == "ollama" or (not (kind or listed) and _OLLAMA_PATH.search(server.root)):
        beside = Server(_OLLAMA_PATH.sub("", server.root) + "/v1", api_key)
        if kind or _recognise(beside, options, []) is Ollama:
            return Ollama(beside, options, listed_models(beside, options))
    return (build or _recognise(server, options, listed))(server, options, listed)


def _hosted(provider: _Provider, base_url: str | None, api_key: str | None, options: Options) -> Backend:
    server = Server(base_url or provider.url, api_key)
    own = server.api == provider.url
    if own and not server.key:
        server = Server(provider.url, stored_key(provider.key_name))
        if not server.key:
            raise UsageError(f"No key for {server.root}. Set {provider.key_name} in the environment or ~/.env.local.")
    listed = [] if own or options.model else listed_models(server, options)
    return provider.build(server, options, choose_model(listed, options, provider.model)["id"])


def _recognise(server: Server, options: Options, listed: list[Json]) -> _Build:
    owner = listed[0].get("owned_by") if listed else None
    if owner == "vllm":
        return Vllm
    if owner == "llamacpp":
        return Llama
    if dig(metadata(server, f"{server.root}/props", options), "default_generation_settings", of=dict):
        return Llama
    if dig(metadata(server, f"{server.root}/api/version", options), "version", of=str):
        # Other programs have a version there too.
        running = metadata(server, f"{server.root}/api/ps", options)
        return Ollama if "models" in running else Unknown
    return Unknown

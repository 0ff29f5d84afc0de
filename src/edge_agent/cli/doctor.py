"""`edge-agent doctor`: what works, what does not, and the fix."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, Literal

import click

from ..app.assembly import backend_entry, build_backend, check_usage
from ..app.config import load_config
from ..app.extensions import extra_tools
from ..app.extensions.sandbox import sandbox_problem
from ..app.settings import Settings
from ..backends.models import store
from ..backends.models.progress import size_text
from ..common.folders import config_file, state_folder
from ..common.keys import child_environment, stored_key
from ..errors import EdgeAgentError
from ..tools.spec import spec_of
from ..tools.workspace import Workspace
from .main import FAILED
from .options import backend_options, chosen_settings, tool_options
from .terminal import notify, printable, styled

Findings = Iterator[tuple[Literal["ok", "note", "problem"], str]]

_KEYS = ("NVIDIA_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "SERPAPI_API_KEY", "HF_TOKEN")
_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
_SMALLEST_USEFUL_WINDOW = 4096
# In a child, since a build for another processor or driver can crash on import.
_PROBE = """import json, xllamacpp
from importlib.metadata import version
gpus = [d["description"] for d in xllamacpp.get_device_info() if "GPU" in d["type"].name]
print(json.dumps([version("xllamacpp"), gpus]))"""


@click.command()
@backend_options
@tool_options
def doctor(**_flags: Any) -> int:
    """Check the engine, models, servers, tools, keys and sandbox."""
    sound = _report("config", _config)
    checks = {"engine": _engine, "models": _models, "keys": _keys, "sandbox": _sandbox, "run log": _run_log}
    if sound:  # these rest on the config file
        checks |= {"tools": _tools, "servers": _servers}
    return 0 if all([sound, *(_report(topic, check) for topic, check in checks.items())]) else FAILED


def _report(topic: str, check: Callable[[], Findings]) -> bool:
    sound = True
    for level, text in _caught(check):
        click.echo(f"{styled(f'{level:<7}', sys.stdout, fg=_COLOURS[level])}  {topic:<7}  {printable(text)}")
        sound &= level != "problem"
    return sound


def _caught(check: Callable[[], Findings], prefix: str = "") -> Findings:
    try:
        yield from ((level, prefix + text) for level, text in check())
    except (EdgeAgentError, OSError) as error:
        yield "problem", prefix + str(error)


def _config() -> Findings:
    backend_entry(chosen_settings())
    yield "ok", f"{config_file()}{'' if config_file().exists() else ' is absent, so the defaults apply'}"


def _engine() -> Findings:
    # Not -I, which would hide an install in the user's own site; the folder keeps a workspace out of the path.
    probe = subprocess.run(
        [sys.executable, "-c", _PROBE], capture_output=True, errors="replace", env=child_environment(), cwd="/"
    )
    if probe.returncode:
        cause = "".join(probe.stderr.strip().splitlines()[-1:]) or f"status {probe.returncode}"
        yield "problem", f"xllamacpp does not load ({cause}). Reinstall it, or use llama-server with --backend llama."
        return
    version, gpus = json.loads(probe.stdout.splitlines()[-1])
    yield "ok", f"xllamacpp {version}, on {', '.join(gpus) or 'the CPU'}"
    if not gpus and (unused := _gpu()):
        fix = "Run a GPU build of llama-server and use --backend llama, or install a GPU build of xllamacpp."
        yield "note", f"{unused} goes unused: this build of the engine is CPU-only. {fix}"
    elif not gpus:
        command = "cmake -B build && cmake --build build -j4 -t llama-server && build/bin/llama-server -m MODEL.gguf"
        fix = f"In a clone of llama.cpp, run `{command}`, and use --backend llama."
        yield "note", f"The engine is built to suit any processor. One built for yours is likely to be faster. {fix}"


def _gpu() -> str | None:
    if os.path.exists("/etc/nv_tegra_release"):
        return "The Jetson's GPU"
    if shutil.which("nvidia-smi") or os.path.exists("/dev/nvidia0"):
        return "An NVIDIA GPU"
    return "An AMD GPU" if os.path.exists("/dev/kfd") else None


def _models() -> Findings:
    cached = store.cached_models()
    if not cached:
        yield "note", "None is cached. The first run fetches one, or do it now: edge-agent models pull"
    for model in cached:
        if model.complete:
            yield "ok", f"{model.name} ({size_text(model.size)})"
        else:
            yield "note", f"{model.name} is unfinished. To finish it: edge-agent models pull {model.name}"


def _keys() -> Findings:
    present = [name for name in _KEYS if stored_key(name)]
    absent = [name for name in _KEYS if name not in present]
    if present:
        yield "ok", f"Set: {', '.join(present)}"
    if absent:
        yield "ok", f"Not set: {', '.join(absent)}. All are optional, in the environment or ~/.env.local."


def _sandbox() -> Findings:
    if problem := sandbox_problem():
        yield "note", f"run_python has none: {problem}"
    else:
        yield "ok", "bubblewrap works"


def _run_log() -> Findings:
    folder = state_folder("runs")
    if os.access(folder, os.W_OK):
        yield "ok", str(folder)
    else:
        yield "problem", f"{folder} is not writable. Mend its permissions, or set XDG_STATE_HOME."


def _tools() -> Findings:
    if warning := check_usage(chosen_settings(), "."):
        yield "note", warning
    names = [spec_of(function).name for function in extra_tools(chosen_settings(), Workspace("."))]
    yield "ok", f"Added: {', '.join(names)}" if names else "Only the built-in ones"


def _servers() -> Findings:
    chosen = chosen_settings()
    servers = {name: Settings(backend=name) for name in load_config().backends}
    servers[chosen.base_url or (chosen.backend or "embedded").lower()] = chosen
    servers = {name: settings for name, settings in servers.items() if backend_entry(settings).kind != "embedded"}
    if not servers:
        yield "ok", "None is configured, so the embedded engine is used"
    for name, settings in servers.items():
        yield from _caught(partial(_server, settings), f"{name}: ")


def _server(settings: Settings) -> Findings:
    with closing(build_backend(settings, notify)) as backend:
        backend.check()
        can = backend.capabilities
    grammar = {"grammar": "yes", "schema": "JSON Schema only", None: "no"}[can.constraint]
    native = {True: "yes", False: "no", None: "unknown"}[can.native_tools]
    yield "ok", f"{backend.model}, window {can.window or 'unknown'}, grammar {grammar}, native tools {native}"
    if can.window and can.window < _SMALLEST_USEFUL_WINDOW:
        yield "note", f"The window is small for an agent. Start the server with {_SMALLEST_USEFUL_WINDOW} or more."
    elif not can.window and backend.local:
        yield "note", "The server does not tell its window. Set `window` in the config file, or give --window."

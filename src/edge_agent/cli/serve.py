"""`edge-agent serve`: the HTTP server and the Agent Lab."""

import re
import secrets
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..app.settings import Settings
from ..common.keys import stored_key
from ..errors import UsageError
from .options import FOLDER, Decorator, agent_options, job_options, tool_options
from .terminal import notify

if TYPE_CHECKING:
    from ..server.config import ServerConfig

SIGN_IN = "Sign in: "
_TOKEN_VARIABLE = "EDGE_AGENT_TOKEN"
_POSITIVE = click.IntRange(1)


def _option(flag: str, *names: str, also: str | None = None, **details: Any) -> Decorator:
    variables = ["EDGE_AGENT_" + flag[2:].upper().replace("-", "_"), *filter(None, [also])]
    return click.option(flag, *names, envvar=variables, show_default="default" in details, **details)


def _matching(pattern: str, example: str) -> Any:
    def check(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
        cleaned = tuple(value.lower().rstrip("/") for value in values)
        for value in cleaned:
            if not re.fullmatch(pattern, value):
                raise click.BadParameter(f"{value!r} must look like {example}.")
        return cleaned

    return check


def check_options(command: click.Command) -> click.Command:
    """The flags of a job that hold for every task. Its mode and its files come with the task."""
    job_options(command)
    command.params = [option for option in command.params if option.name not in ("mode", "files")]
    return command


_HOST = r"([\w.-]+|\[[0-9a-f:]+\])(:\d+)?"
_HOSTS = {"multiple": True, "metavar": "NAME", "callback": _matching(_HOST, "board.example.org")}
_ORIGINS = {"multiple": True, "metavar": "URL", "callback": _matching(f"https?://{_HOST}", "http://localhost:3000")}


@check_options
@click.command()
@click.option("--dir", "root", type=FOLDER, default=".", envvar="AGENT_WORKSPACE", help="The default workspace.")
@click.option("--yes", "-y", is_flag=True, help="Let runs change files without asking.")
@click.option("--ask", is_flag=True, help="Ask in the Lab before each change. With neither, runs are read-only.")
@_option("--looks-as-steps", is_flag=True, help="Send the runtime's own steps as `step` and `observation` events.")
@_option("--port", type=click.IntRange(0, 65535), default=8002, also="AGENT_SIDECAR_PORT")
@_option("--host", default="127.0.0.1", help=f"Any but loopback needs a token: ${_TOKEN_VARIABLE}, else a new one.")
@_option("--workers", type=click.IntRange(1, 64), default=1)
@_option("--max-runs", type=_POSITIVE, default=256, help="Runs under way or waiting, in each worker.")
@_option("--max-steps-hard", type=_POSITIVE, default=12, also="AGENT_MAX_STEPS", help="The ceiling on max_steps.")
@_option("--allow-root", type=FOLDER, multiple=True, help="Another folder that runs may work under.")
@_option("--allow-host", **_HOSTS, help="Another name of this server.")
@_option("--allow-origin", **_ORIGINS, help="A web page that may call it.")
@_option("--allow-base-url", multiple=True, metavar="URL", help="A base_url that requests may name, or * for any.")
@agent_options
@tool_options
def serve(settings: Settings, root: Path, yes: bool, port: int, host: str, workers: int, **flags: Any) -> None:
    """Serve the HTTP API and the Agent Lab."""
    from ..app.assembly import backend_entry, check_usage
    from ..backends.wire import Server
    from ..server import launch
    from ..server.config import ANY_URL, ServerConfig
    from ..server.guard import is_loopback

    if yes and flags["ask"]:
        raise click.UsageError("--yes and --ask contradict each other. Give one of them.")
    check_usage(settings, root)
    if base_url := backend_entry(settings).base_url:
        Server(base_url)  # a malformed URL is told now, and not in every run
    host = host.strip("[]")
    token = _given_token() or (None if is_loopback(host) else secrets.token_urlsafe(24))
    base_urls = tuple(url if url == ANY_URL else Server(url).api for url in flags["allow_base_url"])
    config = ServerConfig(
        settings=settings,
        roots=tuple(dict.fromkeys(folder.resolve() for folder in (root, *flags["allow_root"]))),
        writes=yes,
        asks=flags["ask"],
        looks_as_steps=flags["looks_as_steps"],
        max_steps_hard=flags["max_steps_hard"],
        max_runs=flags["max_runs"],
        host=host,
        token=token,
        allowed_hosts=flags["allow_host"],
        allowed_origins=flags["allow_origin"],
        allowed_base_urls=base_urls or (() if token else (ANY_URL,)),
    )
    with launch.listen(host, port) as listener:
        _announce(config, listener.getsockname()[1])
        launch.serve(config, listener, workers, notify)


def _given_token() -> str | None:
    token = stored_key(_TOKEN_VARIABLE)
    if token and not re.fullmatch(r"[\w.~-]{16,500}", token, re.ASCII):
        raise UsageError(
            f"{_TOKEN_VARIABLE} must be at least 16 letters, digits or dashes. Try `openssl rand -hex 24`."
        )
    return token


def _announce(config: "ServerConfig", port: int) -> None:
    names = [f"[{config.host}]" if ":" in config.host else config.host]
    if config.host in ("0.0.0.0", "::"):
        import psutil

        addresses = (address for card in psutil.net_if_addrs().values() for address in card)
        names = [address.address for address in addresses if address.family == socket.AF_INET]
    for name in names:
        url = f"http://{name}:{port}/agent"
        notify(f"{SIGN_IN}{url}?token={config.token}" if config.token else f"Agent Lab: {url}")
    rights = "Each change is shown in the Lab first." if config.asks else "Runs may change files."
    notify(f"Workspace: {config.roots[0]}. {config.why_read_only or rights}")

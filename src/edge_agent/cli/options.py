"""The flags that commands share."""

import functools
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..app.config import load_settings
from ..app.settings import Settings
from ..backends import KINDS
from ..common.keys import named_key
from ..guidance import LEVELS, PROTOCOLS
from ..guidance.job import CHECK_SECONDS, MODES
from ..protocols.policy import POLICIES

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _setting(flag: str, **details: Any) -> Decorator:
    return click.option(flag, envvar="EDGE_AGENT_" + flag[2:].partition("/")[0].upper().replace("-", "_"), **details)


def _together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda decorated, option: option(decorated), reversed(options), command)


def _absolute(_context: click.Context, _option: click.Parameter, value: Any) -> Any:
    """So that a logged run finds its files again from any folder."""
    return tuple(map(os.path.abspath, value)) if isinstance(value, tuple) else value and os.path.abspath(value)


def _comma_separated(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for value in values for name in value.replace(",", " ").split())


def _policies(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    choice = click.Choice(list(POLICIES), case_sensitive=False)
    return tuple(choice.convert(name, option, context) for name in _comma_separated(context, option, values))


def _key(_context: click.Context, _option: click.Parameter, variable: str | None) -> str | None:
    return named_key(variable, "--api-key-env") if variable else None


backend_options = _together(
    _setting("--backend", metavar="NAME", help=f"{', '.join(KINDS)}, or a name from the config file."),
    _setting("--model", help="A model's name; for the embedded engine a GGUF path, repo:quant or repository."),
    _setting("--base-url", metavar="URL", help="An OpenAI-style URL ending in /v1."),
    click.option("--api-key-env", "api_key", metavar="NAME", callback=_key, help="The variable with that URL's key."),
    _setting("--temperature", type=click.FloatRange(0, 2)),
    _setting("--window", type=click.IntRange(256), metavar="TOKENS", help="The context window."),
    _setting("--protocol", type=click.Choice(PROTOCOLS, case_sensitive=False)),
    _setting("--guidance", type=click.Choice(LEVELS, case_sensitive=False), help="Default: full if local, else light."),
    _setting("--max-steps", type=click.IntRange(1), metavar="N", help="The step budget. Default: 8."),
)
_FILE: dict[str, Any] = {"type": click.Path(exists=True, dir_okay=False), "callback": _absolute}

# For a command that also has `agent_options`.
tool_options = _together(
    _setting("--policy", multiple=True, metavar="NAME", callback=_policies, help=f"Any of {', '.join(POLICIES)}."),
    _setting("--system-file", **_FILE, help="Text to add to the system prompt."),
    _setting("--tools", multiple=True, **_FILE, help="A Python file of @tool functions."),
    click.option("--mcp", multiple=True, metavar="SERVER", help="An MCP server's command, URL or configured name."),
    click.option("--mcp-allow", multiple=True, metavar="TOOLS", callback=_comma_separated, help="Its tools to offer."),
    _setting("--run-python/--no-run-python", default=None, help="Offer run_python, in a sandbox."),
    click.option("--unsafe-python", is_flag=True, help="Offer run_python even where there is no sandbox."),
    click.option("--allow-secrets", is_flag=True, help="Let the tools see .env files and private keys."),
)

job_options = _together(
    _setting("--check", metavar="COMMAND", help="Your command that a change must pass, such as the tests."),
    _setting(
        "--check-seconds", type=click.FloatRange(1), metavar="N", help=f"Its time limit. Default: {CHECK_SECONDS}."
    ),
    click.option("--keep", is_flag=True, help="Leave the last try in place though it fails the check."),
    click.option("--protect", multiple=True, metavar="GLOB", help="Files that may not be changed, moved or deleted."),
    _setting("--mode", type=click.Choice(MODES, case_sensitive=False), help="A question, or a change? Default: guess."),
    click.option("--file", "files", multiple=True, metavar="PATH", help="A file to look at."),
)

consent_options = _together(
    click.option("--yes", "-y", is_flag=True, help="Make changes without asking."),
    click.option("--read-only", is_flag=True, help="Offer no tool that changes anything."),
)

dir_option = click.option("--dir", "root", type=FOLDER, default=".", help="The workspace. Default: this folder.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def agent_options(command: Command) -> Command:
    """Adds the back-end flags. Any flag named after a field of `Settings` reaches the command inside `settings`."""

    @functools.wraps(command)
    def with_settings(**flags: Any) -> Any:
        if flags.get("yes") and flags.get("read_only"):
            raise click.UsageError("--yes and --read-only contradict each other. Give one of them.")
        return command(
            settings=chosen_settings(), **{name: value for name, value in flags.items() if name not in _SETTINGS}
        )

    return backend_options(with_settings)


_SETTINGS = {setting.name for setting in fields(Settings)}


def chosen_settings() -> Settings:
    variables, given = _chosen(from_variables=True), given_flags()
    # Read here too, since click passes over a variable whose flag is given.
    server = {name: os.environ.get(f"EDGE_AGENT_{name.upper()}") or None for name in ("backend", "base_url")}
    if any(server.values()):
        return load_settings(**variables | server).overridden(**given)
    return load_settings(**variables | given)  # a model named with no server is meant for whichever one is used


def given_flags() -> dict[str, Any]:
    """The settings on the command line itself."""
    return _chosen(from_variables=False)


def _chosen(*, from_variables: bool) -> dict[str, Any]:
    context = click.get_current_context()
    chosen = {}
    for name, value in context.params.items():
        source = context.get_parameter_source(name)
        unset = value in (None, (), "") or (source is ParameterSource.DEFAULT and not value)
        if name in _SETTINGS and not unset and (source is ParameterSource.ENVIRONMENT) == from_variables:
            chosen[name] = value
    return chosen

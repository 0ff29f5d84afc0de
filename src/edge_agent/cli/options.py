"""The flags that every command with a model shares."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ..backends import KINDS
from ..guidance import LEVELS, PROTOCOLS
from ..settings import Settings

Command = Callable[..., Any]

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _setting(flag: str, **details: Any) -> Callable[[Command], Command]:
    return click.option(flag, envvar="EDGE_AGENT_" + flag[2:].upper().replace("-", "_"), **details)


_AGENT_OPTIONS = [
    _setting("--backend", metavar="NAME", help=f"{', '.join(KINDS)}, or a name from the config file."),
    _setting("--model", help="A model's name; for the embedded engine a GGUF path, repo:quant or repository."),
    _setting("--base-url", metavar="URL", help="An OpenAI-style URL ending in /v1."),
    _setting("--temperature", type=click.FloatRange(0, 2)),
    _setting("--window", type=click.IntRange(256), metavar="TOKENS", help="The context window."),
    _setting("--protocol", type=click.Choice(PROTOCOLS, case_sensitive=False)),
    _setting("--guidance", type=click.Choice(LEVELS, case_sensitive=False), help="Default: full if local, else light."),
    _setting("--max-steps", type=click.IntRange(1), metavar="N", help="The step budget. Default: 8."),
]


def agent_options(command: Command) -> Command:
    """Adds the back-end flags. Any flag named after a field of `Settings` reaches the command inside `settings`."""

    @functools.wraps(command)
    def with_settings(**flags: Any) -> Any:
        given = {setting.name: flags.pop(setting.name) for setting in fields(Settings) if setting.name in flags}
        return command(settings=Settings(**{k: v for k, v in given.items() if v not in (None, ())}), **flags)

    decorated: Command = with_settings
    for option in reversed(_AGENT_OPTIONS):
        decorated = option(decorated)
    return decorated

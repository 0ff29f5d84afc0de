"""The `edge-agent` command, and its exit statuses."""

import importlib
import io
import os
import sys
from importlib.util import find_spec

import click

from ..common.keys import redact
from ..errors import EdgeAgentError, UsageError
from .terminal import notify

FAILED, WRONG_USAGE, UNFINISHED, INTERRUPTED = 1, 2, 3, 130

_MODULES = {
    "run": "run",
    "chat": "chat",
    "runs": "runs",
    "show": "runs",
    "resume": "runs",
    "undo": "runs",
    "serve": "serve",
    "acp": "acp",
    "agent": "services",
    "node": "services",
    "triage": "triage",
    "models": "models",
    "eval": "eval",
    "doctor": "doctor",
}


class _Commands(click.Group):
    """Imports a command only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name, module in _MODULES.items() if find_spec(f"{__package__}.{module}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        defined = vars(importlib.import_module(f".{_MODULES[cmd_name]}", __package__)).values()
        return next(item for item in defined if isinstance(item, click.Command) and item.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edge-react")
def cli() -> None:
    """An agent that makes small local models work on your files."""


def main() -> None:
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # an answer may hold what the locale cannot
    try:
        status = cli.main(prog_name="edge-agent", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        notify("Interrupted.")
        status = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on leaving
        status = FAILED
    except (EdgeAgentError, OSError) as error:
        notify(f"Error: {error if isinstance(error, UsageError) else redact(str(error))}")
        status = WRONG_USAGE if isinstance(error, UsageError) else FAILED
    sys.exit(status if isinstance(status, int) else 0)

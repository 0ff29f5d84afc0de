"""`edge-agent agent` and `edge-agent node`: a project's services, in the foreground or the background."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..common.keys import stored_key
from ..errors import UsageError
from .serve import SIGN_IN
from .terminal import notify, printable

if TYPE_CHECKING:
    from ..services import Program, Running

_NOT_RUNNING = 1
# The working folder comes off the path, or a project's own `random.py` would stand in for Python's.
_MAIN = "import sys; sys.path[:] = filter(None, sys.path); from edge_agent.cli.main import main; main()"


def _service_command(function: Callable[..., int]) -> click.Command:
    function = click.argument("rest", nargs=-1, type=click.UNPROCESSED, metavar="[DIR] [FLAGS]...")(function)
    function = click.argument("action", type=click.Choice(["fg", "bg", "status", "stop"]))(function)
    return click.command(context_settings={"ignore_unknown_options": True})(function)


@_service_command
def agent(action: str, rest: Sequence[str]) -> int:
    """Run the HTTP server, or DIR's own agent_sidecar.py, as a service.

    DIR is $SJSUJETSONTOOL_AGENT_DIR, else the current folder. FLAGS, such as --yes, go to the server.
    """
    from ..services import agent_program

    own_server = [sys.executable, "-c", _MAIN, "serve"]
    return _control("agent", action, rest, lambda folder, flags: agent_program(folder, own_server, flags))


@_service_command
def node(action: str, rest: Sequence[str]) -> int:
    """Run the dev (else start) script of DIR's package.json as a service.

    DIR is $SJSUJETSONTOOL_NODE_DIR, else the current folder. FLAGS go to the script.
    """
    from ..services import node_program

    return _control("node", action, rest, node_program)


def _control(kind: str, action: str, rest: Sequence[str], program_in: Callable[[Path, list[str]], "Program"]) -> int:
    flags = list(rest)
    has_folder = flags and not flags[0].startswith("-")
    named = flags.pop(0) if has_folder else stored_key(f"SJSUJETSONTOOL_{kind.upper()}_DIR")
    folder = Path(os.path.realpath(os.path.expanduser(named or ".")))
    if action in ("fg", "bg"):
        if not os.path.isdir(folder):
            raise UsageError(f"{named!r} is not a folder. Name the project's folder.")
        return _launch(program_in(folder, flags), background=action == "bg")
    if flags:
        raise UsageError(f"`{kind} {action}` takes only a folder, not {flags[0]!r}.")
    from .. import services

    every = list(services.running(kind))
    found = [service for service in every if service.folder == str(folder)] or ([] if named else every)
    if not found:
        click.echo(printable(f"The {kind} service is not running{f' in {folder}' if named else ''}."))
        return _NOT_RUNNING if action == "status" else 0
    if action == "status":
        for service in found:
            _describe(service)
    elif len(found) > 1:
        raise UsageError(f"Several {kind} services are running. Name one: {', '.join(s.folder for s in found)}.")
    else:
        services.stop(found[0])
        click.echo(printable(f"Stopped the {kind} service of {found[0].folder}."))
    return 0


def _launch(program: "Program", *, background: bool) -> int:
    from .. import services

    if not background:
        os.chdir(program.folder)
        os.execve(program.command[0], program.command, program.environment)
    notify(f"Starting the {program.kind} service in {program.folder}")
    service = services.start(program)
    _describe(service)
    for line in service.log_end().splitlines():
        if line.startswith(SIGN_IN):
            click.echo(printable(line))
    return 0


def _describe(service: "Running") -> None:
    url = service.url()
    state = f"running at {url}" if url else "running, with no open port"
    click.echo(printable(f"The {service.kind} service of {service.folder} is {state} (pid {service.pid})."))
    click.echo(printable(f"Log: {service.log}"))

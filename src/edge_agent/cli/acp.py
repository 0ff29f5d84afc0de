"""`edge-agent acp`: the agent for an editor."""

import os
import stat
import sys

import click

from ..app.settings import Settings
from ..errors import UsageError
from .options import agent_options, consent_options, tool_options
from .serve import check_options
from .terminal import notify


@check_options
@click.command()
@consent_options
@agent_options
@tool_options
def acp(settings: Settings, yes: bool) -> None:
    """Speak the Agent Client Protocol on standard input and output, for an editor."""
    from ..acp.connection import speak

    kinds = (os.fstat(stream.fileno()).st_mode for stream in (sys.stdin, sys.stdout))
    if not all(stat.S_ISFIFO(kind) or stat.S_ISSOCK(kind) for kind in kinds):
        raise UsageError("An editor starts this command and talks to it through pipes. In a terminal, use `chat`.")
    speak(settings, yes, notify)

"""`edge-agent chat`: reads lines, and hands each to a /command or to the model."""

import re
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import click

from ..app.assembly import check_usage
from ..app.settings import Settings
from ..common.keys import redact
from ..common.suggest import did_you_mean
from ..errors import EdgeAgentError, UsageError
from ..runs import find_run
from .conversation import Conversation
from .main import FAILED
from .options import FOLDER, agent_options, consent_options, job_options, tool_options
from .runs import can_undo
from .slash_commands import COMMANDS, status
from .terminal import is_terminal, notify, printable

_COMMAND = re.compile(r"(/[A-Za-z?]*)(?:\s+(.*))?", re.DOTALL)  # a line that starts with /etc/hosts is no command
_ALIASES = {"/quit": "/exit", "/?": "/help", "/": "/help"}


@click.command()
@click.option("--agent", "agent_mode", is_flag=True, help="Start in agent mode, where the model uses files.")
@click.option("--agent-dir", "--dir", "root", type=FOLDER, default=".", help="The workspace. Default: this folder.")
@consent_options
@agent_options
@tool_options
@job_options
def chat(agent_mode: bool, root: Path, yes: bool, settings: Settings) -> int:
    """Chat with a model, or with the agent."""
    if warning := check_usage(settings, root):
        notify(warning)
    failed = False
    with closing(Conversation(settings, root.resolve(), agent_mode=agent_mode, yes=yes)) as conversation:
        notify(status(conversation))
        read = _reader()
        try:
            while True:
                if line := read("agent> " if conversation.agent_mode else "chat> ").strip():
                    failed |= not _respond(conversation, line)
        except EOFError:
            return FAILED if failed and not is_terminal(sys.stdin) else 0


def _reader() -> Callable[[str], str]:
    """A function from a prompt to a line. It raises `EOFError` at the end."""
    if not (is_terminal(sys.stdin) and is_terminal(sys.stdout)):
        return _read_plainly
    from .line_editor import line_editor

    editor = line_editor(COMMANDS)
    notify("/help lists the commands.")

    def read(prompt: str) -> str:
        try:
            click.echo()
            return editor.prompt([("bold", prompt)])
        except KeyboardInterrupt:
            notify("To leave: /exit or Ctrl-D.")
            return ""

    return read


def _read_plainly(prompt: str) -> str:
    if is_terminal(sys.stdin):
        click.echo(prompt, err=True, nl=False)
    if line := sys.stdin.buffer.readline():
        return line.decode("utf-8-sig", errors="replace")
    raise EOFError


def _respond(conversation: Conversation, line: str) -> bool:
    """False if it failed. The chat goes on either way."""
    earlier_runs = len(conversation.run_ids)
    try:
        if command := _COMMAND.fullmatch(line):
            name = _ALIASES.get(command[1].lower(), command[1].lower())
            if name not in COMMANDS:
                raise UsageError(f"There is no command {name}.{did_you_mean(name, COMMANDS)} /help lists them.")
            click.echo(printable(COMMANDS[name](conversation, command[2] or "")))
            return True
        if conversation.say(line):
            return True
    except KeyboardInterrupt:
        if not is_terminal(sys.stdin):
            raise
        notify("\nCancelled.")
    except BrokenPipeError:
        raise
    except (EdgeAgentError, OSError) as error:
        notify(f"Error: {redact(str(error))}")
    if any(can_undo(find_run(run_id)) for run_id in conversation.run_ids[earlier_runs:]):
        notify("Files had been changed by then. /undo puts them back.")
    return False

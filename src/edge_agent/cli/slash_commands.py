"""The chat's /commands. Each returns what to show, and its docstring is its line in /help."""

import json
import os
import shlex
import shutil
import textwrap
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..app.config import load_config
from ..backends import KINDS
from ..common.keys import redact
from ..common.token_count import estimate_messages
from ..errors import UsageError
from ..runs import find_run
from ..tools.workspace import Workspace
from .consent import Consent
from .conversation import Conversation
from .obvious_check import obvious_check
from .runs import can_undo, undo_run


def status(chat: Conversation) -> str:
    window = chat.backend.capabilities.window
    model = (
        f"{chat.backend.model} ({chat.settings.backend or chat.backend.kind}{f', {window} tokens' if window else ''})"
    )
    if not chat.agent_mode:
        return f"{model}\nPlain chat. /agent on lets the model use the files in {chat.root}"
    read_only = all(spec.read_only for spec in chat.agent().tools.specs)
    changes = "read-only" if read_only else "asking before changes" if chat.consent else "changing without asking"
    return f"{model}\nAgent in {chat.root}, {changes}"


def _agent(chat: Conversation, argument: str) -> str:
    """on|off|dir PATH: let the model use files, or not, or those in PATH"""
    word, _, path = argument.partition(" ")
    if word.lower() == "dir" and path:
        chat.root, chat.agent_mode = Workspace(_path(path)).root, True
        chat.consent = chat.consent and Consent()  # "always" was said of the other folder
        chat.settings = replace(chat.settings, check=None, files=())  # and so were these
    elif argument.lower() in ("on", "off"):
        chat.agent_mode = argument.lower() == "on"
    elif argument:
        raise UsageError("Say /agent on, /agent off or /agent dir PATH.")
    return status(chat)


def _backend(chat: Conversation, argument: str) -> str:
    """[NAME|URL] [MODEL]: switch the back end"""
    if not argument:
        return f"{status(chat)}\nBack ends: {', '.join(dict.fromkeys((*KINDS, *load_config().backends)))}, or a URL"
    where, _, model = argument.partition(" ")
    chosen = {"base_url" if "://" in where else "backend": where}
    chat.switch(chat.settings.overridden(**chosen, model=model.strip() or None))
    return status(chat)


def _model(chat: Conversation, argument: str) -> str:
    """[NAME]: switch the model"""
    if argument:
        chat.switch(replace(chat.settings, model=argument))
    return status(chat)


def _tools(chat: Conversation, _argument: str) -> str:
    """: list the agent's tools"""
    lines = [
        spec.prompt_line() + ("" if spec.read_only else " [may change things]") for spec in chat.agent().tools.specs
    ]
    return "\n".join(lines + ([] if chat.agent_mode else ["They are off. /agent on turns them on."]))


def _system(chat: Conversation, argument: str) -> str:
    """[TEXT|clear]: show or set your addition to the system prompt"""
    if argument:
        chat.settings = replace(chat.settings, system="" if argument.lower() == "clear" else argument)
    added = chat.agent().policy.text if chat.agent_mode else chat.system_prompt()
    return redact(added) or "Nothing is added to the system prompt. /system TEXT adds to it."


def _check(chat: Conversation, argument: str) -> str:
    """[COMMAND|off]: show or set the command that a change must pass"""
    if argument:
        chat.settings = replace(chat.settings, check=None if argument.lower() == "off" else argument)
    if chat.settings.check:
        return f"Changes are checked with: {redact(chat.settings.check)}"
    return f"Changes are not checked. To check them: /check {obvious_check(chat.root) or 'COMMAND'}"


def _context(chat: Conversation, _argument: str) -> str:
    """: the exact prompt last sent, and the tokens used"""
    request, tokens, window = chat.backend.request, chat.backend.tokens, chat.backend.capabilities.window
    of_window = f" of {window}" if window else ""
    if request is None:
        return f"0{of_window} tokens used: nothing has been sent yet."
    lines = [f"--- tools\n{json.dumps(request.tools, ensure_ascii=False)}"] if request.tools else []
    for message in request.messages:
        calls = json.dumps(message["tool_calls"], ensure_ascii=False) if message.get("tool_calls") else ""
        lines.append(f"--- {message['role']}\n{message.get('content') or ''}{calls}")
    if request.prefill:
        lines.append(f"--- assistant, begun for the model\n{request.prefill}")
    if tokens is None or tokens.estimated:
        return "\n".join([*lines, f"--- about {estimate_messages(request.messages)}{of_window} tokens used"])
    prompt = tokens.read + tokens.cached
    used = f"{prompt + tokens.written}{of_window} tokens used"
    return "\n".join([*lines, f"--- {used}: prompt {prompt} ({tokens.cached} cached), reply {tokens.written}"])


def _undo(chat: Conversation, _argument: str) -> str:
    """: put back the files of the last change"""
    run = next(filter(can_undo, map(find_run, reversed(chat.run_ids))), None)
    if run is None:
        return "This chat has no changes to undo. For earlier runs, use `edge-agent undo`."
    outcome = undo_run(run)
    for turn in chat.turns:
        turn.undone |= turn.run_id == run.id  # or the model would believe that the change still stands
    return outcome


def _save(chat: Conversation, argument: str) -> str:
    """[FILE]: save the chat as Markdown"""
    if not chat.turns:
        return "There is nothing to save yet."
    path = _path(argument or time.strftime("chat-%Y%m%d-%H%M%S.md"))
    parts = (f"## You\n\n{t.task}\n\n## Answer{' (undone)' * t.undone}\n\n{t.answer}\n" for t in chat.turns)
    try:
        with open(path, "x", encoding="utf-8", errors="replace") as file:
            file.write(redact("\n".join(parts)))
    except OSError as error:
        raise UsageError(f"Cannot save to {path}: {error.strerror}. Name a new file: /save FILE.") from None
    return f"Saved {path}"


def _reset(chat: Conversation, _argument: str) -> str:
    """: forget the conversation"""
    chat.reset()
    return "The conversation is forgotten."


def _help(_chat: Conversation, _argument: str) -> str:
    """: this list"""
    lines = []
    width = shutil.get_terminal_size().columns
    for name, command in COMMANDS.items():
        arguments, _, meaning = str(command.__doc__).partition(": ")
        usage = f"{name} {arguments}"
        below = textwrap.fill(meaning, width, initial_indent="  ", subsequent_indent="  ")
        lines.append(f"{usage:<28} {meaning}" if width >= 80 else f"{usage}\n{below}")
    return "\n".join([*lines, "Ctrl-C cancels a turn.", "Alt-Enter starts a new line."])


def _exit(_chat: Conversation, _argument: str) -> str:
    """: leave, as Ctrl-D does"""
    raise EOFError


def _path(text: str) -> Path:
    """As typed, or quoted or escaped as a terminal does with a file that is dropped on it."""
    text = text.strip()
    with suppress(ValueError):
        (text,) = shlex.split(text)
    return Path(os.path.abspath(os.path.expanduser(text)))


COMMANDS: dict[str, Callable[[Conversation, str], str]] = {
    "/" + command.__name__[1:]: command
    for command in (_agent, _backend, _model, _tools, _system, _check, _context, _undo, _save, _reset, _help, _exit)
}

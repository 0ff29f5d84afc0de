"""The chat's prompt: line editing, completion of /commands, and a history that lasts."""

from collections.abc import Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.shortcuts import CompleteStyle

from ..common.folders import state_folder
from ..common.keys import redact


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(redact(string))


def line_editor(commands: Iterable[str]) -> "PromptSession[str]":
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    return PromptSession(
        history=_History(state_folder("chat") / "history-v1"),
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
        complete_style=CompleteStyle.READLINE_LIKE,
        key_bindings=keys,
    )

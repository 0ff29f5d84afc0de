"""The history, kept within the window.

It only grows, so that a server's cache stays valid, until it must shrink. Then it shrinks a lot, in one go.
"""

import re
import sys
from dataclasses import dataclass

from ..common.messages import Message
from ..common.token_count import clip, estimate_messages
from ..errors import BackendError, ContextOverflow

_REPLY_SHARE = 0.2  # of the window, kept free for the reply
_MAX_REPLY_RESERVE = 4096
_REPLY_TOKENS = (64, 8192)  # the least and the most that a request allows
_SHRINK_TO = 0.6  # of the room, so that the next steps can append again
_NOTE_TOKENS = 40
_CUT = "\n[Cut to fit the context window. Ask for a smaller part.]"
_LONG_STRING = re.compile(r'("(?:[^"\\]|\\.){80})(?:[^"\\]|\\.){20,}"|"(?:[^"\\]|\\.)*"')


@dataclass
class _Entry:
    """Messages that stay or go together, such as a call and its results."""

    messages: list[Message]
    note: list[Message]  # what they collapse to
    pinned: bool = False


class Transcript:
    def __init__(self, window: int | None, *, enabled: bool, overhead: int = 0) -> None:
        self.window = window
        self._enabled = enabled
        self._overhead = overhead  # tokens of the tool schemas
        self._entries: list[_Entry] = []
        self._real_per_estimate = 1.0
        self._remark = ""
        self._unsized_refusal: ContextOverflow | None = None  # the latest refusal, unless it told the window
        self.unchanged_start = sys.maxsize  # how many of the first messages are as they were added

    @property
    def messages(self) -> list[Message]:
        return [message for entry in self._entries for message in entry.messages]

    @property
    def size(self) -> int:
        return round((estimate_messages(self.messages) + self._overhead) * self._real_per_estimate)

    @property
    def reply_room(self) -> int | None:
        """A request's `max_tokens`, with a margin: some servers refuse one that could run past the window."""
        if not self.window:
            return None
        least, most = _REPLY_TOKENS
        return max(min(self.window - round(self.size * 1.03) - 32, most), least)

    def pin(self, messages: list[Message], note: list[Message] | None = None) -> None:
        """Adds messages that may collapse to `note` but never go."""
        self._entries.append(_Entry(messages, messages if note is None else note, pinned=True))

    def add(self, messages: list[Message]) -> None:
        self._entries.append(_Entry(messages, [_as_note(message) for message in messages]))

    def extend_last(self, text: str) -> None:
        """Adds to the newest message, before it is sent."""
        entry = self._entries[-1]
        entry.messages = [
            *entry.messages[:-1],
            _with_text(entry.messages[-1], f"{entry.messages[-1]['content']}{text}"),
        ]

    def start_over(self, remark: str) -> None:
        """Drops all after the task, and puts the remark there in place of any earlier one."""
        while not self._entries[-1].pinned:
            self._entries.pop()
        task = self._entries[-1].messages[-1]
        self._entries[-1].messages = [_with_text(task, task["content"].removesuffix(self._remark) + remark)]
        self._remark = remark

    def clear(self) -> None:
        self._entries, self._remark, self.unchanged_start = [], "", sys.maxsize

    def calibrate(self, prompt_tokens: int) -> None:
        """Corrects our estimates by the server's count of the prompt just sent."""
        if self.window:
            ratio = prompt_tokens / (estimate_messages(self.messages) + self._overhead)
            self._real_per_estimate = max(ratio, 0.7)

    def learn_from(self, overflow: ContextOverflow) -> bool:
        """Takes the sizes from a refusal. False if a retry is pointless."""
        self._unsized_refusal = None if overflow.window else overflow
        self.window = overflow.window or self.window or self.size
        if overflow.prompt_tokens:
            self.calibrate(overflow.prompt_tokens)
        if self.size <= self.window:  # the server counts more than we thought
            self._real_per_estimate *= 1.1 * self.window / self.size
        return self._enabled

    def fit(self) -> tuple[int, int] | None:
        """Shrinks the history if it leaves no room for a reply, and returns its size before and after."""
        if not (self._enabled and self.window):
            return None
        room = prompt_room(self.window)
        before = self.size
        if before <= room:
            return None
        *older, newest = self._entries
        self.unchanged_start = 1
        for entry in older:
            entry.messages = entry.note
        for entry in older:
            if not entry.pinned and self.size > room * _SHRINK_TO:
                self._entries = [kept for kept in self._entries if kept is not entry]
        if self.size > room:
            self._cut(newest, room)
        if self.size > self.window:
            if self._unsized_refusal:
                raise self._unsized_refusal
            raise BackendError(
                f"The task and the system prompt take about {self.size} tokens, but the model's window holds "
                f"{self.window}. Shorten the task, offer fewer tools, or give the model a larger window."
            )
        return (before, self.size) if self.size < before else None

    def _cut(self, entry: _Entry, room: int) -> None:
        whole, entry.messages = entry.messages, entry.note
        if entry.pinned:
            return
        spare = int((room - self.size) / self._real_per_estimate) // max(len(whole) - 1, 1)
        for index, message in enumerate(whole[1:], 1):
            text = clip(str(message["content"]), _NOTE_TOKENS + max(spare - _NOTE_TOKENS, 0), _CUT)
            entry.messages = [*entry.messages[:index], _with_text(message, text), *entry.messages[index + 1 :]]


def prompt_room(window: int) -> int:
    return window - min(round(window * _REPLY_SHARE), _MAX_REPLY_RESERVE)


def _with_text(message: Message, text: str) -> Message:
    return {**message, "content": text}


def _as_note(message: Message) -> Message:
    text = str(message.get("content") or "")
    if message["role"] != "assistant":
        return _with_text(message, clip(text, _NOTE_TOKENS, " […]"))
    calls = [
        {**call, "function": {**call["function"], "arguments": _shorter(call["function"]["arguments"])}}
        for call in message.get("tool_calls") or ()
    ]
    short = _with_text(message, clip(_shorter(text), 3 * _NOTE_TOKENS, " […]")) if text else message
    return {**short, "tool_calls": calls} if calls else short


def _shorter(call: str) -> str:
    """A call with its long strings cut, still valid JSON."""
    return _LONG_STRING.sub(lambda match: re.sub(r"\\u\w{0,3}$", "", match[1]) + '…"' if match[1] else match[0], call)

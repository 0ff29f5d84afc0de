"""The model's words as the editor's messages: the answer as it is written, then what the runtime knows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from acp import schema

from ..events import Final, Source, Token
from ..protocols.parsing import Answer, parse_reply
from .calls import code, fenced

_LABEL_CHARS = 20  # a shorter last line may yet turn out to open another step
_VERDICTS = {
    "passed": "The check passed.",
    "no_worse": "The check still fails, but only in tests that failed before the run.",
    "failed": "The check failed.",
}


def message(text: str) -> schema.AgentMessageChunk:
    content = schema.TextContentBlock(type="text", text=text)
    return schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)


def thought(text: str) -> schema.AgentThoughtChunk:
    content = schema.TextContentBlock(type="text", text=text)
    return schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=content)


class Draft:
    """The reply being written. A message cannot be taken back, so one that the runtime turns down is said to be."""

    def __init__(self, *, is_labelled: bool) -> None:
        self._is_labelled = is_labelled  # an answer follows `Final Answer:`; otherwise all the text is for the user
        self._written = self._sent = ""

    def add(self, token: Token) -> list[Any]:
        if token.reasoning:
            return [thought(token.text)]
        self._written += token.text
        step = parse_reply(self._written) if self._is_labelled else Answer(self._written.strip())
        answer = step.text if isinstance(step, Answer) else ""
        before, _, last_line = answer.rpartition("\n")
        return self._send(before.rstrip() if before and len(last_line) < _LABEL_CHARS else answer)

    def drop(self, *, turned_down: bool) -> list[Any]:
        sent, self._written, self._sent = self._sent, "", ""
        note = "\n\n*That answer was turned down.*" * (turned_down or self._is_labelled)
        return [message(f"{note}\n\n")] if sent else []

    def finish(self, answer: str) -> list[Any]:
        if self._sent.startswith(answer):
            return []
        return [*([] if answer.startswith(self._sent) else self.drop(turned_down=True)), *self._send(answer)]

    def _send(self, answer: str) -> list[Any]:
        if answer == self._sent or not answer.startswith(self._sent):
            return []
        news, self._sent = answer[len(self._sent) :], answer
        return [message(news)]


def remarks(final: Final, root: Path, *, read_only: bool) -> Iterator[str]:
    """Paragraphs to go under the answer."""
    if not final.done:  # the warnings say why
        advice = "Ask for one thing at a time, and name the file."
        if final.change_missing and read_only:
            advice = "This session is read-only."
        elif final.check == "failed":
            advice = "Read the check's output, and give a hint."
        elif final.unconfirmed:
            advice = "Read the change and try it. If it is wrong, say exactly what to change."
        yield f"**Not done.** {advice}"
    if final.check:
        yield _VERDICTS[final.check]
    yield from (fenced(warning) if "\n" in warning else warning for warning in final.warnings)
    if final.sources:
        yield f"Sources: {', '.join(_link(source, root) for source in final.sources)}"


def _link(source: Source, root: Path) -> str:
    line = f"#L{source.line}" if source.line and not source.label else ""
    return f"[{code(str(source))}]({(root / source.path).as_uri()}{line})"

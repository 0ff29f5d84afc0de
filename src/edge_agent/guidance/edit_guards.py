"""Refusing the writes by which a model wrecks a file, or changes the wrong one."""

import hashlib
import os
import re
import sys
from contextlib import suppress

from ..errors import ToolError
from ..events import Look
from ..finding.syntax import error_count, outline, syntax_error
from ..protocols.base import ToolCall
from ..tools.limits import MAX_EDIT_BYTES
from ..tools.reading import decode
from ..tools.writing import Write
from .hook import Ending, Hook, Opening
from .state import Act, RunState

_PLACEHOLDER = re.compile(
    rb"[ \t]*(?:#|//|/\*|<!--|;|--|\.\.\.|\xe2\x80\xa6|[(\[])[^\n]{0,12}?"
    rb"(?:\b(?:rest|remainder|remaining|existing|previous|other|everything else)\b[^\n]{0,50}?"
    rb"(?:unchanged|the same|as before|as is|omitted|\bhere\b|\.\.\.)"
    rb"|\brest of (?:the )?(?:file|code)|\bunchanged\W*$)",
    re.IGNORECASE,
)


class EditGuards(Hook):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._seen: dict[str, tuple[bytes, int]] = {}  # path: (digest, how many of its first lines were shown)
        self._broken: set[str] = set()  # new files that were refused for their syntax

    def open(self, opening: Opening) -> list[Look]:
        for excerpt in self.run.findings.passages:
            if excerpt.is_whole:
                self._saw(excerpt.path, 1, len(excerpt.indexes))
        return []

    def observe(self, act: Act) -> None:
        for write in act.result.writes:
            if write.after is not None and (write.before is None or self._knows(write.path, write.before)):
                self._seen[write.path] = (_digest(write.after), sys.maxsize)
        numbers = re.findall(r"^(\d+): ", act.result.text, re.MULTILINE)
        if numbers and not act.result.failed and "[line cut, " not in act.result.text:
            self._saw(str(act.call.args.get("path")), int(numbers[0]), int(numbers[-1]))

    def vet(self, call: ToolCall, write: Write) -> None:
        self._refuse_stand_in(write)
        before, after = write.before, write.after
        if after is None or write.moved_from:
            return
        overwrites = "content" in call.args
        if before and overwrites and not after.startswith(before) and before.strip():
            self._refuse_blind_overwrite(write, before)
        if before and len(after) < len(before) + 200:
            old, new = set(before.splitlines()), set(after.splitlines())
            placeholder = next((line for line in new - old if _PLACEHOLDER.match(line)), None)
            if placeholder and len(old - new) > (not overwrites):
                shown = decode(placeholder).strip()[:200]
                raise ToolError(f"{shown!r} would replace real content. Change only that part, with edit_file.")
        self._refuse_broken_syntax(write.path, before, decode(after))
        if before and after.startswith(before):
            _refuse_shadowing(write.path, decode(before), decode(after[len(before) :]))

    def conclude(self, ending: Ending) -> None:
        for path in self._broken & set(ending.changed):
            if (text := self.run.files.text(path)) and (problem := syntax_error(path, "\n".join(text.lines))):
                ending.warnings.append(f"{path} has a syntax error: {problem}.")

    def _refuse_broken_syntax(self, path: str, before: bytes | None, after: str) -> None:
        """A new file is refused only once: it may be a template, or broken on purpose."""
        errors = error_count(path, after)
        if not errors or (errors <= error_count(path, decode(before)) if before else path in self._broken):
            return
        self._broken |= set() if before else {path}
        raise ToolError(f"that would break the syntax of {path} ({syntax_error(path, after)}). Nothing was changed.")

    def _refuse_stand_in(self, write: Write) -> None:
        """Kept from `.env`, a model turns to `.env.example`."""
        name = os.path.basename(write.path).lower()
        for path, why in self.run.files.withheld_in(self.run.task).items():
            if os.path.basename(path).lower() in name and name not in self.run.task.lower():
                raise ToolError(f"the task is about {path}, not {write.path}, and {why}")

    def _refuse_blind_overwrite(self, write: Write, before: bytes) -> None:
        if not self._knows(write.path, before):
            stale = write.path in self._seen and self._seen[write.path][0] != _digest(before)
            cause = "has changed since you read it" if stale else "exists and you have not read all of it"
            raise ToolError(f"{write.path} {cause}. Use edit_file, or append, or read it first.")

    def _saw(self, path: str, first: int, last: int) -> None:
        workspace = self.run.workspace
        with suppress(ToolError, OSError), workspace.open_text(path) as file:
            path = workspace.relative(workspace.resolve(path))
            digest = _digest(file.read(MAX_EDIT_BYTES)) if first == 1 or path in self._seen else b""
            known_digest, lines = self._seen.get(path, (digest, 0))
            lines = lines if known_digest == digest else 0
            if first <= lines + 1:
                self._seen[path] = (digest, max(lines, last))

    def _knows(self, path: str, content: bytes) -> bool:
        digest, lines = self._seen.get(path, (b"", 0))
        return digest == _digest(content) and lines >= content.rstrip().count(b"\n") + 1


def _refuse_shadowing(path: str, text: str, appended: str) -> None:
    """In these languages a second definition silently replaces the first. A decorator may mean it to."""
    if not path.endswith((".py", ".js", ".mjs", ".cjs")):
        return
    old, new = (
        {d.name for d in outline(path, part).definitions if not d.parent and d.signature == d.lines.start}
        for part in (text, appended)
    )
    if twice := sorted(
        name for name in old & new if re.search(rf"(?m)^(?:class|def|function) {re.escape(name)}\b", appended)
    ):
        raise ToolError(f"{path} already defines {twice[0]}. Change that definition, and do not add a second.")


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()

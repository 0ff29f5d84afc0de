"""Refusing the writes by which a model wrecks a file."""

import ast
import hashlib
import json
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

from ..errors import ToolError
from ..protocols.base import ToolCall
from ..tools.limits import MAX_EDIT_BYTES
from ..tools.workspace import Workspace
from ..tools.writing import Write

_PLACEHOLDER = re.compile(
    rb"^[ \t]*(?:#|//|/\*|<!--|;|--|\.\.\.|\xe2\x80\xa6|[(\[])[^\n]{0,12}?"
    rb"(?:\b(?:rest|remainder|remaining|existing|previous|other|everything else)\b[^\n]{0,50}?"
    rb"(?:unchanged|the same|as before|as is|omitted|\bhere\b|\.\.\.)"
    rb"|\brest of (?:the )?(?:file|code)|\bunchanged\W*$)[^\n]*",
    re.IGNORECASE | re.MULTILINE,
)
_WANTS_BROKEN = re.compile(
    r"\b(?:deliberately|intentionally|on purpose|even (?:if|though) (?:it|this|that)"
    r"|(?:introduce|insert|add) an? syntax error|make (?:it|\S+) (?:invalid|malformed|unparse?able))",
    re.IGNORECASE,
)


def _parse_python(data: bytes) -> object:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(data)


def _parse_toml(data: bytes) -> object:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    return tomllib.loads(data.decode("utf-8-sig"))


_PARSERS: dict[str, Callable[[bytes], object]] = {".py": _parse_python, ".json": json.loads, ".toml": _parse_toml}


def _syntax_error(suffix: str, data: bytes) -> str | None:
    try:
        _PARSERS[suffix](data)
    except SyntaxError as error:
        return f"{error.msg}, line {error.lineno}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


class EditGuards:
    def __init__(self, workspace: Workspace, task: str) -> None:
        self._workspace = workspace
        self._may_break = bool(_WANTS_BROKEN.search(task))
        self._seen: dict[str, tuple[bytes, int]] = {}  # path: (digest, how many of its first lines were shown)

    def saw(self, path: str, first: int, last: int) -> None:
        """The model was shown these lines."""
        with suppress(ToolError, OSError), self._workspace.open_text(path) as file:
            path = self._workspace.relative(self._workspace.resolve(path))
            digest = _digest(file.read(MAX_EDIT_BYTES)) if first == 1 or path in self._seen else b""
            known_digest, lines = self._seen.get(path, (digest, 0))
            lines = lines if known_digest == digest else 0
            if first <= lines + 1:
                self._seen[path] = (digest, max(lines, last))

    def wrote(self, write: Write) -> None:
        if write.after is not None and (write.before is None or self._knows(write.path, write.before)):
            self._seen[write.path] = (_digest(write.after), sys.maxsize)

    def check(self, call: ToolCall, write: Write) -> None:
        if write.before is None or write.after is None:
            return
        if call.name == "write_file" and not write.after.startswith(write.before) and write.before.strip():
            self._check_overwrite(write, write.before)
        for match in _PLACEHOLDER.finditer(write.after) if len(write.after) < len(write.before) + 200 else ():
            lost_lines = set(write.before.splitlines()) - set(write.after.splitlines())
            if match[0].strip() not in write.before and len(lost_lines) > (call.name != "write_file"):
                placeholder = match[0].strip().decode(errors="replace")
                raise ToolError(f"{placeholder!r} would replace real content. Change only that part, with edit_file.")
        suffix = write.real.suffix.lower()
        if suffix in _PARSERS and not self._may_break:
            problem = _syntax_error(suffix, write.after)
            if problem and not _syntax_error(suffix, write.before):
                raise ToolError(f"that would break the syntax of {write.path} ({problem}). Nothing was changed.")

    def _check_overwrite(self, write: Write, before: bytes) -> None:
        if self._knows(write.path, before):
            return
        stale = write.path in self._seen and self._seen[write.path][0] != _digest(before)
        cause = "has changed since you read it" if stale else "exists and you have not read all of it"
        raise ToolError(f"{write.path} {cause}. Use edit_file, or append, or read it first.")

    def _knows(self, path: str, content: bytes) -> bool:
        digest, lines = self._seen.get(path, (b"", 0))
        return digest == _digest(content) and lines >= content.rstrip().count(b"\n") + 1


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()

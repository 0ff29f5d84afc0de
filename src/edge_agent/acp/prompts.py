"""From the blocks of an editor's prompt to a task and its attachments."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from .calls import code


@dataclass
class Prompt:
    task: str = ""
    files: list[str] = field(default_factory=list)  # the project's, from its root
    quoted: list[str] = field(default_factory=list)  # text that is not simply one of those files
    notices: list[str] = field(default_factory=list)


def read_prompt(blocks: list[Any], root: Path) -> Prompt:
    prompt, words = Prompt(), []
    for block in blocks:
        if isinstance(block, schema.TextContentBlock):
            words.append(block.text)
            continue
        resource = getattr(block, "resource", block)
        uri, text = getattr(resource, "uri", None) or "", getattr(resource, "text", None)
        path, is_part = _in_project(uri, root), "#" in uri
        if path and os.path.isfile(root / path):
            prompt.files.append(path)
        if text is not None and (is_part or path not in prompt.files):
            prompt.quoted.append(f"From {path or uri}:\n{text}")
        elif not path:
            prompt.notices.append(f"{code(uri or block.type)} is left out: it is neither text nor in this project.")
        words.append(path or "")  # a mention stands in the middle of its sentence
    for word in filter(None, words):
        prompt.task += " " * (prompt.task[-1:].strip() != "" and word[0].isalnum()) + word
    prompt.task = prompt.task.strip()
    return prompt


def _in_project(uri: str, root: Path) -> str | None:
    try:
        parts = urlsplit(uri)
        real = (root / unquote(parts.path)).resolve()
        return real.relative_to(root.resolve()).as_posix() if uri and parts.scheme in ("file", "") else None
    except (ValueError, OSError, RuntimeError):
        return None

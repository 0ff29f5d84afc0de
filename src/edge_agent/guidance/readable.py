"""The workspace as the finder sees it: only what the tools may read, with keys masked."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..common.keys import redact
from ..errors import ToolError
from ..finding.mentions import written_paths
from ..finding.passages import Text
from ..tools.documents import is_document, scanned_pages
from ..tools.reading import as_document, decode, ends_lines_with_cr
from ..tools.workspace import Workspace

MAX_FILES = 200_000
MAX_FILE_BYTES = 8_000_000  # of a larger file, the finder sees the start
_UNDECODED = re.compile("[\udc80-\udcff]")
_INDEXED_BYTES = 1_000_000


class Readable:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._texts: dict[str, Text | None] = {}
        self.unread: dict[str, str] = {}  # why a document could not be read

    @property
    def root(self) -> Path:
        return self._workspace.root

    def paths(self) -> list[str]:
        # A name that is not UTF-8 cannot be written in a prompt.
        return [path for path in islice(self._workspace.files(), MAX_FILES) if not _UNDECODED.search(path)]

    def exists(self, path: str) -> bool:
        with suppress(ToolError, OSError):
            return os.path.isfile(self._workspace.resolve(path))
        return False

    def start(self, path: str) -> bytes:
        if is_document(path):
            return "\n".join(text.lines).encode(errors="replace") if (text := self._read(path)) else b""
        with suppress(OSError), open(f"{self.root}/{path}", "rb") as file:  # `paths` has confined it
            data = file.read(_INDEXED_BYTES)
            return b"" if b"\0" in data[:1000] else data
        return b""

    def text(self, path: str) -> Text | None:
        if path not in self._texts:
            self._texts[path] = self._read(path)
        return self._texts[path]

    def withheld_in(self, text: str) -> dict[str, str]:
        """The files that a text names and that exist, but may not be read, each with the reason."""
        withheld = {}
        for path, _ in islice(written_paths(text[:4000]), 1000):
            if "." in path and not path.startswith(("/", "..")) and os.path.isfile(self.root / path):
                try:
                    self._workspace.resolve(path)
                except ToolError as error:
                    withheld[path] = str(error)
        return withheld

    def forget(self) -> None:
        self._texts.clear()

    def _read(self, path: str) -> Text | None:
        try:
            if is_document(path) and (lines := as_document(self._workspace, path)) is not None:
                if pages := scanned_pages(lines):
                    self.unread[path] = f"{', '.join(pages[:5])} of {path} holds only a picture."
                return Text(path, [line.text for line in lines] or [""], labels=[line.label for line in lines])
            with self._workspace.open_text(path) as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except (ToolError, OSError) as error:
            if is_document(path):
                self.unread[path] = str(error)
            return None
        if not (whole := len(data) <= MAX_FILE_BYTES):
            data = data[: data.rfind(b"\n") + 1]
        return as_text(path, decode(data.replace(b"\r", b"\n") if ends_lines_with_cr(data) else data), whole=whole)


def as_text(path: str, content: str, *, whole: bool = True) -> Text:
    return Text(path, re.split("\r?\n", redact(content).removesuffix("\n").removesuffix("\r")), whole)

"""What the encoder made of a text, kept on disk under a hash of it. Without the cache we are only slower."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ..common.folders import cache_folder


class VectorCache(NamedTuple):
    file_name: str
    maker: str  # names all that the vectors depend on
    most_texts: int

    def vectors_of(self, texts: Sequence[str], make: Callable[[str], bytes]) -> list[bytes]:
        keys = [hashlib.sha256(f"{self.maker}\0{text}".encode(errors="replace")).digest()[:16] for text in texts]
        known: dict[bytes, bytes] = {}
        with suppress(OSError, sqlite3.Error), closing(self._opened()) as kept:
            rows = (kept.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys)
            known = dict(filter(None, rows))
        new = {key: make(text) for key, text in dict(zip(keys, texts, strict=True)).items() if key not in known}
        with suppress(OSError, sqlite3.Error), closing(self._opened()) as kept, kept:
            kept.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
            kept.execute("DELETE FROM vectors WHERE rowid < (SELECT max(rowid) FROM vectors) - ?", (self.most_texts,))
        known |= new
        return [known[key] for key in keys]

    def _opened(self) -> sqlite3.Connection:
        kept = sqlite3.connect(cache_folder("finding") / self.file_name, timeout=1)
        kept.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
        return kept

"""A small sentence encoder, which links an everyday word to the code's word for it."""

import hashlib
import re
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.folders import cache_folder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "vocab.txt")

_MOST_TOKENS = 96
_MOST_CACHED = 200_000  # vectors, of 800 bytes each


class Encoder:
    """`folder` holds the `FILES`, each under its last name."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the chat model needs the cores
        model, vocabulary = (folder / Path(name).name for name in FILES)
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
        self._ids = {piece: number for number, piece in enumerate(vocabulary.read_text("utf-8").split("\n"))}

    @staticmethod
    @cache
    def loaded(folder: Path) -> "Encoder | None":
        """One for all runs. None if its files are damaged, since we can do without it."""
        with suppress(Exception):  # the runtime's errors share no narrower class
            return Encoder(folder)
        return None

    def vector(self, text: str) -> "NDArray[np.float32]":
        """One text at a time: in a batch, quantisation makes each vector depend on the others."""
        import numpy as np

        pieces = ["[CLS]", *islice(self._word_pieces(text), _MOST_TOKENS), "[SEP]"]
        ids = np.array([[self._ids[piece] for piece in pieces]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def likeness(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine between the query and each text."""
        import numpy as np

        keys = [hashlib.sha256(f"{REPOSITORY}\0{text}".encode(errors="replace")).digest()[:16] for text in texts]
        known: dict[bytes, bytes] = {}
        with suppress(OSError, sqlite3.Error), closing(_cache()) as kept:  # without it, we are only slower
            rows = (kept.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys)
            known = dict(filter(None, rows))
        lacking = [(key, text) for key, text in zip(keys, texts, strict=True) if key not in known]
        new = {key: self.vector(text).astype(np.float16).tobytes() for key, text in lacking}
        with suppress(OSError, sqlite3.Error), closing(_cache()) as kept, kept:
            kept.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
            kept.execute("DELETE FROM vectors WHERE rowid < (SELECT max(rowid) FROM vectors) - ?", (_MOST_CACHED,))
        known |= new
        wanted = self.vector(query)
        return [float(np.frombuffer(known[key], np.float16) @ wanted) for key in keys]

    def _word_pieces(self, text: str) -> Iterator[str]:
        """BERT's tokens: each word, without case or accents, as the longest known pieces."""
        plain = "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))
        for word in re.findall(r"[^\W_\u3400-\u9fff]{1,100}|\S", plain):
            mark = ""
            while size := next((n for n in range(len(word), 0, -1) if mark + word[:n] in self._ids), 0):
                yield mark + word[:size]
                mark, word = "##", word[size:]
            if word:
                yield "[UNK]"


def _cache() -> sqlite3.Connection:
    kept = sqlite3.connect(cache_folder("finding") / "vectors-1.sqlite", timeout=1)
    kept.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)")
    return kept

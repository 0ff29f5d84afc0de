"""How well a text holds each word of a request, in whatever words.

The encoder's network is tuned for it on requests about code. `benchmarks/train_matching.py` makes the weights.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .network import Network
from .vector_cache import VectorCache
from .words import as_prose

WEIGHTS_FILE = Path(__file__).with_name("matching.npz")
MOST_ASKED, MOST_READ = 96, 192  # pieces of words, in a request and in a text
_MOST_CACHED = 12_000  # texts, of about 10 KB each
_STEPS = 127  # a vector of length 1 is kept as bytes
_CHARS = 2000


class Matcher:
    def __init__(self, folder: Path) -> None:
        import numpy as np

        with np.load(WEIGHTS_FILE) as stored:
            weights = {name: stored[name].astype(np.float32) for name in stored}
        self._narrowing, self._telling = weights.pop("narrowing"), weights.pop("telling")
        corrections = [weights[f"down{at}"] @ weights[f"up{at}"] for at in range(len(weights) // 2)]
        self._network = Network(folder, corrections)
        self._cache = VectorCache(
            "pieces-1.sqlite", hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest(), _MOST_CACHED
        )

    def matches(self, request: str, texts: Sequence[str]) -> list[float]:
        """For each text, the mean over the request's words of the best cosine. Telling words weigh more."""
        import numpy as np

        asked = self._network.vectors(as_prose(request[:_CHARS]), MOST_ASKED)
        weights = np.exp(asked @ self._telling) * (asked**2).sum(axis=1)
        weights, asked = weights / weights.sum() / _STEPS, self._narrowed(asked)
        read = (np.frombuffer(kept, np.int8) for kept in self._cache.vectors_of(texts, self._read))
        return [float((text.reshape(-1, asked.shape[1]) @ asked.T).max(axis=0) @ weights) for text in read]

    def _read(self, text: str) -> bytes:
        return bytes((self._narrowed(self._network.vectors(text, MOST_READ)) * _STEPS).round().astype("int8"))

    def _narrowed(self, vectors: Any) -> Any:
        narrow = vectors @ self._narrowing
        return narrow / (narrow**2).sum(axis=1, keepdims=True) ** 0.5


def as_read(path: str, content: str) -> str:
    """A passage as the matcher takes it."""
    return as_prose(f"{os.path.splitext(os.path.basename(path))[0]} {content[:_CHARS]}")

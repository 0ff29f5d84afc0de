"""A small sentence encoder, which links an everyday word to the code's word for it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from .matching import Matcher
from .network import REPOSITORY, Network
from .vector_cache import VectorCache

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MOST_PIECES = 96
_CACHE = VectorCache("vectors-1.sqlite", REPOSITORY, 200_000)  # of 800 bytes each


class Encoder:
    """`folder` holds the files of the network."""

    def __init__(self, folder: Path) -> None:
        self._network, self.matches = Network(folder), Matcher(folder).matches

    @staticmethod
    @cache
    def loaded(folder: Path) -> "Encoder | None":
        """One for all runs. None if its files are damaged, since we can do without it."""
        with suppress(Exception):  # the runtime's errors share no narrower class
            return Encoder(folder)
        return None

    def _vector(self, text: str) -> "NDArray[np.float32]":
        import numpy as np

        mean = self._network.vectors(text, _MOST_PIECES).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)

    def likeness(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine between the query and each text."""
        import numpy as np

        wanted = self._vector(query)
        kept = _CACHE.vectors_of(texts, lambda text: self._vector(text).astype(np.float16).tobytes())
        return [float(np.frombuffer(vector, np.float16) @ wanted) for vector in kept]

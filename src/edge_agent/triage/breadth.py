"""How many of a package's users reach a flaw, as a linear model reads it from the advisory's words.

A flaw in a default path is reached without any call that a search could see. `benchmarks/train_breadth.py` trains it.
"""

import re
import zlib
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

WEIGHTS_FILE = Path(__file__).with_name("breadth.npz")
BUCKETS, SCALE = 1 << 18, 64  # the weights are stored as whole numbers
USUAL, WIDEST = 1.5, 4.0  # 0 is almost none, and 4 nearly all
_CHARS_READ, _STEM_CHARS, _PIECE_CHARS = 1500, 7, 4


def breadth_of(text: str, package: str, weights: Any = None) -> float:
    buckets, weights = pieces_of(text, package), _weights() if weights is None else weights
    return min(max(USUAL + float(weights[buckets].sum()) / len(buckets) ** 0.5, 0), WIDEST)


def pieces_of(text: str, package: str) -> list[int]:
    """Hashed: the package, words, pairs of words and runs of letters. Versions and other numbers are left out."""
    words = re.findall(r"[a-z]{2,}", text[:_CHARS_READ].lower())
    stems = [word[:_STEM_CHARS] for word in words]
    runs = (f"~{word[at : at + _PIECE_CHARS]}" for word in words for at in range(len(word) - _PIECE_CHARS + 1))
    pieces = {f"@{package}", *stems, *map(" ".join, pairwise(stems)), *runs}
    return sorted({zlib.crc32(piece.encode(errors="replace")) % BUCKETS for piece in pieces})


@cache
def _weights() -> Any:
    import numpy as np

    with np.load(WEIGHTS_FILE) as stored:
        return stored["weights"] / np.float32(SCALE)

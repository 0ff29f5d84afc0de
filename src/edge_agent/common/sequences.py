"""Comparing sequences."""

from collections.abc import Sequence
from itertools import takewhile


def shared_start(*sequences: Sequence[object]) -> int:
    """How many items all of them have in common before they first differ."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))

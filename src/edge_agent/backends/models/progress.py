"""Progress as occasional one-line notices, which suit a terminal and a log alike."""

import time
from collections.abc import Callable

Notify = Callable[[str], None]

_SECONDS_BETWEEN_NOTICES = 5


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def reporter(activity: str, notify: Notify) -> Callable[[int, int], None]:
    """A function of (done, total) that tells of each new percentage, though not too often."""
    told_at, told = time.monotonic(), 0

    def report(done: int, total: int) -> None:
        nonlocal told_at, told
        percent = done * 100 // max(total, 1)
        if percent > told and time.monotonic() - told_at >= _SECONDS_BETWEEN_NOTICES:
            told_at, told = time.monotonic(), percent
            notify(f"{activity}: {percent}%")

    return report

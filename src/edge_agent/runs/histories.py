"""What a run's logged writes did to each path."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..tools.disk import Traits, content_of


@dataclass
class History:
    """A path's `file_state` before and after a run."""

    first: str | None
    last: str | None
    mixed: bool = False  # somebody else changed it between two of the run's writes
    traits: Traits | None = None  # of the first file that the run deleted there or moved away
    last_traits: Traits | None = None  # of the last one that it put there, if it chose them

    @property
    def differs(self) -> bool:
        return self.first != self.last or (self.first is not None and self.traits != self.last_traits)


def histories_of(writes: Iterable[dict[str, Any]]) -> dict[str, History]:
    histories: dict[str, History] = {}
    for write in writes:
        for path, before, after in steps_of(write):
            history = histories.setdefault(path, History(before, before))
            history.mixed |= history.last != before
            history.last = after
            traits = Traits(*write["traits"]) if write.get("traits") else None
            if after is None:
                history.traits = history.traits or traits
            if before is None:
                history.last_traits = traits
    return histories


def steps_of(write: dict[str, Any]) -> list[tuple[str, str | None, str | None]]:
    """(path, state before, state after) for each path that a logged write touches."""
    if source := write.get("moved_from"):
        return [(source, write["before"], None), (write["path"], None, write["after"])]
    return [(write["path"], write["before"], write["after"])]


def digest(data: bytes | None, *, link: bool = False) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest() + ".link" * link


def file_state(path: Path) -> str | None:
    """The digest of a file or a link, or None if there is none. Whatever else is there equals no digest."""
    with suppress(OSError):
        return digest(content_of(path), link=path.is_symlink())
    return "not a file that a run could have left"

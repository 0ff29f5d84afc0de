"""What the operator chose. Every worker gets a copy."""

from dataclasses import dataclass, field
from pathlib import Path

from ..app.settings import Settings
from ..protocols.policy import POLICIES

ANY_URL = "*"


def is_read_only(settings: Settings) -> bool:
    by_policy = any(POLICIES[name].read_only for name in settings.policy if name in POLICIES)
    return settings.read_only or settings.mode == "ask" or by_policy


@dataclass(frozen=True, kw_only=True)
class ServerConfig:
    settings: Settings
    roots: tuple[Path, ...]  # real paths; the first is the default workspace
    writes: bool  # unasked
    asks: bool = False  # runs may write what their client allows
    looks_as_steps: bool = False
    max_steps_hard: int
    max_runs: int  # in each worker
    host: str
    token: str | None = field(repr=False)
    allowed_hosts: tuple[str, ...]
    allowed_origins: tuple[str, ...]
    allowed_base_urls: tuple[str, ...]

    @property
    def default_steps(self) -> int:
        return min(self.settings.max_steps, self.max_steps_hard)

    @property
    def why_read_only(self) -> str | None:
        """What keeps every run from changing files, and the way out."""
        if not (self.writes or self.asks):
            return "This server changes no file. Start it with --ask or --yes to allow edits."
        if is_read_only(self.settings):
            return f"This server's policy ({', '.join(self.settings.policy)}) allows no edits. Start it without that."
        return None

    def covers(self, folder: Path) -> bool:
        """Whether a run may work in this real path. Inside `.git`, the tools' ban on writing there would not hold."""
        below = (folder.relative_to(root).parts for root in self.roots if folder.is_relative_to(root))
        return any(".git" not in map(str.lower, parts) for parts in below)

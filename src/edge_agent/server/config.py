"""What the operator chose. Every worker gets a copy."""

from dataclasses import dataclass, field
from pathlib import Path

from ..app.settings import Settings

ANY_URL = "*"


@dataclass(frozen=True, kw_only=True)
class ServerConfig:
    settings: Settings
    roots: tuple[Path, ...]  # real paths; the first is the default workspace
    writes: bool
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

    def covers(self, folder: Path) -> bool:
        """Whether a run may work in this real path. Inside `.git`, the tools' ban on writing there would not hold."""
        below = (folder.relative_to(root).parts for root in self.roots if folder.is_relative_to(root))
        return any(".git" not in map(str.lower, parts) for parts in below)

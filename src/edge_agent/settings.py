"""What the user chose: a flag, else an `EDGE_AGENT_*` variable, else the config file, else the default."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Settings:
    backend: str | None = None  # a kind, or a name from the config file
    model: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    temperature: float | None = None
    window: int | None = None
    protocol: str = "auto"
    guidance: str = "auto"
    max_steps: int = 8
    read_only: bool = False
    allow_secrets: bool = False
    policy: tuple[str, ...] = ()

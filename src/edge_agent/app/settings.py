"""What the user chose: a flag, else an `EDGE_AGENT_*` variable, else the config file, else the default."""

from dataclasses import dataclass, field, replace
from typing import Any

# These only make sense together, so those chosen for one server are never used for another.
_OF_ONE_SERVER = ("backend", "base_url", "api_key", "model", "window")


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
    protect: tuple[str, ...] = ()  # globs, besides the config file's
    mode: str = "auto"
    files: tuple[str, ...] = ()  # to look at
    check: str | None = None
    check_seconds: float | None = None
    keep: bool = False
    policy: tuple[str, ...] = ()
    system: str = ""  # text for the system prompt
    system_file: str | None = None
    tools: tuple[str, ...] = ()  # Python files, besides the config file's
    mcp: tuple[str, ...] = ()  # names, URLs or commands, besides the config file's
    mcp_allow: tuple[str, ...] = ()
    run_python: bool = False
    unsafe_python: bool = False
    foreign_workspace: bool = False  # under scrutiny: its notes are not heeded, and it gets only the reading tools

    def overridden(self, **given: Any) -> "Settings":
        """These settings under the given ones. None means not given. Naming another server drops this one's."""
        given = {name: value for name, value in given.items() if value is not None}
        own = {"backend": self.backend or (None if self.base_url else "embedded"), "base_url": self.base_url}
        if any(given.get(name, value) != value for name, value in own.items()):
            given = dict.fromkeys(_OF_ONE_SERVER) | given
        return replace(self, **given)

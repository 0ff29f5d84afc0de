"""Where we keep things: the platform's user folders, never the workspace."""

from pathlib import Path

import platformdirs

_APP = "edge-agent"


def config_file() -> Path:
    return platformdirs.user_config_path(_APP) / "config.toml"


def state_folder(name: str) -> Path:
    return _private(platformdirs.user_state_path(_APP), name)


def cache_folder(name: str) -> Path:
    return _private(platformdirs.user_cache_path(_APP), name)


def _private(parent: Path, name: str) -> Path:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (parent / name).mkdir(mode=0o700, exist_ok=True)
    return parent / name

"""The user's config file. docs/cli.md describes it."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..backends import KINDS
from ..common.folders import config_file
from ..common.suggest import did_you_mean
from ..errors import UsageError
from ..guidance import LEVELS, PROTOCOLS
from ..protocols.policy import POLICIES
from .settings import Settings

VERSION = 1
MAX_FILE_CHARS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class BackendEntry:
    kind: str | None = None  # None: the server at `base_url` is asked
    base_url: str | None = None
    model: str | None = None
    api_key_env: str | None = None
    window: int | None = None
    system: str = ""


@dataclass(frozen=True, kw_only=True)
class McpEntry:
    command: str | None = None
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # NAME, to pass on one of the user's variables, or NAME=value
    url: str | None = None
    api_key_env: str | None = None
    allow: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    enabled: bool = True


@dataclass(frozen=True, kw_only=True)
class Config:
    settings: Settings = field(default_factory=Settings)
    tools: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    backends: dict[str, BackendEntry] = field(default_factory=dict)
    mcp: dict[str, McpEntry] = field(default_factory=dict)


def load_config() -> Config:
    """The config file as it is now; without one, the defaults."""
    path = config_file()
    return _parse(read_text(path, "the config file"), path) if os.path.lexists(path) else Config()


def load_settings(**given: Any) -> Settings:
    """The given values over the config file's. None means not given."""
    return load_config().settings.overridden(**given)


def read_text(path: str | os.PathLike[str], what: str) -> str:
    """One of the small files that a user names: the config, a prompt, a schema, tools."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARS + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {what} {path}: {error.strerror}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"Cannot read {what} {path}: it is not UTF-8 text. Save it as UTF-8.")
    if len(text) > MAX_FILE_CHARS:
        raise UsageError(f"Cannot read {what} {path}: it is over the limit of {MAX_FILE_CHARS:,} characters.")
    return text


_Reader = Callable[[Any], Any]  # raises ValueError with what the value must be


def _of_type(kind: type, description: str) -> _Reader:
    def read(value: Any) -> Any:
        if type(value) is not kind:
            raise ValueError(description)
        return value

    return read


def _number(low: int, high: int | None = None) -> _Reader:
    """A whole number from `low` up, or any number from `low` to `high`."""

    def read(value: Any) -> Any:
        if type(value) not in ((int, float) if high else (int,)) or not low <= value <= (high or value):
            raise ValueError(f"a number from {low} to {high}" if high else f"a whole number, at least {low}")
        return value

    return read


def _choice(choices: Sequence[str]) -> _Reader:
    def read(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value).lower()

    return read


def _list_of(read: _Reader) -> _Reader:
    return lambda value: tuple(map(read, value if isinstance(value, list) else [value]))


def _variable(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z_]\w*", value):
        raise ValueError("the name of a variable that holds the key, not the key itself")
    return value


def _path(value: Any) -> str:
    return str(config_file().parent / os.path.expanduser(_text(value)))


_text = _of_type(str, "text in quotes")
_switch = _of_type(bool, "true or false")
_table = _of_type(dict, "a table, under a [heading]")
_SERVER = {"base_url": _text, "model": _text, "window": _number(256)}
_TOP = _SERVER | {
    "version": _number(1),
    "backend": _text,
    "temperature": _number(0, 2),
    "protocol": _choice(PROTOCOLS),
    "guidance": _choice(("auto", *LEVELS)),
    "max_steps": _number(1),
    "policy": _list_of(_choice(list(POLICIES))),
    "system_file": _path,
    "run_python": _switch,
    "tools": _list_of(_path),
    "protect": _list_of(_text),
    "backends": _table,
    "mcp": _table,
}
_BACKEND = _SERVER | {"kind": _choice(KINDS), "api_key_env": _variable, "system": _text}
_MCP = {"command": _text, "url": _text, "api_key_env": _variable, "enabled": _switch} | dict.fromkeys(
    ("args", "env", "allow", "read_only"), _list_of(_text)
)


@lru_cache(maxsize=1)
def _parse(text: str, path: Path) -> Config:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        data = tomllib.loads(text)
        if isinstance(data.get("version"), int) and data["version"] > VERSION:
            raise ValueError(f"it is version {data['version']}, and this edge-agent reads {VERSION}. Upgrade it")
        top = _read_table(data, _TOP, "")
        top.pop("version", None)
        backends = {name.lower(): _backend(name.lower(), table) for name, table in top.pop("backends", {}).items()}
        servers = {name: _mcp(name, table) for name, table in top.pop("mcp", {}).items()}
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"Mend the config file {path}: {error}{'' if str(error).endswith(('.', '?')) else '.'}"
        ) from None
    lists = {name: top.pop(name, ()) for name in ("tools", "protect")}  # flags add to these
    return Config(**lists, settings=Settings(**top), backends=backends, mcp=servers)


def _read_table(table: Any, readers: dict[str, _Reader], prefix: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{prefix[:-1]} must be a table, under a heading such as [{prefix.partition('.')[0]}.NAME]")
    values = {}
    for written, value in table.items():
        name = written.lower().replace("-", "_")
        if name == "api_key":
            raise ValueError("keys do not belong in it. Name a variable with api_key_env, under [backends.NAME]")
        if name not in readers:
            hint = " Put it above the first [heading]." if name in _TOP else did_you_mean(name, readers)
            raise ValueError(f"{prefix}{written} is not a setting.{hint or ' Choose from: ' + ', '.join(readers)}")
        if name in values:
            raise ValueError(f"{prefix}{name} is set twice")
        try:
            values[name] = readers[name](value)
        except ValueError as wanted:
            raise ValueError(f"{prefix}{written} must be {wanted}") from None
    return values


def _backend(name: str, table: Any) -> BackendEntry:
    values = _read_table(table, _BACKEND, f"backends.{name}.")
    if name in KINDS:
        values.setdefault("kind", name)
    if "kind" not in values and "base_url" not in values:
        raise ValueError(f"backends.{name} needs a kind or a base_url")
    return BackendEntry(**values)


def _mcp(name: str, table: Any) -> McpEntry:
    entry = McpEntry(**_read_table(table, _MCP, f"mcp.{name}."))
    if bool(entry.command) == bool(entry.url):
        raise ValueError(f"mcp.{name} needs either a command or a url")
    if (entry.url and (entry.args or entry.env)) or (entry.command and entry.api_key_env):
        raise ValueError(f"mcp.{name}: args and env go with a command, api_key_env with a url")
    return entry

"""API keys: where they come from, and keeping them out of text and child processes."""

import io
import logging
import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import UsageError

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:$|_)", re.IGNORECASE)
# Narrower than the above, since masking a password such as "postgres" would mangle ordinary text.
_KEY_SETTING = re.compile(r"\w*(?:API_?KEY=\S{8,}|(?:KEY|TOKEN|SECRET|PASSWORD)=[^/\s]\S{15,})", re.IGNORECASE)

MASK = "[key]"
_SHORTEST_KEY = 8
_named: set[str] = set()  # variables that the user said hold keys


def stored_key(name: str) -> str | None:
    """The key from the environment, else from `~/.env.local`."""
    return (os.environ.get(name) or env_local().get(name.upper()) or "").strip() or None


def named_key(name: str, wanted_by: str) -> str:
    """The key in a variable that the user named. It is masked from now on, whatever the variable is called."""
    key = stored_key(name)
    if key is None:
        shown = name if name.isupper() else "its variable"  # anything else may be a key, pasted in by mistake
        raise UsageError(f"No key for {wanted_by}. Set {shown} in the environment or ~/.env.local.")
    _named.add(name)
    return key


def env_local() -> dict[str, str]:
    """The variables of `~/.env.local`, by upper-case name. They are never copied into our own environment."""
    path = os.path.expanduser("~/.env.local")
    if not os.path.isfile(path):  # which is also the answer where the home folder is closed to us
        return {}
    from dotenv import dotenv_values

    try:
        text = _without_odd_lines(path, Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Save it as readable UTF-8 text.") from None
    return {name.upper(): value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}


@lru_cache(maxsize=4)
def _without_odd_lines(path: str, text: str) -> str:
    """Warns once, where dotenv would at each line and each reading."""
    from dotenv.parser import parse_stream

    entries = list(parse_stream(io.StringIO(text)))
    if odd := [entry.original for entry in entries if entry.error]:
        first = odd[0].line + odd[0].string.removesuffix(odd[0].string.lstrip()).count("\n")
        more = f" and {len(odd) - 1} more" * (len(odd) > 1)
        logging.getLogger(__name__).warning("%s: skipped line %d%s. Write each as NAME=value.", path, first, more)
    return "".join(entry.original.string for entry in entries if not entry.error)


def known_keys() -> list[str]:
    variables = [*os.environ.items(), *env_local().items()]
    known = [value.strip() for name, value in variables if _KEY_SETTING.match(f"{name}={value.strip()}")]
    return known + [key for name in tuple(_named) if len(key := stored_key(name) or "") >= _SHORTEST_KEY]


def redact(text: str, *also: str | None) -> str:
    """The text with every key that we know of masked."""
    for key in sorted([*known_keys(), *filter(None, also)], key=len, reverse=True):  # one may hold another
        text = text.replace(key, MASK)
    return text


def redact_data(data: Any) -> Any:
    """JSON data without the keys that we know of. They are looked up once, unless one is there."""
    texts: list[str] = []
    _with_texts(data, texts.append)
    whole = "\n".join(texts)
    return data if redact(whole) == whole else _with_texts(data, redact)


def _with_texts(data: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(data, dict):
        return {_with_texts(name, change): _with_texts(value, change) for name, value in data.items()}
    if isinstance(data, list | tuple):
        return [_with_texts(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def child_environment() -> dict[str, str]:
    """Our environment without its keys."""
    return {name: value for name, value in os.environ.items() if not _SECRET_NAME.search(name) and name not in _named}

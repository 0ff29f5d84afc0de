"""List and read a project's files. Ignore files play no part: git-ignored code runs like any other."""

import json
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import UsageError
from .findings import Place, Site

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_FILES = 500_000
MAX_INPUT_BYTES = 100_000_000

_NOT_SOURCE = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".ipynb_checkpoints", ".tox", ".nox", ".idea"}
_NOT_SOURCE |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache"}
_ENVIRONMENT_PARTS = {"bin", "scripts", "lib", "lib64", "include", "share", "etc", "conda-meta", "pyvenv.cfg"}


@dataclass
class Tree:
    root: Path
    files: list[str] = field(default_factory=list)
    metadata: list[Path] = field(default_factory=list)  # the .dist-info folders of installed packages
    doubts: list[Site] = field(default_factory=list)


def list_tree(root: Path, leave_out: Collection[Path] = ()) -> Tree:
    tree = Tree(root)
    left_out = {str(path) for path in leave_out}
    seen: set[str] = set()
    folders, linked = [""], list[str]()
    while folders or linked:
        prefix = (folders or linked).pop()  # links come last, so that a file goes by its real name
        folder = os.path.realpath(root / prefix)
        if folder in seen:
            continue
        seen.add(folder)
        for entry in _entries(tree, prefix, folder):
            name = prefix + entry.name
            if entry.name in _NOT_SOURCE or entry.name.endswith(".egg-info") or entry.path in left_out:
                continue
            if entry.name.endswith(".dist-info"):
                tree.metadata.append(Path(entry.path))
            elif entry.is_symlink() and not _stays_inside(entry.path, root):
                tree.doubts.append(Site(Place(name), "doubt", "a link that is broken or leaves the project"))
            elif entry.is_dir():
                (linked if entry.is_symlink() else folders).append(name + "/")
            elif entry.is_file():
                tree.files.append(name)
        if len(tree.files) > MAX_FILES:
            raise UsageError(f"{root} holds more than {MAX_FILES:,} files. Triage one project's folder at a time.")
    tree.files.sort()
    return tree


def _entries(tree: Tree, prefix: str, folder: str) -> list[os.DirEntry[str]]:
    """A folder's entries, less what an installer put there."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        tree.doubts.append(Site(Place(prefix or "."), "doubt", f"a folder that cannot be read ({error.strerror})"))
        return []
    if prefix and Path(folder).name in ("site-packages", "dist-packages"):
        return [entry for entry in entries if entry.name.endswith(".dist-info")]
    if prefix and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
        for packages in ("lib/python*/site-packages", "Lib/site-packages"):
            tree.metadata += sorted(Path(folder).glob(f"{packages}/*.dist-info"))
        return [entry for entry in entries if entry.name.lower() not in _ENVIRONMENT_PARTS]
    return entries


def _stays_inside(link: str, root: Path) -> bool:
    return os.path.exists(link) and Path(os.path.realpath(link)).is_relative_to(root)


def decode(data: bytes) -> str:
    text = data.decode(json.detect_encoding(data), "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """Raises `ValueError`, with a cause fit to show."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > MAX_INPUT_BYTES:
            raise ValueError(f"it is larger than {MAX_INPUT_BYTES // 10**6} MB")
        return decode(path.read_bytes())
    except OSError as error:
        raise ValueError(error.strerror) from error


def parse_toml(text: str) -> dict[str, Any]:
    data: dict[str, Any] = tomllib.loads(text)
    return data


# What reading parsed JSON or TOML raises when the data has the wrong shape.
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)


def describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    return str(error).partition("\n")[0] if isinstance(error, ValueError) else "its structure is not as expected"

"""pip's requirements files, with the `# via` comments that pip-compile and uv write."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .files import read_text
from .findings import Place
from .inventory import Inventory, Release, role_of

MAX_LINE_CHARS = 100_000

_COMMENT = re.compile(r"(?:^|\s)#")
_INCLUDE = re.compile(r"(?:-[rc]|--requirement\b|--constraint\b)[\s=]*(.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable\b)[\s=]*")
_TRAILING_OPTIONS = re.compile(r"\s--(?:hash|config-settings|global-option|install-option)\b.*")
_LIKE_A_LINE = re.compile(r"--?[a-z].*|\S+://\S+|\w[\w.-]*\s*(?:\[[^\]]*\]\s*)?(?:[<>=!~]=[^()]*|[<>@;].*)?")
_PARENT = re.compile(r"([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?")


@dataclass
class _Entry:
    line: int
    text: str
    comments: list[str]


def looks_like_requirements(head: str) -> bool:
    """Most lines are requirements or options, and one is a pin."""
    lines = [entry.text for entry in _entries(head)] if "==" in head else []
    fitting = [line for line in lines if _LIKE_A_LINE.fullmatch(line)]
    return 2 * len(fitting) > len(lines) and any(re.match(r"[^=;]+==+\s*\d", line) for line in fitting)


def read_requirements(inventory: Inventory, file: str) -> None:
    waiting = [(file, Place(file))]
    while waiting:
        file, named_at = waiting.pop()
        if file in inventory.files:
            continue
        inventory.files.add(file)
        try:
            text = read_text(inventory.root / file)
        except ValueError as error:
            inventory.add_unreadable("requirements file", str(error), named_at)
            continue
        parents: list[tuple[Release, list[str] | None]] = []
        for entry in _entries(text):
            place = Place(file, entry.line)
            if include := _INCLUDE.fullmatch(entry.text):
                target = inventory.root / posixpath.dirname(file) / include[1].strip("'\"").replace("\\", "/")
                waiting.append((Path(os.path.relpath(target, inventory.root)).as_posix(), place))
            elif release := _read_line(inventory, entry.text, place):
                parents.append((release, _via(entry.comments)))
        _add_graph(inventory, parents, f"# via in {file}")


def _entries(text: str) -> Iterator[_Entry]:
    """Logical lines, each with the comments on it and directly below it."""
    entries: list[_Entry] = []
    continued = attached = False
    for number, line in enumerate(text.split("\n"), 1):
        code, *comment = _COMMENT.split(line, maxsplit=1)
        code = code.strip()
        if code and not continued:
            entries.append(_Entry(number, "", []))
        attached = bool(code) or (attached and bool(comment))
        if attached:
            if len(entries[-1].text) <= MAX_LINE_CHARS:
                entries[-1].text += " " + code.removesuffix("\\")
            entries[-1].comments += comment
        continued = code.endswith("\\")
    for entry in entries:
        entry.text = _TRAILING_OPTIONS.sub("", entry.text).strip()
        if entry.text:
            yield entry


def _read_line(inventory: Inventory, text: str, place: Place) -> Release | None:
    text = _EDITABLE.sub("", text)
    if text.startswith("-"):
        return None  # an option for pip, such as an index
    path = re.sub(r"^file:|\[[^\[]*\]$", "", text)
    if (path.startswith(".") or "/" in path) and inventory.holds(place.file, path):
        return None
    try:
        if egg := re.search(r"[#&]egg=([\w.-]+)", text):
            text = f"{egg[1]} @ {text.split()[-1]}"
        if len(text) > MAX_LINE_CHARS or re.fullmatch(r"[\w.-]+\.(whl|zip|tar\.gz)", text):
            raise InvalidRequirement
        role = None if "constraint" in place.file.lower() else role_of(place.file)
        return inventory.add_requirement(Requirement(text), place, role)
    except (InvalidRequirement, RecursionError):
        # The line is not repeated: a URL may hold a password.
        inventory.add_unreadable("requirement", "it is not of the form name==version", place)
        return None


def _via(comments: list[str]) -> list[str] | None:
    """The packages that ask for this one. None where the comment is absent, or is a person's free text."""
    for index, comment in enumerate(comments):
        first = re.fullmatch(r"via(?:\s+(.*))?", comment.strip(), re.IGNORECASE)
        if not first:
            continue
        items = [*(first[1] or "").split(","), *(more for more in comments[index + 1 :] if more.startswith("  "))]
        items = [item.strip() for item in items if item.strip()]
        parents = []
        for item in items:
            if parent := _PARENT.fullmatch(item):
                parents.append(str(canonicalize_name(parent[1])))
            elif not re.fullmatch(r"(-[rc]|--override) .+|\S+ \(.*\.(toml|py|cfg).*\)", item):
                return None
        return parents if items else None
    return None


def _add_graph(inventory: Inventory, parents: list[tuple[Release, list[str] | None]], source: str) -> None:
    unexplained = {name for (name, _), via in parents if via is None}
    explained = frozenset(name for (name, _), _ in parents) - unexplained
    named = {parent for _, via in parents for parent in via or ()}
    inventory.via_parents |= named
    for release, via in parents:
        for parent in via or ():
            inventory.requires[parent].setdefault(release[0], source)
        if not unexplained:
            inventory.resolved.setdefault(release, source)
        elif via is not None or release[0] in named:
            inventory.partly_resolved[release] = explained

"""Find a project's dependency files, and read the TOML ones."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .files import MALFORMED, Tree, describe, parse_toml, read_text
from .findings import Place, Unchecked
from .inventory import Inventory, Release
from .requirements import read_requirements

_REQUIREMENTS = re.compile(r"(?:^|/)(?:[^/]*requirements[^/]*|requirements/[^/]+|constraints[^/]*)\.(?:txt|in)$")
_NOT_READ = {"pipfile.lock", "pdm.lock", "conda-lock.yml", "environment.yml", "environment.yaml"}
_FOR_DEVELOPERS = re.compile(r"(dev|test|doc|lint|typ|bench|check|cover|ci$)")

Locate = Callable[[str], Place]


def read_manifests(tree: Tree) -> Inventory:
    inventory = Inventory(tree.root)
    for file in tree.files:
        name = file.rpartition("/")[2].lower()
        if _REQUIREMENTS.search(file.lower()):
            read_requirements(inventory, file)
        elif name in _NOT_READ or (name in ("setup.py", "setup.cfg") and _declares(tree, file)):
            reason = "this format is not read; export it as requirements.txt"
            inventory.unchecked.append(Unchecked(name, reason, Place(file)))
        elif reader := _READERS.get(re.sub(r"^pylock\.[^.]+\.toml$", "pylock.toml", name)):
            inventory.files.add(file)
            try:
                text = read_text(tree.root / file)
                reader(inventory, parse_toml(text), _locator(file, text))
            except MALFORMED as error:
                inventory.add_unreadable(name, describe(error), Place(file))
    inventory.settle_loose()
    return inventory


def _declares(tree: Tree, file: str) -> bool:
    try:
        return "install_requires" in read_text(tree.root / file)
    except ValueError:
        return True


def _locator(file: str, text: str) -> Locate:
    """Finds a package's line, which the TOML parser does not keep."""
    entries: dict[str, int] = {}
    mentions: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if entry := re.match(r"""name\s*=\s*["']([\w.-]+)""", line):
            entries.setdefault(canonicalize_name(entry[1]), number)
        for word in re.findall(r"""(?:^|["'])([\w.-]+)""", line):
            mentions.setdefault(canonicalize_name(word), number)
    lines = mentions | entries
    return lambda name: Place(file, lines.get(canonicalize_name(name), 1))


def _pyproject(inventory: Inventory, data: dict[str, Any], locate: Locate) -> None:
    project, tool = data.get("project", {}), data.get("tool", {})
    poetry = tool.get("poetry", {})
    inventory.own_names |= {canonicalize_name(table["name"]) for table in (project, poetry) if "name" in table}
    lists = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *data.get("dependency-groups", {}).values(),
        *tool.get("pdm", {}).get("dev-dependencies", {}).values(),
        tool.get("uv", {}).get("dev-dependencies", []),
        list(_poetry_requirements(poetry)),
    ]
    if not all(isinstance(items, list) for items in lists):
        raise ValueError("dependencies must be a list")
    for text in (item for items in lists for item in items if isinstance(item, str)):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            inventory.add_unreadable("requirement", "it is not of the form name==version", locate(text.split(" ")[0]))
        else:
            inventory.add_requirement(requirement, locate(requirement.name))


def _poetry_requirements(poetry: dict[str, Any]) -> Iterator[str]:
    """Poetry's own tables, where a bare version is a pin and anything else a range."""
    groups = [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for table in (poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups):
        for name, value in table.items():
            for choice in value if isinstance(value, list) else [value]:
                spec = choice if isinstance(choice, dict) else {"version": choice}
                exact = re.fullmatch(r"=*\s*(\d[\w.!+-]*)", spec.get("version", "").strip())
                if name != "python":
                    yield f"{name}[{','.join(spec.get('extras', []))}]" + (f"=={exact[1]}" if exact else "")


def _add_locked(inventory: Inventory, package: dict[str, Any], folder: str | None, place: Place) -> Release | None:
    name = canonicalize_name(package["name"])
    if folder is not None and inventory.holds(place.file, folder):
        inventory.own_names.add(name)
        return None
    if folder is None and "version" in package:
        return inventory.add_pin(name, package["version"], place)
    inventory.unchecked.append(Unchecked(name, "it comes from a URL or path", place))
    inventory.releases[name].add((name, None))
    return (name, None)


def _resolve(inventory: Inventory, release: Release, dependencies: list[str], source: str) -> None:
    inventory.resolved.setdefault(release, source)
    for dependency in dependencies:
        inventory.requires[release[0]].setdefault(canonicalize_name(dependency), source)


def _uv_lock(inventory: Inventory, data: dict[str, Any], locate: Locate) -> None:
    for package in data["package"]:
        source, place = package.get("source", {}), locate(package["name"])
        folder = source.get("editable") or source.get("virtual") or source.get("directory")
        if release := _add_locked(inventory, package, folder, place):
            lists = [package.get("dependencies", []), *package.get("optional-dependencies", {}).values()]
            _resolve(inventory, release, [item["name"] for items in lists for item in items], place.file)


def _poetry_lock(inventory: Inventory, data: dict[str, Any], locate: Locate) -> None:
    for package in data["package"]:
        source, place = package.get("source", {}), locate(package["name"])
        folder = source.get("url") if source.get("type") == "directory" else None
        if release := _add_locked(inventory, package, folder, place):
            _resolve(inventory, release, list(package.get("dependencies", {})), place.file)
            inventory.extras_listed.add(release)
            for extra, items in package.get("extras", {}).items():
                for item in items:
                    add_extra(inventory, release[0], extra, re.split(r"[^\w.-]", item)[0], place.file)


def add_extra(inventory: Inventory, name: str, extra: str, dependency: str, source: str) -> None:
    if not _FOR_DEVELOPERS.match(extra) or extra.startswith(("docker", "docx", "device")):
        inventory.optional[name].setdefault(canonicalize_name(dependency), source)


def _pylock(inventory: Inventory, data: dict[str, Any], locate: Locate) -> None:
    for package in data["packages"]:
        place = locate(package["name"])
        release = _add_locked(inventory, package, package.get("directory", {}).get("path"), place)
        if release and "dependencies" in package:  # the key is optional, so its absence says nothing
            _resolve(inventory, release, [item["name"] for item in package["dependencies"]], place.file)


_READERS = {"pyproject.toml": _pyproject, "uv.lock": _uv_lock, "poetry.lock": _poetry_lock, "pylock.toml": _pylock}

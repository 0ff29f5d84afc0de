"""The dependency files that are TOML or JSON."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .findings import Place, Unchecked
from .inventory import Inventory, Release, Role, role_of

Table = dict[str, Any]


class Locate(Protocol):
    def __call__(self, package: str, version: str = "") -> Place: ...


Reader = Callable[[Inventory, Table, Locate], None]


def add_list(inventory: Inventory, items: object, locate: Locate, role: Role) -> None:
    if not isinstance(items, list):
        raise ValueError("dependencies must be a list")
    for text in (item for item in items if isinstance(item, str)):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            inventory.add_unreadable("requirement", "it is not of the form name==version", locate(text.split(" ")[0]))
        else:
            place = locate(requirement.name, str(requirement.specifier).lstrip("="))
            inventory.add_requirement(requirement, place, role)


def pyproject(inventory: Inventory, data: Table, locate: Locate) -> None:
    project, tool = data.get("project", {}), data.get("tool", {})
    poetry = tool.get("poetry", {})
    inventory.own_names |= {canonicalize_name(table["name"]) for table in (project, poetry) if "name" in table}
    groups = [
        ("main", project.get("dependencies", [])),
        *project.get("optional-dependencies", {}).items(),
        *data.get("dependency-groups", {}).items(),
        *(("dev", items) for items in tool.get("pdm", {}).get("dev-dependencies", {}).values()),
        ("dev", tool.get("uv", {}).get("dev-dependencies", [])),
        ("main", list(_requirements(poetry.get("dependencies", {})))),
        ("dev", list(_requirements(poetry.get("dev-dependencies", {})))),
        *(
            (name, list(_requirements(group.get("dependencies", {}))))
            for name, group in poetry.get("group", {}).items()
        ),
    ]
    for name, items in groups:
        add_list(inventory, items, locate, role_of(name))


def _requirements(table: Table) -> Iterator[str]:
    """Poetry's and Pipenv's tables, where a bare version or `==` is a pin and anything else a range."""
    for name, value in table.items():
        for choice in value if isinstance(value, list) else [value]:
            spec = choice if isinstance(choice, dict) else {"version": choice}
            exact = re.fullmatch(r"=*\s*(\d[\w.!+-]*)", spec.get("version", "").strip())
            if name != "python":
                yield f"{name}[{','.join(spec.get('extras', []))}]" + (f"=={exact[1]}" if exact else "")


def pipfile(inventory: Inventory, data: Table, locate: Locate) -> None:
    _pipenv(
        inventory,
        {name: data[name] for name in data if name not in ("source", "requires", "scripts", "pipenv")},
        locate,
    )


def pipfile_lock(inventory: Inventory, data: Table, locate: Locate) -> None:
    _pipenv(inventory, {name: table for name, table in data.items() if name != "_meta"}, locate)


def _pipenv(inventory: Inventory, sections: Table, locate: Locate) -> None:
    for section, table in sections.items():
        paths = {name: spec["path"] for name, spec in table.items() if isinstance(spec, dict) and "path" in spec}
        own = {name for name, path in paths.items() if inventory.holds(locate(name).file, path)}
        inventory.own_names.update(map(canonicalize_name, own))
        add_list(inventory, list(_requirements(table)), locate, role_of(section))


def _add_locked(inventory: Inventory, package: Table, folder: str | None, locate: Locate) -> Release | None:
    name = canonicalize_name(package["name"])
    place = locate(name, package.get("version", ""))
    if folder is not None and inventory.holds(place.file, folder):
        inventory.own_names.add(name)
        return None
    if folder is None and "version" in package:
        groups = package.get("groups") or ([package["category"]] if "category" in package else [])
        roles = set(map(role_of, groups))
        return inventory.add_pin(
            name, package["version"], place, "ships" if "ships" in roles else next(iter(roles), None)
        )
    inventory.unchecked.append(Unchecked(name, "it comes from a URL or path", place))
    inventory.releases[name].add((name, None))
    return (name, None)


def _resolve(inventory: Inventory, release: Release, dependencies: list[str], locate: Locate) -> None:
    source = locate(release[0]).file
    inventory.resolved.setdefault(release, source)
    for dependency in dependencies:
        inventory.requires[release[0]].setdefault(_name(dependency), source)


def _name(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement)[0])


def uv_lock(inventory: Inventory, data: Table, locate: Locate) -> None:
    for package in data["package"]:
        source = package.get("source", {})
        folder = source.get("editable") or source.get("virtual") or source.get("directory")
        groups = [("main", package.get("dependencies", [])), *package.get("optional-dependencies", {}).items()]
        if release := _add_locked(inventory, package, folder, locate):
            _resolve(inventory, release, [item["name"] for _, items in groups for item in items], locate)
        else:
            for group, items in (*groups, *package.get("dev-dependencies", {}).items()):
                inventory.asked_for[role_of(group)].update(_name(item["name"]) for item in items)


def poetry_lock(inventory: Inventory, data: Table, locate: Locate) -> None:
    for package in data["package"]:
        source = package.get("source", {})
        folder = source.get("url") if source.get("type") == "directory" else None
        if release := _add_locked(inventory, package, folder, locate):
            _resolve(inventory, release, list(package.get("dependencies", {})), locate)
            inventory.extras_listed.add(release)
            for extra, items in package.get("extras", {}).items():
                for item in items:
                    inventory.add_extra(release[0], extra, _name(item), locate(release[0]).file)


def pdm_lock(inventory: Inventory, data: Table, locate: Locate) -> None:
    for package in data["package"]:
        if release := _add_locked(inventory, package, package.get("path"), locate):
            _resolve(inventory, release, package.get("dependencies", []), locate)


def pylock(inventory: Inventory, data: Table, locate: Locate) -> None:
    for package in data["packages"]:
        release = _add_locked(inventory, package, package.get("directory", {}).get("path"), locate)
        if release and "dependencies" in package:  # the key is optional, so its absence says nothing
            _resolve(inventory, release, [item["name"] for item in package["dependencies"]], locate)

"""The metadata of packages installed inside the project, as in its `.venv`. It is read, never imported."""

import re
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from .files import MALFORMED
from .inventory import Inventory

_SOURCE = "installed metadata"


@dataclass(frozen=True)
class Installed:
    modules: frozenset[str]
    commands: frozenset[str]
    hooks: frozenset[str]  # ways in which it is loaded without an import


def read_installed(inventory: Inventory, folders: list[Path]) -> dict[str, Installed]:
    installed = {}
    for folder in folders:
        try:
            distribution = PathDistribution(folder)
            name = canonicalize_name(distribution.name)
            if name not in inventory.own_names:
                installed[str(name)] = _describe(distribution)
                _add_graph(inventory, name, distribution)
        except (*MALFORMED, OSError):
            continue  # the package stays unknown, which never clears anything
    return installed


def _describe(distribution: PathDistribution) -> Installed:
    paths = [line.partition(",")[0] for line in (distribution.read_text("RECORD") or "").splitlines()]
    modules = {re.split(r"[/.]", path)[0] for path in paths if path.endswith((".py", ".so", ".pyd"))}
    modules.update((distribution.read_text("top_level.txt") or "").split())
    commands = {path.rpartition("/")[2] for path in paths if "/bin/" in path and path.startswith("..")}
    hooks = {"a .pth file" for path in paths if path.endswith(".pth")}
    for entry in distribution.entry_points:
        if entry.group in ("console_scripts", "gui_scripts"):
            commands.add(entry.name)
        else:
            hooks.add(f"the entry point {entry.group}")
    return Installed(frozenset(modules - {""}), frozenset(commands), frozenset(hooks))


def _add_graph(inventory: Inventory, name: str, distribution: PathDistribution) -> None:
    for requirement in map(Requirement, distribution.requires or ()):
        extras = re.findall(r'extra == "([^"]+)"', str(requirement.marker))
        if extras and name in inventory.with_extras:
            inventory.optional[name].setdefault(canonicalize_name(requirement.name), _SOURCE)
        for extra in extras:
            inventory.add_extra(name, extra, requirement.name, _SOURCE)
        if not extras:
            inventory.requires[name].setdefault(canonicalize_name(requirement.name), _SOURCE)
    # Metadata of another version than the pinned one adds dependencies, but cannot rule any out.
    for release in ((name, Version(distribution.version)), (name, None)):
        inventory.resolved.setdefault(release, _SOURCE)
        inventory.extras_listed.add(release)

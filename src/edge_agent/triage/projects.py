"""The projects under a folder. Each folder or script with pins of its own is one, and so is the root."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from .files import Tree
from .findings import Unchecked
from .inventory import Inventory, check_pin_count
from .manifests import Manifest, find_manifests
from .usage import Usage


@dataclass(eq=False)
class Project:
    """Its files are those under `home` that no project further down has."""

    home: str
    inventory: Inventory
    usage: Usage = field(default_factory=Usage)
    metadata: list[Path] = field(default_factory=list)
    above: list["Project"] = field(default_factory=list)
    below: list["Project"] = field(default_factory=list)

    @property
    def is_script(self) -> bool:
        return bool(self.home) and not self.home.endswith("/")


class Projects:
    def __init__(self, tree: Tree) -> None:
        declared: dict[str, list[Manifest]] = defaultdict(list, {"": []})
        for manifest in find_manifests(tree):
            declared[manifest.home].append(manifest)
        self.declare_anything = any(declared.values())
        self._by_home: dict[str, Project] = {}
        for home in sorted(declared):  # so a folder comes before those in it
            inventory = Inventory(tree.root)
            for manifest in declared[home]:
                manifest.read(inventory)
            if inventory.pins or not home:
                above = list(self._around(home))
                self._by_home[home] = Project(home, inventory, above=above)
                for project in above:
                    project.below.append(self._by_home[home])
            else:  # ranges alone, as in a member of a workspace
                for manifest in declared[home]:
                    manifest.read(self.owner(home).inventory)
        check_pin_count(len({release for project in self for release in project.inventory.pins}))
        for folder in tree.metadata:
            self.owner(folder.relative_to(tree.root).as_posix()).metadata.append(folder)
        for doubt in tree.doubts:
            self.owner(doubt.place.file).inventory.doubts.append(doubt)
        for project in self:
            for outer in project.above if not project.is_script else ():
                project.inventory.own_names |= outer.inventory.own_names - project.inventory.releases.keys()
                project.inventory.with_extras |= outer.inventory.with_extras
            _settle_ranges(project)

    def __iter__(self) -> Iterator[Project]:
        return iter(self._by_home.values())

    def owner(self, path: str) -> Project:
        return self._by_home.get(path) or next(self._around(path))

    def _around(self, path: str) -> Iterator[Project]:
        """From the nearest outwards."""
        parts = path.split("/")[:-1]
        homes = ("".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts), -1, -1))
        return (self._by_home[home] for home in homes if home in self._by_home)


def _settle_ranges(project: Project) -> None:
    """A range is checked only if a file beside, above or below it pins a version within it."""
    inventory = project.inventory
    related = [] if project.is_script else [one for one in project.above + project.below if not one.is_script]
    pinned: dict[str, list[tuple[Version, str]]] = defaultdict(list)
    for one in (project, *related) if inventory.loose else ():
        for name, version in one.inventory.pins:
            pinned[name] += [(version, one.home)] if version else []
    for requirement, place in inventory.loose:
        name = canonicalize_name(requirement.name)
        folder = place.file[: place.file.rfind("/") + 1]
        covered = not requirement.url and any(
            requirement.specifier.contains(version, prereleases=True)
            and (place.file.startswith(home) or home.startswith(folder))
            for version, home in pinned[name]
        )
        if name in inventory.own_names:
            continue
        if not covered:
            reason = "it comes from a URL or path" if requirement.url else "it is not pinned to one version"
            inventory.unchecked.append(Unchecked(name, reason, place))
        if not covered or name not in inventory.releases:
            inventory.releases[name].add((name, None))
    inventory.loose = []

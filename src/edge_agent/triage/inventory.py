"""What a project declares: its packages, and what is known of who depends on whom."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..errors import UsageError
from .findings import Pin, Place, Site, Unchecked

MAX_PINS = 20_000

Release = tuple[str, Version | None]  # None: the version is not pinned
Role = Literal["ships", "development"] | None  # None: a lock or constraint that does not say

_FOR_DEVELOPERS = re.compile(
    r"dev|devel|develop(?:ment|ers?)?|test(?:s|ing)?|docs?|documentation|lint(?:ing|ers?)?|typ(?:es|ing)"
    r"|bench(?:marks?)?|checks?|cov(?:erage)?|ci"
)


def role_of(name: str) -> Role:
    """By the name of a file, a group or an extra."""
    return "development" if any(map(_FOR_DEVELOPERS.fullmatch, re.findall("[a-z]+", name.lower()))) else "ships"


@dataclass
class Inventory:
    """Of one project."""

    root: Path
    pins: dict[Release, Pin] = field(default_factory=dict)
    loose: list[tuple[Requirement, Place]] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    doubts: list[Site] = field(default_factory=list)
    files: set[str] = field(default_factory=set)  # those that only declare: naming a package there is not using it
    own_names: set[str] = field(default_factory=set)
    via_parents: set[str] = field(default_factory=set)
    with_extras: set[str] = field(default_factory=set)
    releases: dict[str, set[Release]] = field(default_factory=lambda: defaultdict(set))
    # package -> its dependency -> where that is written
    requires: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    optional: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    # Releases whose dependencies are all in `requires`, with the source; and those whose extras are in `optional`.
    resolved: dict[Release, str] = field(default_factory=dict)
    extras_listed: set[Release] = field(default_factory=set)
    # A partly annotated file rules out only that a release depends on those packages which have a `# via` line.
    partly_resolved: dict[Release, frozenset[str]] = field(default_factory=dict)
    places: dict[Release, dict[Place, Role]] = field(default_factory=lambda: defaultdict(dict))
    asked_for: dict[Role, set[str]] = field(default_factory=lambda: defaultdict(set))
    local_paths: set[str] = field(default_factory=set)  # folders under the root that it installs

    def add_pin(self, name: str, version: str, place: Place, role: Role = None) -> Release:
        name = canonicalize_name(name.strip(), validate=True)
        try:
            release: Release = (name, Version(version))
        except InvalidVersion:
            self.unchecked.append(Unchecked(name, "its version is not a PEP 440 version", place))
            release = (name, None)
        else:
            self.pins.setdefault(release, Pin(name, str(release[1]), place))
            self.places[release].setdefault(place, role)
        self.releases[name].add(release)
        self.asked_for[role].add(name)
        check_pin_count(len(self.pins))
        return release

    def add_requirement(self, requirement: Requirement, place: Place, role: Role) -> Release:
        """Markers are not evaluated: the project may be deployed anywhere."""
        name = canonicalize_name(requirement.name)
        if requirement.extras:
            self.with_extras.add(name)
        for clause in requirement.specifier:
            if clause.operator in ("==", "===") and not clause.version.endswith("*"):
                return self.add_pin(name, clause.version, place, role)
        self.asked_for[role].add(name)
        self.loose.append((requirement, place))
        return (name, None)

    def add_extra(self, name: str, extra: str, dependency: str, source: str) -> None:
        if role_of(extra) == "ships":
            self.optional[name].setdefault(canonicalize_name(dependency), source)

    def add_unreadable(self, what: str, reason: str, place: Place) -> None:
        """Whatever it declares could depend on any other package."""
        self.unchecked.append(Unchecked(what, reason, place))
        self.doubts.append(Site(place, "doubt", f"an unreadable {what}"))

    def holds(self, declared_in: str, path: str) -> bool:
        """Is this local package part of the project, so that its source gets read?"""
        try:
            target = (self.root / posixpath.dirname(declared_in) / path).resolve()
            if not (target.is_dir() and target.is_relative_to(self.root)):
                return False
        except (OSError, ValueError, RuntimeError):
            return False
        self.local_paths.add("".join(f"{part}/" for part in target.relative_to(self.root).parts))
        return True

    def development_only(self) -> set[Release]:
        """Where a lock does not say, those that only the development requirements lead to."""
        shipped = self._with_dependencies(self.asked_for["ships"])
        for_developers = self._with_dependencies(self.asked_for["development"]) - shipped
        return {
            release
            for release, places in self.places.items()
            if "ships" not in places.values() and (None not in places.values() or release[0] in for_developers)
        }

    def _with_dependencies(self, names: set[str]) -> set[str]:
        found, queue = set(names), list(names)
        for name in queue:
            queue += (new := self.requires.get(name, {}).keys() - found)
            found |= new
        return found


def check_pin_count(count: int) -> None:
    if count > MAX_PINS:
        raise UsageError(f"More than {MAX_PINS:,} packages are pinned. Triage one project's folder at a time.")

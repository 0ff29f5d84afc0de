"""What a project declares: its packages, and what is known of who depends on whom."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..errors import UsageError
from .findings import Pin, Place, Site, Unchecked

MAX_PINS = 20_000

Release = tuple[str, Version | None]  # None: the version is not pinned


@dataclass
class Inventory:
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
    pin_folders: dict[Release, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add_pin(self, name: str, version: str, place: Place) -> Release:
        name = canonicalize_name(name.strip(), validate=True)
        try:
            release: Release = (name, Version(version))
        except InvalidVersion:
            self.unchecked.append(Unchecked(name, "its version is not a PEP 440 version", place))
            release = (name, None)
        else:
            self.pins.setdefault(release, Pin(name, str(release[1]), place))
            self.pin_folders[release].add(posixpath.dirname(place.file))
        self.releases[name].add(release)
        if len(self.pins) > MAX_PINS:
            raise UsageError(f"More than {MAX_PINS:,} packages are pinned. Triage one project's folder at a time.")
        return release

    def add_requirement(self, requirement: Requirement, place: Place) -> Release:
        """Markers are not evaluated: the project may be deployed anywhere."""
        name = canonicalize_name(requirement.name)
        if requirement.extras:
            self.with_extras.add(name)
        for clause in requirement.specifier:
            if clause.operator in ("==", "===") and not clause.version.endswith("*"):
                return self.add_pin(name, clause.version, place)
        self.loose.append((requirement, place))
        return (name, None)

    def add_unreadable(self, what: str, reason: str, place: Place) -> None:
        """Whatever it declares could depend on any other package."""
        self.unchecked.append(Unchecked(what, reason, place))
        self.doubts.append(Site(place, "doubt", f"an unreadable {what}"))

    def holds(self, declared_in: str, path: str) -> bool:
        """Is this local package part of the project, so that its source gets read?"""
        try:
            target = (self.root / posixpath.dirname(declared_in) / path).resolve()
            return target.is_dir() and target.is_relative_to(self.root)
        except (OSError, ValueError, RuntimeError):
            return False

    def settle_loose(self) -> None:
        """A range is checked only if a file beside, above or below it pins a version within it."""
        for requirement, place in self.loose:
            name = canonicalize_name(requirement.name)
            if name not in self.own_names and not self._is_pinned(name, requirement, place):
                reason = "it comes from a URL or path" if requirement.url else "it is not pinned to one version"
                self.unchecked.append(Unchecked(name, reason, place))
                self.releases[name].add((name, None))
        self.loose = []

    def _is_pinned(self, name: str, requirement: Requirement, place: Place) -> bool:
        here = PurePosixPath(place.file).parent
        return not requirement.url and any(
            version is not None
            and requirement.specifier.contains(version, prereleases=True)
            and (here.is_relative_to(folder) or PurePosixPath(folder).is_relative_to(here))
            for _, version in self.releases.get(name, ())
            for folder in self.pin_folders.get((name, version), ())
        )

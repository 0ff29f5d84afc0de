"""A report from `pip-audit -f json`, as the source of both the packages and their advisories."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from packaging.version import Version

from ..errors import UsageError
from .advisories import Matches, first_fix, versions
from .files import MALFORMED, describe, read_text
from .findings import Advisory, Place, Unchecked
from .inventory import Inventory, Release
from .projects import Projects


def read_pip_audit(path: Path, projects: Projects) -> Matches:
    """A package that no project pins is added to the outermost. A pin that the report lacks is not checked."""
    root = projects.owner("").inventory
    place = Place(Path(os.path.relpath(path, root.root)).as_posix())
    pinned = {release for project in projects for release in project.inventory.pins}
    audited = Inventory(root.root)
    reported: dict[Release, list[Any]] = defaultdict(list)
    matches: Matches = defaultdict(dict)
    try:
        report = json.loads(read_text(path))
        for package in report if isinstance(report, list) else report["dependencies"]:
            if "skip_reason" in package:
                root.unchecked.append(Unchecked(package["name"], f"pip-audit: {package['skip_reason']}", place))
                continue
            release = audited.add_pin(package["name"], package["version"], place)
            reported[release] += package["vulns"]
            if release not in pinned:
                root.add_pin(package["name"], package["version"], place)
        for (name, version), entries in reported.items():
            if version:
                matches[name] = _with_upgrades(version, entries) | matches[name]
                matches[name][version] = [_advisory(entry, version) for entry in entries]
    except MALFORMED as error:
        raise UsageError(f"Cannot read {path}: {describe(error)}. Make it with `pip-audit -f json`.") from error
    for project in projects:
        for release, pin in project.inventory.pins.items():
            if release not in reported:
                root.unchecked.append(Unchecked(pin.name, "this version is not in the pip-audit report", pin.place))
                matches[pin.name].pop(Version(pin.version), None)
    return matches


def _with_upgrades(version: Version, entries: list[Any]) -> dict[Version, list[Advisory]]:
    """The report gives no ranges, so a flaw counts as fixed from its last fix on, and in the series of each other."""
    fixes = [versions(entry.get("fix_versions") or ()) for entry in entries]
    return {
        target: [
            _advisory(entry, target)
            for entry, known in zip(entries, fixes, strict=True)
            if not any(
                version < fix <= target and (fix == max(known) or fix.release[:2] == target.release[:2])
                for fix in known
            )
        ]
        for target in set().union(*fixes)
        if target > version
    }


def _advisory(entry: dict[str, Any], version: Version) -> Advisory:
    return Advisory(
        id=str(entry["id"]),
        aliases=tuple(map(str, entry.get("aliases") or ())),
        details=str(entry.get("description") or ""),
        fixed=first_fix(version, versions(entry.get("fix_versions") or ())),
    )

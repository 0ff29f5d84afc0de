"""A report from `pip-audit -f json`, as the source of both the packages and their advisories."""

import json
import os
from collections import defaultdict
from pathlib import Path

from ..errors import UsageError
from .advisories import Matches, first_fix
from .files import MALFORMED, describe, read_text
from .findings import Advisory, Place, Unchecked
from .inventory import Inventory


def read_pip_audit(path: Path, inventory: Inventory) -> Matches:
    """Adds the report's packages to the inventory. A pin that the report lacks is listed as not checked."""
    place = Place(Path(os.path.relpath(path, inventory.root)).as_posix())
    matches: Matches = defaultdict(list)
    try:
        report = json.loads(read_text(path))
        for package in report if isinstance(report, list) else report["dependencies"]:
            if "skip_reason" in package:
                inventory.unchecked.append(Unchecked(package["name"], f"pip-audit: {package['skip_reason']}", place))
            elif pin := inventory.pins.get(inventory.add_pin(package["name"], package["version"], place)):
                matches[pin] += [
                    Advisory(
                        id=str(entry["id"]),
                        aliases=tuple(map(str, entry.get("aliases") or ())),
                        details=str(entry.get("description") or ""),
                        fixed=first_fix(pin, entry.get("fix_versions") or ()),
                    )
                    for entry in package["vulns"]
                ]
    except MALFORMED as error:
        raise UsageError(f"Cannot read {path}: {describe(error)}. Make it with `pip-audit -f json`.") from error
    for pin in inventory.pins.values():
        if pin not in matches:
            inventory.unchecked.append(Unchecked(pin.name, "this version is not in the pip-audit report", pin.place))
    return matches

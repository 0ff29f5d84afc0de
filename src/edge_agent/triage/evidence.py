"""Triage without a model: findings, and how the project reaches each."""

from pathlib import Path

from ..errors import UsageError
from .advisories import match_offline, merge_aliases
from .direct import used_directly
from .files import list_tree
from .findings import Finding, Report
from .installed import read_installed
from .manifests import read_manifests
from .pip_audit import read_pip_audit
from .reach import trace
from .scan import scan_project


def gather(root: Path, source: Path | str, *, pip_audit: bool = False) -> Report:
    """`source` is the URL of an OSV API, or the path of OSV records or, with `pip_audit`, of that tool's report."""
    root = root.resolve()
    tree = list_tree(root, [source.resolve()] if isinstance(source, Path) else [])
    inventory = read_manifests(tree)
    if not (pip_audit or inventory.files or inventory.unchecked):
        raise UsageError(
            f"{root} has no requirements*.txt, pyproject.toml, uv.lock, poetry.lock or pylock.toml. "
            "Name the project's folder, or give a report with --pip-audit."
        )
    if isinstance(source, str):
        from .osv import match_online

        matches = match_online(source, inventory.pins.values())
    elif pip_audit:
        matches = read_pip_audit(source.resolve(), inventory)
    else:
        matches = match_offline(source, inventory.pins.values(), inventory.unchecked)

    installed = read_installed(inventory, tree.metadata)
    usage = scan_project(tree, inventory.files)
    doubts = list(dict.fromkeys([*usage.doubts, *tree.doubts, *inventory.doubts]))
    reach = trace(inventory, used_directly(inventory, usage, installed), doubts)
    findings = [
        Finding(pin, advisory, reach[pin.name])
        for pin, advisories in matches.items()
        for advisory in merge_aliases(advisories)
    ]
    return Report(root.name, len(inventory.pins), findings, inventory.unchecked, doubts, usage.digest)

"""Triage without a model: findings, how the projects reach each, and the plan."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from ..errors import UsageError
from . import known
from .advisories import Matches, match_offline, merge_aliases, versions
from .breadth import breadth_of
from .files import list_tree
from .findings import Advisory, Finding, Report, Symbol, Unchecked
from .inventory import Inventory, Release
from .layout import follow_reexports
from .pip_audit import read_pip_audit
from .priority import points
from .projects import Projects
from .scan import scan_files
from .scope import Judged, Scopes
from .sightings import Sightings
from .upgrades import plan
from .wording import summary_of, symbols_in

_Flaws = dict[Release, list[tuple[Advisory, tuple[Symbol, ...], float]]]


def gather(root: Path, source: Path | str, *, pip_audit: bool = False) -> Report:
    """`source` is the URL of an OSV API, or the path of OSV records or, with `pip_audit`, of that tool's report."""
    root = root.resolve()
    tree = list_tree(root, [source.resolve()] if isinstance(source, Path) else [])
    projects = Projects(tree)
    if not (pip_audit or projects.declare_anything):
        raise UsageError(
            f"{root} has no requirements file, pyproject.toml, Pipfile or lock file. "
            "Name the project's folder, or give a report with --pip-audit."
        )
    matches = _match(projects, source, pip_audit)
    releases = dict.fromkeys(release for project in projects for release in project.inventory.pins)
    affected = [(name, version) for name, version in releases if version and matches.get(name, {}).get(version)]
    flaws: _Flaws = {
        (name, version): [
            (
                replace(advisory, summary=summary_of(advisory)),
                symbols_in(advisory, name),
                breadth_of(advisory.details or advisory.summary, name),
            )
            for advisory in merge_aliases(matches[name][version])
        ]
        for name, version in affected
    }

    wanted = frozenset(symbol.tail for found in flaws.values() for _, symbols, _ in found for symbol in symbols)
    for project in projects:
        project.usage.wanted = wanted
    scan_files(
        tree, {file for one in projects for file in one.inventory.files}, lambda file: projects.owner(file).usage
    )
    for project in projects:
        follow_reexports(project.usage)

    scopes = Scopes(projects)
    views: dict[tuple[str, Version, str], list[Finding]] = defaultdict(list)
    doubts = [doubt for project in projects for doubt in (*project.usage.doubts, *project.inventory.doubts)]
    for project in (project for project in projects if project.inventory.pins):
        judged = scopes.judge(project)
        doubts += judged.doubts
        for finding in _findings(project.inventory, judged, flaws):
            views[finding.pin.name, Version(finding.pin.version), finding.advisory.id].append(finding)
    unchecked = [item for project in projects for item in project.inventory.unchecked]
    unchecked += [
        Unchecked(name, "only a command pins it; move the pin to a requirements file", place)
        for project in projects
        for (name, text), place in project.usage.pins.items()
        if not any((name, version) in releases for version in versions([text]))
    ]
    findings = list(map(_closest, views.values()))
    unchecked, doubts = list(dict.fromkeys(unchecked)), list(dict.fromkeys(doubts))
    return Report(root.name, len(releases), findings, unchecked, doubts, plan(matches, affected), not pip_audit)


def _match(projects: Projects, source: Path | str, pip_audit: bool) -> Matches:
    pins = {release: pin for project in projects for release, pin in project.inventory.pins.items()}.values()
    if isinstance(source, str):
        from .osv import match_online

        return match_online(source, pins)
    if pip_audit:
        return read_pip_audit(source.resolve(), projects)
    return match_offline(source, pins, projects.owner("").inventory.unchecked)


def _findings(inventory: Inventory, judged: Judged, flaws: _Flaws) -> Iterator[Finding]:
    development = inventory.development_only()
    parents = defaultdict(set)  # as the project's files have it
    for parent, names in inventory.requires.items():
        for name in names:
            parents[name].add(parent)
    likely = defaultdict(set)  # where they say nothing, by the built-in table
    for parent, releases in inventory.releases.items():
        for name in known.REQUIRES.get(parent, ()) if inventory.resolved.keys().isdisjoint(releases) else ():
            likely[name].add(parent)
    for release, pin in inventory.pins.items():
        if release not in flaws:
            continue
        reach = judged.reach[pin.name]
        above = sorted((parents[pin.name] | likely[pin.name]) - inventory.own_names - {pin.name})
        direct = [judged.reach[name] for name in above if name in judged.reach and not judged.reach[name].through]
        sightings = Sightings(reach, direct, judged.code)
        for advisory, symbols, breadth in flaws[release]:
            yield Finding(
                pin,
                advisory,
                reach,
                places=dict.fromkeys(inventory.places[release], reach.level),
                development=release in development,
                brought_by=tuple(name for name in above if reach.through or name in parents[pin.name]),
                symbols=symbols,
                sightings=sightings.of(symbols),
                breadth=breadth,
            )


def _closest(views: list[Finding]) -> Finding:
    """One finding for all the projects that pin a release. It is cleared only if it is in each."""
    views = sorted(views, key=lambda view: (view.reach.level == "unused", view.development, -points(view)))
    return replace(
        views[0],
        places=dict(sorted({place: level for view in views[::-1] for place, level in view.places.items()}.items())),
        brought_by=tuple(sorted({parent for view in views for parent in view.brought_by})),
        sightings=tuple(dict.fromkeys(site for view in views for site in view.sightings)),
    )

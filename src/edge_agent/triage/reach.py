"""Spread use along the dependency graph. Only a package that no path and no doubt touches is `unused`."""

from collections import deque
from collections.abc import Iterator

from . import known
from .findings import Level, Reach, Site
from .inventory import Inventory

_TABLE = "built-in table"


def trace(inventory: Inventory, direct: dict[str, Reach], doubts: list[Site]) -> dict[str, Reach]:
    """The reach of every declared package."""
    graph = _Graph(inventory)
    graph.spread({name: reach for name, reach in direct.items() if reach.level == "used"}, guess=False)
    unlisted = inventory.via_parents - inventory.releases.keys() - inventory.own_names
    absent = {name: Reach("possible", "named in a # via line but not pinned") for name in sorted(unlisted)}
    graph.spread({**absent, **direct}, guess=True)
    if doubts:
        rest = Reach("possible", f"no use found, but {doubts[0].place} is {doubts[0].what}", (doubts[0],))
    else:
        sources = ", ".join(sorted(graph.sources)) or "no other package is used"
        rest = Reach("unused", f"not imported, run or named, and no package in use depends on it ({sources})")
    return {name: graph.reached.get(name, rest) for name in inventory.releases}


class _Graph:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.reached: dict[str, Reach] = {}
        self.sources: set[str] = set()  # what ruled dependencies out
        self.left = set(inventory.releases)
        self.scopes_tried: set[frozenset[str]] = set()
        self.plugins: dict[str, list[str]] = {}
        for name in sorted(self.left - known.MODULES.keys()):
            for host in name.split("-"):
                self.plugins.setdefault(host, []).append(name)

    def spread(self, starts: dict[str, Reach], *, guess: bool) -> None:
        for name, reach in starts.items():
            self._add(name, reach)
        queue = deque(self.reached)
        unexplored = deque(self.reached)
        # Known edges go first, so that a guess is a finding's basis only when there is no better one.
        while queue or (guess and unexplored):
            parent = (queue or unexplored)[0]
            edges = self._required(queue.popleft()) if queue else self._guessed(unexplored.popleft())
            for name, level, how in list(edges):
                origin = self.reached[parent]
                through = origin.through or parent
                basis = f"{how}; {through}: {self.reached[through].basis}"
                if self._add(
                    name, Reach(level if origin.level == "used" else "possible", basis, origin.sites, through)
                ):
                    queue.append(name)
                    unexplored.append(name)

    def _add(self, name: str, reach: Reach) -> bool:
        self.left.discard(name)
        return name not in self.reached and self.reached.setdefault(name, reach) is reach

    def _required(self, parent: str) -> Iterator[tuple[str, Level, str]]:
        for name, source in self.inventory.requires.get(parent, {}).items():
            if name not in self.inventory.own_names:
                yield name, "used", f"a dependency of {parent} ({source})"
        resolved = all(
            release in self.inventory.resolved for release in self.inventory.releases.get(parent) or [("", None)]
        )
        for name in known.REQUIRES.get(parent, ()):
            if name in self.inventory.releases or not resolved:
                yield name, "possible" if resolved else "used", f"a dependency of {parent} ({_TABLE})"

    def _guessed(self, parent: str) -> Iterator[tuple[str, Level, str]]:
        inventory = self.inventory
        optional = dict.fromkeys(known.OPTIONAL.get(parent, ()), _TABLE) | inventory.optional.get(parent, {})
        for name, source in optional.items():
            if name in self.left:
                yield name, "possible", f"an optional back end of {parent} ({source})"
        for name in self.plugins.get(parent, ()):
            yield name, "possible", f"named like a plugin of {parent}"
        for release in inventory.releases.get(parent) or [(parent, None)]:
            if release in inventory.resolved:
                self.sources.add(inventory.resolved[release])
            elif parent in known.REQUIRES and parent not in inventory.with_extras:
                self.sources.add(_TABLE)
            elif (explained := inventory.partly_resolved.get(release, frozenset())) not in self.scopes_tried:
                self.scopes_tried.add(explained)
                self.sources.add("# via")
                for name in sorted(self.left - explained):
                    yield name, "possible", f"may be a dependency of {parent}, whose dependencies are unknown"
            extras_known = parent in known.REQUIRES and parent not in inventory.with_extras
            if not extras_known and release not in inventory.extras_listed:
                for name in sorted(self.left):
                    yield name, "possible", f"may be loaded by {parent}, whose optional imports are unknown"

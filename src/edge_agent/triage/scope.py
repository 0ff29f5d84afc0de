"""Which code counts for which project. Another project's code can keep a pin open, but its files never clear one."""

from collections import defaultdict
from dataclasses import dataclass, replace

from .direct import used_directly
from .findings import Place, Reach, Site
from .installed import read_installed
from .layout import STANDARD, Layout
from .projects import Project, Projects
from .reach import trace
from .usage import Usage


@dataclass(frozen=True)
class Judged:
    reach: dict[str, Reach]  # of every declared package
    code: list[Usage]  # what runs with its pins
    doubts: list[Site]


class Scopes:
    def __init__(self, projects: Projects) -> None:
        self._projects = projects
        self._layout = Layout([file for project in projects for file in project.usage.sources])
        self._with_code = sum(bool(project.usage.sources) for project in projects)
        self._installed = {project: read_installed(project.inventory, project.metadata) for project in projects}
        self._own = {project: self._uses(project, project.usage) for project in projects}
        self._providers: dict[str, dict[Project, None]] = defaultdict(dict)  # of the modules that can be imported
        self._unpinned: dict[str, Reach] = {}  # what a project uses without a pin, and so may take from any other
        for project in projects:
            for top in Layout(project.usage.sources).anywhere - STANDARD:
                self._providers[top][project] = None
            pinned = {name for name, _ in project.inventory.pins}
            for name, reach in self._own[project].items():
                if reach.level == "used" and name not in pinned:
                    self._unpinned.setdefault(name, _outside(reach))

    def judge(self, project: Project) -> Judged:
        inventory = project.inventory
        runs = self._runs_with(project)
        related = [] if project.is_script else [one for one in project.above + project.below if one not in runs]
        direct = {name: self._unpinned[name] for name in inventory.releases if name in self._unpinned}
        for other in related:
            for name, reach in self._uses(project, other.usage.in_brief).items():
                theirs, ours = other.inventory.releases.get(name, set()), inventory.releases.get(name, set())
                has_its_own = theirs and ours and (name, None) not in theirs and theirs.isdisjoint(ours)
                if not (has_its_own and project in other.above):
                    direct.setdefault(name, _outside(reach))
        code = [project.usage, *(other.usage.in_brief for other in runs[1:])]
        for uses in [*(self._uses(project, usage) for usage in code[1:]), self._own[project]]:
            for name, reach in uses.items():
                before = direct.get(name)
                if before and before.level == reach.level == "used":
                    direct[name] = replace(reach, sites=reach.sites + before.sites)
                elif not before or before.level != "used":
                    direct[name] = reach
        doubts = [doubt for one in runs + related for doubt in (*one.usage.doubts[:1], *one.inventory.doubts[:1])]
        with_code = sum(bool(one.usage.sources) for one in runs)
        if not with_code or (not project.usage.sources and with_code < self._with_code):
            doubts.insert(
                0, Site(Place(project.home or "."), "doubt", "no Python source, so what runs may be elsewhere")
            )
        return Judged(trace(inventory, direct, doubts), code, doubts)

    def _uses(self, project: Project, usage: Usage) -> dict[str, Reach]:
        return used_directly(project.inventory, usage, self._installed[project], self._layout)

    def _runs_with(self, project: Project) -> list[Project]:
        """Itself, those that it installs or imports, and the code around it if either lacks what the other has."""
        found = {project: None}
        for outer in project.above if not project.is_script else ():
            if not outer.inventory.pins or not project.usage.sources:
                found[outer] = None
        queue = list(found)
        for one in queue:
            linked = [self._projects.owner(path) for path in sorted(one.inventory.local_paths)]
            for top in one.usage.code:
                providers = self._providers.get(top, {})
                if one not in providers:
                    linked += [outer for outer in one.above if outer in providers] or providers
            for other in linked:
                if other not in found:
                    found[other] = None
                    queue.append(other)
        return queue


def _outside(reach: Reach) -> Reach:
    return Reach("possible", f"{reach.basis}, in another project that may run with these pins", reach.sites)

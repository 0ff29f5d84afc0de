"""Which imports are of the project's own modules, and what those modules pass on from packages."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from .findings import Site
from .usage import Usage

# With modules that only some of the Pythons that we run on have.
STANDARD = {name.lower() for name in sys.stdlib_module_names} - {"distutils"}
STANDARD |= {"__main__", "_typeshed", "tomllib", "annotationlib", "compression", "imp", "cgi", "asyncore", "imghdr"}

_MAX_HOPS = 5
_MAX_MEANINGS = 4


class Layout:
    def __init__(self, sources: list[str]) -> None:
        packages = {file.rpartition("/")[0] for file in sources if file.endswith("/__init__.py")}
        self.anywhere: set[str] = set()  # top-level modules
        self._beside: set[tuple[str, str]] = set()  # with their folder, which a script there can import
        for file in sources:
            parts = PurePosixPath(file).with_suffix("").parts
            for depth, part in enumerate(parts):
                folder = "/".join(parts[:depth])
                self._beside.add((folder, part.lower()))
                if folder not in packages or folder == "src":
                    self.anywhere.add(part.lower())

    def is_local(self, top: str, site: Site) -> bool:
        return top in self.anywhere or (site.place.file.rpartition("/")[0], top) in self._beside

    def is_near(self, top: str, site: Site) -> bool:
        parts = site.place.file.split("/")
        folders = ("/".join([*parts[:depth], *sub]) for depth in range(len(parts)) for sub in ((), ("src",)))
        return any((folder, top) in self._beside for folder in folders)


def follow_reexports(usage: Usage) -> None:
    """Adds `yaml.load` for a call of `compat.parse`, where the project's `compat` binds the one to the other."""
    modules = _Modules(usage.bindings)
    for site in [site for top, sites in usage.code.items() if not top or top in modules.tops for site in sites]:
        for origin in modules.origins(site.what, site.place.file) if site.kind != "import" else ():
            top = origin.partition(".")[0].lower()
            if top and top not in STANDARD and top in usage.code:
                usage.code[top].append(Site(site.place, site.kind, origin))
    usage.code.pop("", None)  # relative names
    usage.bindings = {}


class _Modules:
    def __init__(self, bindings: dict[str, dict[str, set[str]]]) -> None:
        self._bindings = bindings
        self._by_path: dict[str, str] = {}
        self._by_ending: dict[str, list[str]] = defaultdict(list)  # the folder that imports start from is not known
        for file in bindings:
            path = posixpath.splitext(file)[0].removesuffix("/__init__")
            self._by_path[path] = file
            parts = path.split("/")
            for start in range(len(parts)):
                if start == 0 or "/".join([*parts[:start], "__init__.py"]) not in bindings:
                    self._by_ending["/".join(parts[start:])].append(file)
        self.tops = {ending.partition("/")[0].lower() for ending in self._by_ending}

    def origins(self, name: str, file: str) -> Iterator[str]:
        waiting = [(name, file)]
        for _ in range(_MAX_HOPS):
            waiting = [found for one in waiting for found in self._bound(*one)][:_MAX_MEANINGS]
            yield from (name for name, _ in waiting)

    def _bound(self, name: str, file: str) -> Iterator[tuple[str, str]]:
        """What the longest module in the name binds the next part to."""
        parts = name.lstrip(".").split(".")
        level = len(name) - len(name.lstrip("."))
        folder = file.split("/")[: -max(level, 1)]
        for end in range(len(parts) - 1, -1 if level else 0, -1):
            near = self._by_path.get("/".join([*folder, *parts[:end]]))
            far = [] if level else self._by_ending.get("/".join(parts[:end]), [])[:_MAX_MEANINGS]
            for module in [near] if near else far:
                bound = self._bindings[module]
                starred = (star[:-1] + parts[end] for star in bound.get("*", ()))
                for meaning in sorted(bound.get(parts[end]) or starred):
                    yield ".".join([meaning, *parts[end + 1 :]]), module
            if near or far:
                return

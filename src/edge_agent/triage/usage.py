"""Everything in a project's files that could call on a package."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from .findings import Place, Site

_TOKEN = re.compile(r"\.?[A-Za-z_][\w.-]*")
_CLASS_PATH = re.compile(r"([a-z][a-z0-9_]*)(?:\.\w+)*\.[A-Z][a-z]\w*")
_FILTER_OR_TAG = re.compile(r"(?:\|\s*|\{%[-+]?\s*(?:filter\s+)?)([A-Za-z_]\w*)")
_SITES_IN_BRIEF = 5
_FILE_ENDINGS = {"yaml", "yml", "toml", "py", "markdown", "rsa"}  # those that are package names too


@dataclass
class Usage:
    wanted: frozenset[str] = frozenset()  # the last parts of the names in the advisories
    code: dict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))  # by top-level module, lower case
    tried: set[Place] = field(default_factory=set)  # imports that the code can do without
    words: dict[str, Place] = field(default_factory=dict)  # of strings, settings and scripts, where first seen
    classes: dict[str, Site] = field(default_factory=dict)  # paths such as `module.Class` in them, by module
    commands: dict[str, Place] = field(default_factory=dict)
    installs: dict[str, Place] = field(default_factory=dict)  # what scripts install, past the dependency files
    doubts: list[Site] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    pins: dict[tuple[str, str], Place] = field(default_factory=dict)  # those of install commands
    # Uses of a wanted name that no import explains: a method of some object, an option, a filter, a setting.
    names: dict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))
    defined: set[str] = field(default_factory=set)  # wanted names that are the project's own functions or classes
    bindings: dict[str, dict[str, set[str]]] = field(default_factory=dict)  # file -> name -> what it stands for

    @cached_property
    def in_brief(self) -> "Usage":
        """A few sites of each name, for code that is judged again for each project that shares it."""
        counts: Counter[object] = Counter()

        def few(sites: list[Site]) -> list[Site]:
            kept = []
            for site in sites:
                folder = site.place.file.rpartition("/")[0] if site.kind == "import" else ""
                key = (site.what, site.kind, folder, site.place in self.tried)
                counts[key] += 1
                kept += [site] if counts[key] <= _SITES_IN_BRIEF else []
            return kept

        code, names = ({name: few(sites) for name, sites in table.items()} for table in (self.code, self.names))
        return replace(self, code=code, names=names)

    def add_import(self, module: str, place: Place, *, tried: bool = False) -> None:
        self.code[module.partition(".")[0].lower()].append(Site(place, "import", module))
        if tried:
            self.tried.add(place)

    def add_words(self, text: str, file: str, line: int) -> None:
        """`a.b-c` counts as a, b-c and b. A file's ending, as in `config.yaml`, is no word."""
        for token in _TOKEN.findall(text):
            for name in self.wanted.intersection(token.split(".")):
                self.names[name].append(Site(Place(file, line), "setting", token))
            if "." in token and (path := _CLASS_PATH.fullmatch(token)):
                self.classes.setdefault(path[1], Site(Place(file, line), "mention", token))
            *parts, last = token.lower().rstrip(".").split(".")
            for part in parts if parts and last in _FILE_ENDINGS and len(parts) == 1 else (*parts, last):
                if part not in self.words:
                    self.words[part] = Place(file, line)
                    self.words.setdefault(part.partition("-")[0], self.words[part])

    def add_template(self, text: str, file: str, line: int) -> None:
        """The filters and tags of Jinja and Django templates."""
        if not self.wanted or "{" not in text:
            return
        inside = False
        for number, row in enumerate(text.split("\n"), line):
            for piece in re.split(r"(?=\{[{%])|(?<=[}%]\})", row):
                inside = inside or piece.startswith(("{{", "{%"))
                for name in self.wanted.intersection(_FILTER_OR_TAG.findall(piece) if inside else ()):
                    self.names[name].append(Site(Place(file, number), "template", name))
                inside = inside and not piece.endswith(("}}", "%}"))

    def add_doubt(self, cause: str, place: Place) -> None:
        self.doubts.append(Site(place, "doubt", cause))

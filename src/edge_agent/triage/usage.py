"""Everything in a project's files that could call on a package."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .findings import Place, Site

_TOKEN = re.compile(r"\.?[A-Za-z_][\w.-]*")
_CLASS_PATH = re.compile(r"([a-z][a-z0-9_]*)(?:\.\w+)*\.[A-Z][a-z]\w*")
_FILE_ENDINGS = {"yaml", "yml", "toml", "py", "markdown", "rsa"}  # those that are package names too


@dataclass
class Usage:
    code: dict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))  # by top-level module, lower case
    tried: set[Place] = field(default_factory=set)  # imports that the code can do without
    words: dict[str, Place] = field(default_factory=dict)  # of strings, settings and scripts, where first seen
    classes: dict[str, Site] = field(default_factory=dict)  # paths such as `module.Class` in them, by module
    commands: dict[str, Place] = field(default_factory=dict)
    installs: dict[str, Place] = field(default_factory=dict)  # what scripts install, past the dependency files
    doubts: list[Site] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    digest: str = ""

    def add_import(self, module: str, place: Place, *, tried: bool = False) -> None:
        self.code[module.partition(".")[0].lower()].append(Site(place, "import", module))
        if tried:
            self.tried.add(place)

    def add_words(self, text: str, file: str, line: int) -> None:
        """`a.b-c` counts as a, b-c and b. A file's ending, as in `config.yaml`, is no word."""
        for token in _TOKEN.findall(text):
            if "." in token and (path := _CLASS_PATH.fullmatch(token)):
                self.classes.setdefault(path[1], Site(Place(file, line), "mention", token))
            *parts, last = token.lower().rstrip(".").split(".")
            for part in parts if parts and last in _FILE_ENDINGS and len(parts) == 1 else (*parts, last):
                if part not in self.words:
                    self.words[part] = Place(file, line)
                    self.words.setdefault(part.partition("-")[0], self.words[part])

    def add_doubt(self, cause: str, place: Place) -> None:
        self.doubts.append(Site(place, "doubt", cause))

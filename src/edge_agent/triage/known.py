"""The table in `known_packages.toml`."""

from importlib.resources import files

from .files import parse_toml

_DATA = parse_toml(files("edge_agent.triage").joinpath("known_packages.toml").read_text("utf-8"))


def _table(name: str) -> dict[str, list[str]]:
    return {package: words.split() for package, words in _DATA[name].items()}


PROGRAMS = frozenset(_DATA["programs"].split())
WORDS = _table("words")
REQUIRES = _table("requires")
OPTIONAL = _table("optional")
MODULES = {name: [name.replace("-", "_")] for name in (*_DATA["libraries"].split(), *REQUIRES)} | _table("modules")

"""Where a project uses what an advisory names."""

import builtins
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from heapq import nsmallest

from .findings import MAX_SITES, Reach, Site, Symbol
from .layout import STANDARD
from .usage import Usage
from .wording import is_distinctive

_EVERYDAY_METHODS = {name for kind in (str, dict, list, set, io.StringIO, builtins, json) for name in dir(kind)}
_NOT_SHIPPED = re.compile(
    r"(?:^|/)(?:tests?|testing|docs?|examples?|benchmarks?)/|(?:^|/)(?:conf)?test[^/]*$|_test\.py$"
)
_ORDER = ("call", "option", "template", "reference", "setting", "import", "mention")


@cache
def is_shipped(file: str) -> bool:
    return not _NOT_SHIPPED.search(file.lower())


class Sightings:
    """For one package in one project."""

    def __init__(self, reach: Reach, above: list[Reach], code: list[Usage]) -> None:
        """`above` is the reach of the packages that depend on it, which may pass its names on."""
        self._reach = reach
        self._code = code
        self._own = _by_name([] if reach.through else [reach])
        self._passed_on = _by_name([reach] if reach.through else above)
        self._tops = {site.what.partition(".")[0] for site in reach.sites if site.kind == "import"}
        self._found: dict[tuple[Symbol, bool], list[Site]] = {}

    def of(self, symbols: tuple[Symbol, ...]) -> tuple[Site, ...]:
        if self._reach.level == "unused":
            return ()
        alone = all(symbol.kind != "code" for symbol in symbols)
        for symbol in symbols:
            if (symbol, alone) not in self._found:
                self._found[symbol, alone] = _best(set(self._sites(symbol, alone)))
        return tuple(_best({site for symbol in symbols for site in self._found[symbol, alone]}))

    def _sites(self, symbol: Symbol, alone: bool) -> Iterator[Site]:
        name = symbol.tail
        distinctive = is_distinctive(name)
        if symbol.kind == "format":
            places = (usage.words.get(name.lower()) for usage in self._code)
            yield from (Site(place, "mention", name) for place in places if place)
            return
        if symbol.kind == "tag":  # a function of the same everyday name is something else
            uses = (site for usage in self._code for site in usage.names.get(name, ()))
            yield from (site for site in uses if site.kind == "template")
            return
        owner = symbol.name.rpartition(".")[0].rpartition(".")[2]
        in_full = f".{owner}.{name}."
        if distinctive or symbol.kind == "code":
            # Where the project has a `save` of its own, `Storage.save` is only what is called on a storage.
            is_shared = owner[:1].isupper() and not distinctive and any(name in it.defined for it in self._code)
            yield from (site for site in self._own.get(name, ()) if not is_shared or owner.lower() in site.what.lower())
        yield from (site for site in self._passed_on.get(name, ()) if distinctive or in_full in f".{site.what}.")
        # Of an object whose type is unknown. An advisory's `request.data` says what that object is called.
        is_method = (distinctive and not owner) or (owner[:1].isupper() and name not in _EVERYDAY_METHODS)
        for usage in self._code:
            for site in usage.names.get(name, ()):
                top, dot, _ = site.what.partition(".")
                ours = dot and top in self._tops
                foreign = not ours and (top in STANDARD or top.lower() in usage.code)
                if (
                    (site.kind == "template" and symbol.kind == "code" and not owner)
                    or (site.kind == "call" and is_method and name not in usage.defined)
                    or (site.kind in ("call", "setting") and owner and in_full in f".{site.what}." and not foreign)
                    or (site.kind == "option" and symbol.kind == "option" and ours and alone)
                    or (site.kind == "option" and distinctive and not foreign)
                    or (site.kind == "setting" and ours and (distinctive or not self._reach.through))
                    or (site.kind == "setting" and distinctive and (dot or "_" in name) and name not in usage.defined)
                ):
                    yield site


def _by_name(reaches: list[Reach]) -> dict[str, list[Site]]:
    index = defaultdict(list)
    for site in (site for reach in reaches for site in reach.sites if site.kind in ("import", "call", "reference")):
        for part in site.what.split(".")[1:]:
            index[part].append(site)
    return index


def _best(sites: set[Site]) -> list[Site]:
    def order(site: Site) -> tuple[object, ...]:
        return not is_shipped(site.place.file), _ORDER.index(site.kind), site.place, site.what

    return nsmallest(MAX_SITES, sites, key=order)

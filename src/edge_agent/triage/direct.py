"""Which packages the project's own files call on, for certain or perhaps."""

import re
from collections import defaultdict

from packaging.utils import canonicalize_name

from . import known
from .findings import Reach, Site
from .installed import Installed
from .inventory import Inventory
from .layout import STANDARD, Layout
from .usage import Usage


def used_directly(
    inventory: Inventory, usage: Usage, installed: dict[str, Installed], layout: Layout
) -> dict[str, Reach]:
    """Packages that the project uses but does not declare are included: they have dependencies too."""
    declared = sorted(inventory.releases)
    modules = {name: _modules(name, installed) for name in {*declared, *installed, *known.MODULES}}
    imported, strays = _attribute_imports(inventory, usage, modules, layout)
    reached: dict[str, Reach] = {}
    for name, sites in imported.items():
        ordered = tuple(sorted(set(sites), key=lambda site: (site.kind != "call", site.place, site.what)))
        first = min(sites, key=lambda site: (site.kind != "import", site.place)).place
        reached[name] = Reach("used", f"imported at {first}", ordered)

    words = {
        name: _words(name, modules.get(name, set()), installed) for name in {*declared, *installed, *known.PROGRAMS}
    }
    for name in sorted(words.keys() - reached.keys()):
        if run := next((word for word in words[name] if word in usage.commands), None):
            site = Site(usage.commands[run], "command", run)
            reached[name] = Reach("used", f"run as `{run}` at {site.place}", (site,))

    known_commands = {word for names in words.values() for word in names}
    leads = [*strays.values()]
    leads += [Site(place, "command", word) for word, place in usage.commands.items() if word not in known_commands]
    attributed = {site for sites in imported.values() for site in sites}
    # A namesake in some far corner of the project does not prove that an import is the project's own.
    for top in sorted(top for top in usage.code if top in layout.anywhere and top not in STANDARD):
        leads += [site for site in usage.code[top] if site not in attributed and not layout.is_near(top, site)][:1]
    owned = STANDARD | usage.code.keys()
    leads += [site for module, site in usage.classes.items() if module not in owned and module not in layout.anywhere]
    tops = [top for top, sites in usage.code.items() if sites and top not in STANDARD]
    for name in sorted({*declared, *installed} - reached.keys()):
        reach = _named(name, words[name], usage) or _unprompted(name, installed, name in inventory.releases)
        if not reach and name not in known.MODULES and not (name in installed and installed[name].modules):
            reach = _unknown_names(name, usage, tops, leads)
        if reach:
            reached[name] = reach

    complete = bool(inventory.pins) and all(release in inventory.resolved for release in inventory.pins)
    for top, site in strays.items():
        if site not in attributed and not (complete and site.place in usage.tried):
            reached.setdefault(canonicalize_name(top), Reach("used", f"imported at {site.place}", (site,)))
    for name, place in usage.installs.items():
        if name not in inventory.releases:
            reached.setdefault(name, Reach("possible", f"installed at {place}", (Site(place, "mention", name),)))
    return reached


def _modules(name: str, installed: dict[str, Installed]) -> set[str]:
    """The modules that a package is known to have, or else the usual spellings of its name."""
    names = {*known.MODULES.get(name, ()), *(installed[name].modules if name in installed else ())}
    if not names:
        bare = re.sub(r"^(?:python|py|django)-|^py|-(?:python|py|binary|headless|cpu|gpu)$", "", name)
        names = {spelling.replace("-", joint) for spelling in (name, bare) for joint in ("_", ".", "")}
    return {module.lower() for module in names}


def _attribute_imports(
    inventory: Inventory, usage: Usage, modules: dict[str, set[str]], layout: Layout
) -> tuple[dict[str, list[Site]], dict[str, Site]]:
    """The sites of each package, and one site of each imported module that no declared package provides."""
    providers = defaultdict(list)
    for name, provided in sorted(modules.items()):
        for module in provided:
            providers[module].append(name)
    imported: dict[str, list[Site]] = defaultdict(list)
    strays: dict[str, Site] = {}
    for top, sites in usage.code.items():
        for site in sites:
            parts = site.what.lower().split(".")
            names = [name for end in range(len(parts)) for name in providers.get(".".join(parts[: end + 1]), ())]
            declared = [name for name in names if name in inventory.releases]
            local = top in STANDARD or layout.is_local(top, site)
            # A local module of the same name may not be the one that is found, so a declared package still counts.
            for name in declared or (() if local else names):
                imported[name].append(site)
            stray = site.kind == "import" and not declared and not local
            if stray and (top not in strays or strays[top].place in usage.tried):
                strays[top] = site
    return imported, strays


def _words(name: str, modules: set[str], installed: dict[str, Installed]) -> list[str]:
    commands = installed[name].commands if name in installed else ()
    own = {module.rpartition(".")[2] for module in modules} - {"py"}
    return sorted({name, *own, *known.WORDS.get(name, ()), *(command.lower() for command in commands)})


def _named(name: str, words: list[str], usage: Usage) -> Reach | None:
    sites = sorted({Site(usage.words[word], "mention", word) for word in words if word in usage.words}, key=str)
    return Reach("possible", f"`{sites[0].what}` is named at {sites[0].place}", tuple(sites)) if sites else None


def _unprompted(name: str, installed: dict[str, Installed], declared: bool) -> Reach | None:
    if name in known.PROGRAMS and declared:
        return Reach("possible", "a server or tool, which may be started from outside the project")
    if name in installed and installed[name].hooks:
        return Reach("possible", f"may be loaded through {min(installed[name].hooks)} (installed metadata)")
    return None


def _unknown_names(name: str, usage: Usage, tops: list[str], leads: list[Site]) -> Reach | None:
    """A package whose modules and commands are unknown may be behind any that resembles it or has no owner."""
    squashed = re.sub(r"[\W_]", "", name)
    stem = re.sub(r"\d+$", "", name.partition("-")[0])
    alike = (top for top in tops if len(top) > 2 and (top.replace("_", "") in squashed or top == stem))
    site = next((usage.code[top][0] for top in alike), None) or next(iter(leads), None)
    if site is None:
        return None
    return Reach("possible", f"may provide `{site.what}`, used at {site.place}", (site,))

"""The data that triage produces."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from .breadth import USUAL

MAX_SITES = 20  # of evidence, for one finding

Status = Literal["exploitable", "inconclusive", "not_affected"]
Level = Literal["used", "possible", "unused"]
SymbolUse = Literal["seen", "not_seen", "unknown"]
Opinion = Literal["exploitable", "not_exploitable", "inconclusive"]


@dataclass(frozen=True, order=True, slots=True)
class Place:
    """A line of a file, relative to the project."""

    file: str
    line: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Site:
    """A line that bears on a package. `what` is a module, call or word, or for a doubt its cause."""

    place: Place
    kind: Literal["import", "call", "reference", "option", "template", "setting", "command", "mention", "doubt"]
    what: str


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    place: Place


@dataclass(frozen=True)
class Unchecked:
    """Something that was not compared with the advisories, and so is not known to be clean."""

    what: str
    reason: str
    place: Place | None = None


@dataclass(frozen=True)
class Advisory:
    """One vulnerability, as it applies to one pin."""

    id: str
    aliases: tuple[str, ...] = ()
    summary: str = ""
    details: str = ""
    fixed: str | None = None
    severity: str = "unknown"
    score: float | None = None


@dataclass(frozen=True)
class Reach:
    """How the project gets to a package. For a dependency, the sites are those of the package that pulls it in."""

    level: Level
    basis: str
    sites: tuple[Site, ...] = ()
    through: str | None = None


@dataclass(frozen=True)
class Verdict:
    """A model's view. Every place in `evidence` has been checked."""

    opinion: Opinion
    reason: str
    evidence: tuple[Place, ...] = ()
    run_id: str | None = None


@dataclass(frozen=True)
class Symbol:
    """Something that an advisory names. `code` is a function, class, module or filter, and a `tag` is of a template."""

    name: str
    kind: Literal["code", "option", "format", "tag"]

    @property
    def tail(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass
class Finding:
    """Where several projects pin the release, `pin` and `reach` are those of the one that comes closest to the flaw."""

    pin: Pin
    advisory: Advisory
    reach: Reach
    places: dict[Place, Level] = field(default_factory=dict)  # each line that pins it, with its project's reach
    development: bool = False  # no project ships it
    brought_by: tuple[str, ...] = ()
    symbols: tuple[Symbol, ...] = ()
    sightings: tuple[Site, ...] = ()  # where the project uses a symbol
    verdict: Verdict | None = None
    breadth: float = USUAL  # how many of the package's users reach the flaw

    @property
    def symbol_use(self) -> SymbolUse:
        return "seen" if self.sightings else "not_seen" if self.symbols else "unknown"

    @property
    def evidence(self) -> tuple[Site, ...]:
        """Where the advisory says which calls matter, the package's other calls are left out."""
        others = (site for site in self.reach.sites if not self.symbols or site.kind not in ("call", "reference"))
        return self.sightings or tuple(islice(others, MAX_SITES))


@dataclass(frozen=True)
class Upgrade:
    """One pin's row of the plan. `left` is what a triage of `to`, or without one of the pin, would find."""

    package: str
    version: str
    to: str | None
    fixes: tuple[str, ...]
    left: tuple[str, ...]
    major: bool = False


@dataclass
class Report:
    project: str
    pins: int
    findings: list[Finding]
    unchecked: list[Unchecked]
    doubts: list[Site]  # code that could import anything
    upgrades: list[Upgrade]
    upgrades_checked: bool = True  # were the advisories of the new versions known?
    model: str | None = None
    trust_model: bool = False

    def status(self, finding: Finding) -> Status:
        """The one place where a finding is cleared."""
        if finding.reach.level == "unused":
            return "not_affected"
        opinion = finding.verdict.opinion if finding.verdict else None
        if opinion == "exploitable" and finding.sightings:
            return "exploitable"
        if opinion == "not_exploitable" and self.trust_model and not self.doubts:
            return "not_affected"
        return "inconclusive"

    def fails(self, threshold: str) -> bool:
        statuses = {self.status(finding) for finding in self.findings} | ({"inconclusive"} if self.unchecked else set())
        if threshold == "any":
            return bool(statuses)
        return not statuses.isdisjoint({"exploitable", threshold})


# An unrated advisory sorts above a low one: it may be anything.
SEVERITY_FLOOR = {"critical": 9.0, "high": 7.0, "medium": 4.0, "unknown": 3.95, "low": 0.0}

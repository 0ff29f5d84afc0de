"""The data that triage produces."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["exploitable", "inconclusive", "not_affected"]
Level = Literal["used", "possible", "unused"]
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
    kind: Literal["import", "call", "command", "mention", "doubt"]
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


@dataclass
class Finding:
    pin: Pin
    advisory: Advisory
    reach: Reach
    verdict: Verdict | None = None


@dataclass
class Report:
    project: str
    pins: int
    findings: list[Finding]
    unchecked: list[Unchecked]
    doubts: list[Site]  # code that could import anything
    digest: str  # of every file that was read
    model: str | None = None
    trust_model: bool = False

    def status(self, finding: Finding) -> Status:
        """The one place where a finding is cleared."""
        if finding.reach.level == "unused":
            return "not_affected"
        opinion = finding.verdict.opinion if finding.verdict else None
        if opinion == "exploitable":
            return "exploitable"
        if opinion == "not_exploitable" and self.trust_model and not self.doubts:
            return "not_affected"
        return "inconclusive"

    def fails(self, threshold: str) -> bool:
        statuses = {self.status(finding) for finding in self.findings} | ({"inconclusive"} if self.unchecked else set())
        if threshold == "any":
            return bool(statuses)
        return not statuses.isdisjoint({"exploitable", threshold})

    def open_findings(self) -> list[Finding]:
        """Those that the evidence does not settle."""
        return [finding for finding in self.worst_first() if finding.reach.level != "unused"]

    def worst_first(self) -> list[Finding]:
        def rank(finding: Finding) -> tuple[int, bool, float, str, str]:
            advisory = finding.advisory
            return (
                ("exploitable", "inconclusive", "not_affected").index(self.status(finding)),
                finding.reach.level != "used",
                -(advisory.score if advisory.score is not None else SEVERITY_FLOOR[advisory.severity]),
                finding.pin.name,
                advisory.id,
            )

        return sorted(self.findings, key=rank)


# An unrated advisory sorts above a low one: it may be anything.
SEVERITY_FLOOR = {"critical": 9.0, "high": 7.0, "medium": 4.0, "unknown": 3.95, "low": 0.0}

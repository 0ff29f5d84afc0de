"""The order of the findings. It is a guess, so it clears nothing, and each part of it is shown."""

from .breadth import USUAL
from .findings import SEVERITY_FLOOR, Finding, Report
from .sightings import is_shipped

_UNRATED_SCORE = 7.5  # the median of the rated advisories, so that merely having a rating lifts none
_POINTS_FOR_A_SCORE_OF_TEN = 2.5
_POINTS_FOR_A_STEP_OF_BREADTH = 3.2


def reasons(finding: Finding) -> dict[str, float]:
    """What speaks for and against the finding, with its points."""
    reach, found = finding.reach, {}
    if reach.level == "used" and any(is_shipped(site.place.file) for site in reach.sites):
        found["a package in use depends on it" if reach.through else "the code uses the package"] = 3.0
    elif reach.level == "used":
        found["only tests, docs or examples use the package"] = 0.0
    elif reach.level == "possible" and reach.through:
        found["a package in use may load it"] = 1.5
    shipped = {site.kind for site in finding.sightings if is_shipped(site.place.file)}
    if shipped - {"mention"}:
        found["the code uses what the advisory names"] = 3.0
        if (
            "option" not in shipped
            and "setting" not in shipped
            and any(one.kind == "option" for one in finding.symbols)
        ):
            found["the option that it names was not seen"] = -1.5
    elif finding.sightings:
        found["the code names the format" if shipped else "only tests, docs or examples use what it names"] = 0.25
    elif finding.symbols and _a_package_would_make_the_call(finding):
        found["what the advisory names was not seen, but a package would use it unasked"] = -0.25
    elif finding.symbols:
        found["what the advisory names was not seen"] = -2.0
    if (breadth := _POINTS_FOR_A_STEP_OF_BREADTH * (finding.breadth - USUAL)) > 0:
        found["by its wording, many of the package's users reach it"] = breadth
    elif not shipped - {"mention"}:  # that few applications make the call says nothing of one that does
        found["by its wording, few of the package's users reach it"] = breadth
    if finding.verdict and finding.verdict.opinion == "not_exploitable":
        found["the model sees no outside input"] = -1.0
    return found


def _a_package_would_make_the_call(finding: Finding) -> bool:
    """For a dependency, a private function, or a format, which a reader tells from the data."""
    inner = any(symbol.kind == "format" or symbol.tail.startswith("_") for symbol in finding.symbols)
    return inner or finding.reach.through is not None


def points(finding: Finding) -> float:
    advisory = finding.advisory
    score = advisory.score or (_UNRATED_SCORE if advisory.severity == "unknown" else SEVERITY_FLOOR[advisory.severity])
    return sum(reasons(finding).values()) + _POINTS_FOR_A_SCORE_OF_TEN * score / 10


def ranked(report: Report) -> list[Finding]:
    def order(finding: Finding) -> tuple[object, ...]:
        status = report.status(finding)
        tier = (status == "not_affected", finding.development, status != "exploitable")
        return *tier, -points(finding), finding.pin.name, finding.advisory.id

    return sorted(report.findings, key=order)

"""For each pin with findings, the lowest version that fixes the most."""

from packaging.version import Version

from .advisories import Matches, merge_aliases
from .findings import Advisory, Upgrade

_FIRST_YEAR = 1990  # a first number above it is a date, and says nothing of how much has changed


def plan(matches: Matches, pins: list[tuple[str, Version]]) -> list[Upgrade]:
    merged = {
        package: {version: merge_aliases(advisories) for version, advisories in matches[package].items()}
        for package in {package for package, _ in pins}
    }
    return [_upgrade(package, version, merged[package]) for package, version in pins]


def _upgrade(package: str, version: Version, known: dict[Version, list[Advisory]]) -> Upgrade:
    def fixed_by(target: Version) -> list[str]:
        remaining = {name for advisory in known[target] for name in (advisory.id, *advisory.aliases)}
        return sorted(one.id for one in known[version] if remaining.isdisjoint((one.id, *one.aliases)))

    # Of those that fix as many, the one with the fewest advisories of its own.
    useful = {target: fixes for target in known if target > version and (fixes := fixed_by(target))}
    best = min(useful, key=lambda target: (-len(useful[target]), len(known[target]), target), default=None)
    left = tuple(sorted(advisory.id for advisory in known[best or version]))
    if best is None:
        return Upgrade(package, str(version), None, (), left)
    return Upgrade(package, str(version), str(best), tuple(useful[best]), left, _series(best) != _series(version))


def _series(version: Version) -> tuple[int, ...]:
    """Before 1.0, the second number marks a break."""
    if version.major > _FIRST_YEAR:
        return (version.epoch,)
    return (version.epoch, version.major, 0 if version.major else version.minor)

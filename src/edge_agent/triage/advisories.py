"""OSV records: which versions they affect, and what they say about a pin."""

import json
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from cvss import CVSS2, CVSS3, CVSS4, CVSSError
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..errors import UsageError
from .files import MALFORMED, decode, describe
from .findings import SEVERITY_FLOOR, Advisory, Pin, Unchecked

MAX_RECORD_BYTES = 20_000_000

Record = dict[str, Any]
# package -> version -> its advisories, for each pinned version and each that a pin could move to
Matches = dict[str, dict[Version, list[Advisory]]]

_CALCULATORS = {"CVSS_V4": CVSS4, "CVSS_V3": CVSS3, "CVSS_V2": CVSS2}
_EVENT_ORDER = {"fixed": 0, "introduced": 1, "last_affected": 2}  # for events at one version
_LOWEST = Version("0.dev0")


def match_offline(source: Path, pins: Iterable[Pin], unchecked: list[Unchecked]) -> Matches:
    """Match against a zip or folder of OSV records, or one record. Unreadable ones are added to `unchecked`."""
    pinned = defaultdict(set)
    for pin in pins:
        pinned[pin.name].add(Version(pin.version))
    flaws: dict[str, list[Flaw]] = defaultdict(list)
    readable, problem = 0, "no .json file there names the ecosystem PyPI"
    for name, data in _files(source):
        try:
            if len(data) > MAX_RECORD_BYTES:
                raise ValueError(f"it is larger than {MAX_RECORD_BYTES // 10**6} MB")
            record = json.loads(decode(data))
            if not isinstance(record["id"], str):
                raise TypeError
            packages = {package for package, _ in _entries(record)}
            for package in () if record.get("withdrawn") else packages & pinned.keys():
                flaws[package].append(Flaw(record, package))
            readable += bool(packages)
        except MALFORMED as error:
            problem = f"{name}: {describe(error)}"
            unchecked.append(Unchecked(f"advisory {name}", describe(error)))
    if not readable:
        raise UsageError(f"No usable OSV record in {source} ({problem}). Give PyPI's all.zip, or a folder of records.")
    matches: Matches = {}
    for package, known in flaws.items():
        fixes = {fix for flaw in known for fix in flaw.fixes if fix > min(pinned[package])}
        matches[package] = {
            version: [flaw.advisory_at(version) for flaw in known if flaw.affects(version)]
            for version in pinned[package] | fixes
        }
    return matches


def _files(source: Path) -> Iterator[tuple[str, bytes]]:
    try:
        if source.is_dir() or source.suffix.lower() == ".json":
            for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
                if _is_record(path.name) and path.is_file():
                    with path.open("rb") as file:
                        yield path.name, file.read(min(path.stat().st_size, MAX_RECORD_BYTES + 1))
            return
        with zipfile.ZipFile(source) as archive:
            for member in archive.infolist():
                if _is_record(member.filename.rpartition("/")[2]):
                    with archive.open(member) as file:
                        yield member.filename, file.read(MAX_RECORD_BYTES + 1)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"Cannot read advisories from {source}: {error}. Give an OSV zip or folder.") from error


def _is_record(name: str) -> bool:
    return name.lower().endswith(".json") and not name.startswith(".")


def _entries(record: Record) -> Iterator[tuple[str, Record]]:
    for entry in record.get("affected") or ():
        package = entry.get("package") or {}
        if package.get("ecosystem", "").strip().lower() == "pypi":
            yield canonicalize_name(package["name"].strip(), validate=True), entry


def _ranges(entry: Record) -> Iterator[list[tuple[str, str]]]:
    for span in entry.get("ranges") or ():
        if span["type"].upper() != "GIT":
            yield [(kind, value) for event in span["events"] for kind, value in event.items()]


@lru_cache(maxsize=10_000)
def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def versions(texts: Iterable[str]) -> set[Version]:
    return {version for version in map(_version, texts) if version}


def first_fix(version: Version, fixes: Iterable[Version]) -> str | None:
    later = [fix for fix in fixes if fix > version]
    return str(min(later)) if later else None


class Flaw:
    """What one record says of one package."""

    def __init__(self, record: Record, package: str) -> None:
        entries = [entry for name, entry in _entries(record) if name == package]
        self._spans = [(versions(entry.get("versions") or ()), list(_ranges(entry))) for entry in entries]
        events = [event for _, ranges in self._spans for span in ranges for event in span]
        versions(text for _, text in events)  # a bound that is no text is refused with its record
        self.fixes = versions(text for kind, text in events if kind == "fixed")
        self._advisory = _advisory(record, entries)

    def affects(self, version: Version) -> bool:
        version = Version(version.public) if version.local else version  # 2.1.0+cpu has the faults of 2.1.0
        for listed, ranges in self._spans:
            verdicts = [_in_range(version, events) for events in ranges]
            if any(verdicts) or version in listed:
                return True
            if not listed and (None in verdicts or not verdicts):
                return True  # nothing here can rule the version out
        return False

    def advisory_at(self, version: Version) -> Advisory:
        return replace(self._advisory, fixed=first_fix(version, self.fixes))


def _in_range(version: Version, events: list[tuple[str, str]]) -> bool | None:
    """None if a bound is no PEP 440 version. `limit` is ignored, which can only add a finding."""
    bounds = []
    for kind, text in events:
        if kind in _EVENT_ORDER:
            bound = _LOWEST if (kind, text) == ("introduced", "0") else _version(text)
            if bound is None:
                return None
            bounds.append((bound, _EVENT_ORDER[kind], kind))
    inside = False
    for bound, _, kind in sorted(bounds):
        if version > bound or (version == bound and kind != "last_affected"):
            inside = kind == "introduced"
    return inside


def _advisory(record: Record, entries: list[Record]) -> Advisory:
    ratings = [rating for holder in (record, *entries) for rating in holder.get("severity") or ()]
    score = max((score for score in map(_score, ratings) if score is not None), default=None)
    label = str((record.get("database_specific") or {}).get("severity")).lower().replace("moderate", "medium")
    if score is not None:
        label = next(name for name, floor in SEVERITY_FLOOR.items() if score >= floor and name != "unknown")
    return Advisory(
        id=record["id"],
        aliases=tuple(map(str, record.get("aliases") or ())),
        summary=str(record.get("summary") or ""),
        details=str(record.get("details") or ""),
        severity=label if label in SEVERITY_FLOOR else "unknown",
        score=score,
    )


def _score(rating: Record) -> float | None:
    try:
        return float(_CALCULATORS[rating["type"]](rating["score"]).base_score)
    except (KeyError, CVSSError):
        return None


def merge_aliases(advisories: list[Advisory]) -> list[Advisory]:
    """One advisory for each vulnerability, under its CVE id if it has one. Aliases are symmetric and transitive."""
    groups: dict[str, tuple[set[str], list[Advisory]]] = {}  # by each of a group's ids
    for advisory in advisories:
        ids, members = {advisory.id, *advisory.aliases}, [advisory]
        for more_ids, more in {id(groups[name]): groups[name] for name in ids & groups.keys()}.values():
            ids |= more_ids
            members += more
        groups.update(dict.fromkeys(ids, (ids, members)))
    distinct = {id(group): group for group in groups.values()}.values()
    return [_merged(ids, sorted(members, key=lambda member: member.id)) for ids, members in distinct]


def _merged(ids: set[str], members: list[Advisory]) -> Advisory:
    name = min((name for name in ids if name.startswith("CVE-")), default=members[0].id)
    worst = max(members, key=lambda one: (one.severity != "unknown", SEVERITY_FLOOR[one.severity], one.score or 0))
    return Advisory(
        id=name,
        aliases=tuple(sorted(ids - {name})),
        summary=next((member.summary for member in members if member.summary), ""),
        details=max((member.details for member in members), key=len),
        fixed=max((member.fixed for member in members if member.fixed), key=Version, default=None),
        severity=worst.severity,
        score=worst.score,
    )

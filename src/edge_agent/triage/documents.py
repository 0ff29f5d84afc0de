"""A report as JSON, OpenVEX or SARIF."""

import hashlib
import uuid
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

from packaging.version import Version

from .findings import MAX_SITES, SEVERITY_FLOOR, Finding, Pin, Place, Report, Site, Upgrade
from .priority import ranked, reasons

FORMAT_VERSION = 1
_TOOL = "edge-agent triage"
_NAMED_AT_MOST = 3

Document = dict[str, Any]


def explain(finding: Finding) -> str:
    """The evidence, then the model's opinion, marked as such."""
    text = finding.reach.basis
    if finding.sightings:
        seen = (f"{site.what} at {site.place}" for site in finding.sightings[:_NAMED_AT_MOST])
        text += f". Named by the advisory and seen: {', '.join(seen)}"
    elif finding.symbols and finding.reach.level != "unused":
        names = ", ".join(symbol.name for symbol in finding.symbols[:_NAMED_AT_MOST])
        text += f". Named by the advisory but not seen, though a package may use it for you: {names}"
    elif call := next((site for site in finding.evidence if site.kind == "call"), None):
        text += f", calls {call.what} at {call.place}"
    if verdict := finding.verdict:
        cited = f" ({', '.join(map(str, verdict.evidence))})" if verdict.evidence else ""
        text += f". Model's opinion: {verdict.opinion.replace('_', ' ')}{cited}: {verdict.reason}"
    return text


def planned(report: Report) -> list[tuple[Upgrade, Finding]]:
    """The plan in the order of each pin's first finding, with that finding."""
    upgrades = {(upgrade.package, Version(upgrade.version)): upgrade for upgrade in report.upgrades}
    return [
        (upgrade, finding)
        for finding in ranked(report)
        if (upgrade := upgrades.pop((finding.pin.name, Version(finding.pin.version)), None))
    ]


def _sites(sites: tuple[Site, ...]) -> list[Document]:
    return [{**asdict(site.place), "kind": site.kind, "what": site.what} for site in sites[:MAX_SITES]]


def _places(finding: Finding) -> list[Document]:
    return [{**asdict(place), "reach": level} for place, level in finding.places.items()]


def _purl(pin: Pin) -> str:
    return f"pkg:pypi/{pin.name}@{quote(pin.version, safe='')}"


def _action(finding: Finding) -> str:
    fixed = finding.advisory.fixed
    return f"Upgrade {finding.pin.name} to {fixed}." if fixed else f"No fixed version of {finding.pin.name} is known."


def to_json(report: Report) -> Document:
    return {
        "tool": _TOOL,
        "version": FORMAT_VERSION,
        "project": report.project,
        "model": report.model,
        "pins": report.pins,
        "upgrades": [
            {
                **asdict(upgrade),
                "checked": report.upgrades_checked,
                "brought_by": finding.brought_by,
                "development": finding.development,
                "pins": _places(finding),
            }
            for upgrade, finding in planned(report)
        ],
        "findings": [
            {
                "package": finding.pin.name,
                "version": finding.pin.version,
                "pinned_at": asdict(finding.pin.place),
                **{key: value for key, value in asdict(finding.advisory).items() if key != "details"},
                "status": report.status(finding),
                "reach": finding.reach.level,
                "basis": finding.reach.basis,
                "through": finding.reach.through,
                "evidence": _sites(finding.evidence),
                "verdict": asdict(finding.verdict) if finding.verdict else None,
                "pins": _places(finding),
                "development": finding.development,
                "symbols": [symbol.name for symbol in finding.symbols],
                "symbol_use": finding.symbol_use,
                "symbol_sites": [str(place) for place in dict.fromkeys(s.place for s in finding.sightings[:MAX_SITES])],
                "priority": priority,
                "priority_reasons": list(reasons(finding)),
            }
            for priority, finding in enumerate(ranked(report), 1)
        ],
        "not_checked": [
            {"what": item.what, "reason": item.reason, **(asdict(item.place) if item.place else {})}
            for item in report.unchecked
        ],
        "doubts": [{**asdict(doubt.place), "what": doubt.what} for doubt in report.doubts],
    }


def to_openvex(report: Report) -> Document | None:
    """None without findings: OpenVEX has no empty document."""
    if not report.findings:
        return None
    return {
        "@context": "https://openvex.dev/ns/v0.2.0",
        "@id": uuid.uuid4().urn,
        "author": _TOOL,
        "timestamp": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "version": 1,
        "statements": [_statement(report, finding) for finding in ranked(report)],
    }


def _statement(report: Report, finding: Finding) -> Document:
    statement: Document = {
        "vulnerability": {"name": finding.advisory.id, "aliases": list(finding.advisory.aliases)},
        "products": [{"@id": _purl(finding.pin), "identifiers": {"purl": _purl(finding.pin)}}],
    }
    status = report.status(finding)
    if status == "not_affected":
        statement |= {"status": status, "impact_statement": explain(finding)}
        if finding.reach.level == "unused":  # a model's reason may fit none of the fixed justifications
            statement["justification"] = "vulnerable_code_not_in_execute_path"
    elif status == "exploitable":
        statement |= {"status": "affected", "status_notes": explain(finding), "action_statement": _action(finding)}
    else:
        statement |= {"status": "under_investigation", "status_notes": explain(finding)}
    return statement


def to_sarif(report: Report) -> Document:
    """Cleared findings are left out: GitHub ignores suppressions, and would raise an alert for each."""
    findings = [finding for finding in ranked(report) if report.status(finding) != "not_affected"]
    notifications = [
        {
            "level": "warning",
            "message": {"text": f"Not checked: {item.what}: {item.reason}"},
            "locations": [_location(item.place)] if item.place else [],
        }
        for item in report.unchecked
    ]
    run = {
        "tool": {"driver": {"name": _TOOL, "rules": list({f.advisory.id: _rule(f) for f in findings}.values())}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(report, finding) for finding in findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(finding: Finding) -> Document:
    advisory = finding.advisory
    title = advisory.summary or f"{advisory.id} in {finding.pin.name}"
    properties: Document = {"tags": ["security"]}
    if advisory.severity != "unknown":
        properties["security-severity"] = str(advisory.score or SEVERITY_FLOOR[advisory.severity] or 0.1)
    return {
        "id": advisory.id,
        "shortDescription": {"text": title[:1024]},
        "fullDescription": {"text": (advisory.details.strip() or title)[:1024]},
        "help": {"text": _action(finding)},
        "properties": properties,
    }


def _result(report: Report, finding: Finding) -> Document:
    pin, status = finding.pin, report.status(finding)
    places = [*(finding.verdict.evidence if finding.verdict else ()), *(site.place for site in finding.evidence)]
    # In a SARIF message, brackets would make a link.
    text = f"{pin.name} {pin.version}, {status}: {explain(finding)} {_action(finding)}"
    fingerprint = hashlib.sha256(f"{pin.name} {pin.version} {finding.advisory.id}".encode()).hexdigest()[:16]
    return {
        "ruleId": finding.advisory.id,
        "level": "error" if status == "exploitable" else "warning",
        "message": {"text": text.replace("[", "\\[").replace("]", "\\]")},
        "locations": [_location(place) for place in dict.fromkeys([pin.place, *finding.places])],
        "relatedLocations": [_location(place) for place in dict.fromkeys(places[:MAX_SITES])],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }


def _location(place: Place) -> Document:
    region = {"startLine": place.line, "endLine": place.line}
    uri = quote(place.file, errors="surrogateescape")
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


WRITERS: dict[str, Callable[[Report], Document | None]] = {"json": to_json, "openvex": to_openvex, "sarif": to_sarif}

import json
import random

import pytest
from packaging.version import Version
from support.standin import StandIn

from edge_agent.triage.documents import to_json
from edge_agent.triage.evidence import gather

VERSIONS = [f"{major}.{minor}" for major in (1, 2, 3) for minor in (0, 2, 10)]


def record(name, *spans, aliases=()):
    """A span is (introduced, the kind of its end, the end)."""
    ranges = [
        {"type": "ECOSYSTEM", "events": [{"introduced": start}, *([{kind: end}] if end else [])]}
        for start, kind, end in spans
    ]
    affected = [{"package": {"ecosystem": "PyPI", "name": "x"}, "ranges": ranges}]
    return {"id": name, "modified": "", "aliases": list(aliases), "affected": affected, "spans": spans}


def holds(one, version):
    place = VERSIONS.index(version)
    return any(
        VERSIONS.index(start) <= place and (not end or place < VERSIONS.index(end) + (kind == "last_affected"))
        for start, kind, end in one["spans"]
    )


def random_records(seed):
    chance = random.Random(seed)

    def span():
        start, end = sorted(chance.sample(range(len(VERSIONS)), 2))
        return (
            VERSIONS[start],
            chance.choice(["fixed"] * 4 + ["last_affected"]),
            chance.choice([VERSIONS[end]] * 5 + [None]),
        )

    return [
        record(
            f"R-{number}",
            *(span() for _ in range(chance.randint(1, 2))),
            aliases=chance.sample(["CVE-1", "CVE-2"], number % 2),
        )
        for number in range(6)
    ]


@pytest.fixture
def report(project, tmp_path):
    def of(version, records, source=None):
        (tmp_path / "osv").mkdir(exist_ok=True)
        for one in records:
            (tmp_path / "osv" / f"{one['id']}.json").write_text(json.dumps(one))
        return to_json(gather(project({"requirements.txt": f"x=={version}"}), source or tmp_path / "osv"))

    return of


def ids(report):
    return {finding["id"] for finding in report["findings"]}


@pytest.mark.parametrize("seed", range(25))
def test_applying_the_plan_leaves_exactly_what_it_says(report, seed):
    records = random_records(seed)
    reports = {version: report(version, records) for version in VERSIONS}
    fixes = {end for one in records for _, kind, end in one["spans"] if kind == "fixed" and end}
    assert any(one["upgrades"] for one in reports.values())
    for version, before in reports.items():
        assert len(before["upgrades"]) == bool(before["findings"])
        for upgrade in before["upgrades"]:
            after = reports[upgrade["to"] or version]
            assert set(upgrade["left"]) == ids(after)
            assert set(upgrade["fixes"]) == ids(before) - ids(after)
            for other in (other for other in fixes if Version(other) > Version(version)):
                gain = (len(ids(before) - ids(reports[other])), -len(ids(reports[other])))
                assert gain[0] <= len(upgrade["fixes"])
                if upgrade["to"] and Version(other) < Version(upgrade["to"]):
                    assert gain < (len(upgrade["fixes"]), -len(upgrade["left"]))


def test_the_new_versions_own_advisories_count_offline_and_online(report):
    records = [
        record("OLD", ("1.0", "fixed", "1.2")),
        record("PASSING", ("1.2", "fixed", "2.0")),
        record("NEW", ("1.2", "fixed", None)),
    ]
    routes = {f"/v1/vulns/{one['id']}": one for one in records}
    routes["/v1/querybatch"] = lambda body: {
        "results": [{"vulns": [one for one in records if holds(one, query["version"])]} for query in body["queries"]]
    }
    with StandIn(routes=routes) as server:
        for source in (None, server.root):
            (upgrade,) = report("1.0", records, source)["upgrades"]
            assert (upgrade["to"], upgrade["fixes"], upgrade["left"]) == ("2.0", ("OLD",), ("NEW",))


@pytest.mark.parametrize(
    ("version", "to", "major"),
    [
        ("1.9", "1.10", False),
        ("1.9", "2.0", True),
        ("0.3", "0.4", True),
        ("0.3", "0.3.1", False),
        ("2019.1", "2023.7", False),
    ],
)
def test_a_major_step(report, version, to, major):
    assert report(version, [record("A", ("0", "fixed", to))])["upgrades"][0]["major"] == major


@pytest.mark.parametrize("text", ["requests==2\nurllib3==1\n  # via requests", "requests==2\nurllib3==1"])
def test_an_indirect_pin_names_what_brings_it_in(triage, text):
    (upgrade,) = to_json(triage({"requirements.txt": text, "a.py": "import requests"}, "urllib3"))["upgrades"]
    assert (upgrade["brought_by"], upgrade["to"], upgrade["left"]) == (("requests",), None, ("TEST-1",))


def test_a_plan_from_pip_audit_is_marked_as_unchecked(project):
    fixes = {"A": ["1.2.1", "2.0.1"], "B": ["1.2.3", "2.0.3"], "C": []}
    vulns = [{"id": name, "fix_versions": versions} for name, versions in fixes.items()]
    root = project({"audit.json": json.dumps([{"name": "x", "version": "1.2", "vulns": vulns}])})
    (upgrade,) = to_json(gather(root, root / "audit.json", pip_audit=True))["upgrades"]
    assert (upgrade["to"], upgrade["left"], upgrade["checked"]) == ("1.2.3", ("C",), False)

import json
import zipfile
from importlib import metadata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from edge_agent.errors import UsageError
from edge_agent.triage import files, known
from edge_agent.triage.advisories import Flaw, merge_aliases
from edge_agent.triage.evidence import gather
from edge_agent.triage.findings import Advisory, Place
from edge_agent.triage.shell import scan_script
from edge_agent.triage.usage import Usage

PINS = "# café\n--index-url https://example.org\n\nPyYAML[x] == 5.3 ; os_name == 'nt' \\\n  --hash=sha256:00\n"


@pytest.mark.parametrize(
    "content",
    [
        *({"requirements.txt": PINS.encode(name)} for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *({"requirements.txt": PINS.replace("\n", end)} for end in ("\r\n", "\r")),
        {"Requirements-Dev.TXT": PINS},
        {"requirements/prod.txt": PINS},
        {
            "requirements.txt": "-r dé pendances/a.pip",
            "dé pendances/a.pip": f"--requirement=../requirements.txt\n{PINS}",
        },
        {"requirements.txt": "pyyaml>=5\n-c pins.txt\n-e .", "pins.txt": PINS},
        {"pyproject.toml": "\ufeff[project]\r\ndependencies = ['pyyaml==5.3']"},
        {"pyproject.toml": "[dependency-groups]\na = ['pyyaml==5.3', {include-group = 'b'}]"},
        {"pyproject.toml": "[tool.poetry.dependencies]\npython = '^3.10'\nPyYAML = {version = '5.3'}"},
    ],
    ids=lambda content: str(content)[:60],
)
def test_ways_to_write_a_pin(triage, content):
    report = triage(content)
    assert [(finding.pin.name, finding.pin.version) for finding in report.findings] == [("pyyaml", "5.3")]
    assert report.unchecked == []


@pytest.mark.parametrize(
    "line",
    ["pyyaml", "pyyaml>=5", "pyyaml==5.*", "pyyaml=5", "pyyaml===new", "-r gone.txt", "x @ https://u:secret@h/x.zip",
     "https://u:secret@h/x.zip", "-e git+https://u:secret@h/x#egg=x", "x-1-py3-none-any.whl", "x" * 100_001],
    ids=lambda line: line[:30],
)  # fmt: skip
def test_what_cannot_be_checked_is_listed(triage, line):
    report = triage({"requirements.txt": f"\n{line}"})
    assert [item.place for item in report.unchecked] == [Place("requirements.txt", 2)]
    assert "secret" not in repr(report)


@pytest.mark.parametrize("text", ["[[package", "package = 1", "[[package]]\nversion = '1'"])
def test_a_broken_lock_is_listed_and_clears_nothing(triage, text):
    report = triage({"uv.lock": text, "requirements.txt": "pyyaml==1", "a.py": ""})
    assert [item.what for item in report.unchecked] == ["uv.lock"]
    assert report.status(report.findings[0]) == "inconclusive"


@pytest.mark.parametrize("name", ["setup.py", "conda-lock.yml", "pixi.lock"])
def test_a_format_that_is_not_read_is_listed(triage, name):
    assert [item.place.file for item in triage({name: "install_requires = ['x==1']"}).unchecked] == [name]


SCRIPT = "#!/usr/bin/env python\n# /// script\n# dependencies = [\n#   'PyYAML==5.3',\n# ]\n# ///\nimport yaml\n"


def pipfile_lock(section):
    return json.dumps({"_meta": {}, section: {"pyyaml": {"version": "==5.3"}}}, indent=4)


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"])
@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        *((name, PINS, 4) for name in ("requirements/prod/base.txt", "requirements-prod.pip", "reqs.txt")),
        *((name, PINS, 4) for name in ("requirements.lock", "deploy/frozen.txt", "PACKAGES")),
        ("Pipfile", '[[source]]\nname = "pypi"\n[packages]\nPyYAML = "==5.3"', 4),
        ("Pipfile", '[dev-packages]\npyyaml = {version = "==5.3", extras = ["x"]}', 2),
        ("Pipfile.lock", pipfile_lock("default"), 4),
        ("Pipfile.lock", pipfile_lock("develop"), 4),
        ("pdm.lock", '[[package]]\nname = "pyyaml"\nversion = "5.3"', 2),
        ("tool.py", SCRIPT, 4),
        ("bin/tool", SCRIPT, 4),
    ],
    ids=lambda value: str(value)[:30],
)
def test_pins_beside_a_requirements_file(triage, name, text, line, save):
    report = triage({"requirements.txt": "idna==3", name: save(text)})
    assert [finding.pin.place for finding in report.findings] == [Place(name, line)]
    assert report.unchecked == []


@pytest.mark.parametrize(
    "text", ["Install it with\npyyaml==5.3\nand then run it.", "assert pyyaml==5.3", "pyyaml\nidna"]
)
def test_other_text_is_no_requirements_file(triage, text):
    report = triage({"requirements.txt": "idna==3", "notes.txt": text})
    assert (report.findings, report.unchecked) == ([], [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", "RUN pip install idna==3.0 'pyyaml[x]==5.3'"),
        ("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": "pip install pyyaml==5.3"}]})),
        ("tox.ini", "[testenv]\ndeps = pyyaml==5.3"),
        ("tool.py", "# /// script\n# dependencies = [\n# ///\n"),
        ("Pipfile.lock", "[]"),
        ("gpu.yml", "name: x\ndependencies:\n  # ours\n  - pyyaml=5.3"),
    ],
)
def test_pins_that_are_not_read_fail_the_check(triage, name, text):
    report = triage({"requirements.txt": "idna==3", name: text})
    assert [item.place.file for item in report.unchecked] == [name]
    assert report.fails("any")


def test_another_folders_pin_does_not_cover_a_range(triage):
    report = triage({"a/requirements.txt": "pyyaml==6", "b/requirements.txt": "pyyaml"})
    assert [item.place.file for item in report.unchecked] == ["b/requirements.txt"]


def record(events, **more):
    ranges = [{"type": "ECOSYSTEM", "events": [dict([event.split()]) for event in events.split(", ")]}]
    return {"id": "A", "affected": [{"package": {"ecosystem": "PyPI", "name": "X"}, "ranges": ranges, **more}]}


@pytest.mark.parametrize(
    ("events", "inside", "outside"),
    [
        ("introduced 0, fixed 1.10", "0.dev0 1.9 1.10rc1 1.9+cpu", "1.10 1.10.0 1.10.post1 1!0.1"),
        ("introduced 1, last_affected 2", "1 2.0 2+cpu", "1rc1 2.0.1"),
        ("introduced 2, fixed 3, introduced 1, fixed 2", "1 2 2.5", "3"),
        ("introduced 1, fixed 1.5, introduced 2", "1.4 9", "1.5 1.9"),
        ("introduced 0, fixed 2019-09-12", "1 3000", ""),
    ],
)
def test_ranges(events, inside, outside):
    versions = f"{inside} {outside}".split()
    assert [v for v in versions if Flaw(record(events), "x").affects(Version(v))] == inside.split()


def test_listed_versions_and_the_fix_of_the_right_branch():
    branches = record("introduced 1, fixed 1.5, introduced 2, fixed 2.5", versions=["0.9.0"])
    assert Flaw(branches, "x").affects(Version("0.9"))
    assert Flaw(branches, "x").advisory_at(Version("2.1")).fixed == "2.5"


def test_aliases_merge_transitively():
    merged = merge_aliases(
        [Advisory("P-1", ("CVE-1",), fixed="1.9"), Advisory("G-1", severity="low"), Advisory("P-2"),
         Advisory("G-2", ("G-1", "CVE-1"), fixed="1.10")]
    )  # fmt: skip
    assert merged == [Advisory("CVE-1", ("G-1", "G-2", "P-1"), fixed="1.10", severity="low"), Advisory("P-2")]


def test_withdrawn_and_broken_records_in_a_zip(project, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.json", json.dumps(record("introduced 0")))
        archive.writestr(
            "b.json", json.dumps(record("introduced 0") | {"id": "B", "withdrawn": "2024-01-01T00:00:00Z"})
        )
        archive.writestr("c.json", "{")
    report = gather(project({"requirements.txt": "x==1"}), tmp_path / "all.zip")
    assert [finding.advisory.id for finding in report.findings] == ["A"]
    assert [item.what for item in report.unchecked] == ["advisory c.json"]


@pytest.mark.parametrize("source", ["", "notes.txt", "empty.json", "npm.json"])
def test_no_advisories_is_an_error_and_not_a_clean_result(project, source):
    root = project({"requirements.txt": "x==1", "empty.json": "[]", "notes.txt": "x"})
    project({"npm.json": json.dumps(record("introduced 0")).replace("PyPI", "npm")})
    with pytest.raises(UsageError, match="OSV"):
        gather(root, root / source)


@pytest.mark.parametrize("wrap", [lambda packages: packages, lambda packages: {"dependencies": packages, "fixes": []}])
def test_pip_audit_report(project, wrap):
    vulns = [{"id": "PYSEC-1", "fix_versions": ["5.4"], "aliases": ["CVE-1"]}]
    packages = [{"name": "PyYAML", "version": "5.3", "vulns": vulns}, {"name": "mine", "skip_reason": "not on PyPI"}]
    root = project({"audit.json": json.dumps(wrap(packages)).encode("utf-16"), "a.py": "", "requirements.txt": "x==1"})
    report = gather(root, root / "audit.json", pip_audit=True)
    (finding,) = report.findings
    assert (finding.advisory.id, finding.advisory.fixed, report.status(finding)) == ("CVE-1", "5.4", "not_affected")
    assert [item.what for item in report.unchecked] == ["mine", "x"]


def test_a_garbled_name_is_refused_rather_than_found_unused(project):
    root = project({"audit.json": json.dumps([{"name": "**pyyaml**", "version": "1", "vulns": [{"id": "A"}]}])})
    with pytest.raises(UsageError, match="pyyaml"):
        gather(root, root / "audit.json", pip_audit=True)


def test_too_many_files(triage, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 1)
    with pytest.raises(UsageError, match="more than 1 files"):
        triage({"requirements.txt": "", "a.py": ""})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["RUN ", "python", " -m ", "pip install ", "\\\n", "\n", *"\t\"';|$(.-x= "])).map("".join)
)
def test_a_named_package_is_found_whatever_precedes_it(text):
    usage = Usage()
    scan_script(usage, "run.sh", f"{text} yaml", shell=True)
    assert "yaml" in usage.words


def test_the_table_is_closed_and_agrees_with_what_is_installed():
    assert {name for names in known.REQUIRES.values() for name in names} <= known.REQUIRES.keys()
    compared = 0
    for distribution in metadata.distributions():
        name = canonicalize_name(distribution.name)
        if name in known.REQUIRES:
            compared += 1
            required = [Requirement(text) for text in distribution.requires or () if "extra" not in text]
            assert {canonicalize_name(one.name) for one in required} <= set(known.REQUIRES[name]), name
    assert compared > 10


def test_every_listed_version_of_the_real_advisories_matches(shared):
    with zipfile.ZipFile(shared / "osv-pypi.zip") as archive:
        records = [json.loads(archive.read(name)) for name in archive.namelist()]
    django = [one for one in records if one["affected"][0]["package"]["name"] == "django"]
    assert len(django) > 100
    for one in django:
        listed = one["affected"][0].pop("versions", [])  # so that the ranges alone must find them
        finals = [version for version in listed if version.replace(".", "").isdigit()]
        assert all(Flaw(one, "django").affects(Version(version)) for version in finals[::5]), one["id"]

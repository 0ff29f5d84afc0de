"""Several projects under one folder, and pins that only developers get."""

import json

import pytest

from edge_agent.triage.documents import to_json
from edge_agent.triage.findings import Place

A = {"a/requirements.txt": "pyyaml==5.3", "a/main.py": ""}
B = {"b/requirements.txt": "pyyaml==6.0.1", "b/app.py": "import yaml"}
SCRIPT = "# /// script\n# dependencies = ['pyyaml==5.3']\n# ///\n"


@pytest.mark.parametrize(
    ("files", "level"),
    [
        (A | B, "unused"),
        (A | B | {"b/broken.py": "def"}, "unused"),
        ({"requirements.txt": "pyyaml==5.3", "main.py": ""} | B, "unused"),
        ({"tool.py": SCRIPT} | {"requirements.txt": "pyyaml==6", "app.py": "import yaml"}, "unused"),
        ({"a/requirements.txt": "pyyaml==5.3"} | B, "possible"),
        ({"deploy/requirements.txt": "pyyaml==5.3", "tool.py": ""} | B, "possible"),
        (A | B | {"b/requirements.txt": "idna==3\npyyaml"}, "possible"),
        (A | {"requirements.txt": "pyyaml==6", "app.py": "import yaml"}, "possible"),
        (
            {"constraints.txt": "pyyaml==5.3", "x.py": "", "b/requirements.txt": "c==1", "b/x.py": "import c"},
            "possible",
        ),
        (A | B | {"a/main.py": "import app"}, "used"),
        (A | B | {"a/main.py": "from b import app"}, "used"),
        (A | B | {"a/requirements.txt": "pyyaml==5.3\n-e ../b"}, "used"),
        (A | {"common/util.py": "import yaml"}, "used"),
        (A | {"b/pyproject.toml": "[project]\ndependencies = ['pyyaml']", "b/app.py": "import yaml"}, "used"),
        ({"deploy/requirements.txt": "pyyaml==5.3", "requirements.txt": "x==1", "app.py": "import yaml"}, "used"),
        ({"a/requirements/prod/base.txt": "pyyaml==5.3", "a/main.py": "import yaml"} | B, "used"),
        ({"tool.py": SCRIPT + "import helper", "helper.py": "import yaml"}, "used"),
    ],
    ids=str,
)
def test_each_project_is_judged_by_the_code_that_runs_with_its_pins(triage, files, level):
    levels = {finding.pin.version: finding.reach.level for finding in triage(files).findings}
    assert levels.pop("5.3") == level
    assert set(levels.values()) <= {"used"}


def test_a_release_that_two_projects_pin(triage):
    report = triage(A | B | {"b/requirements.txt": "\npyyaml==5.3.0"})
    (finding,) = report.findings
    assert (report.status(finding), finding.pin.place) == ("inconclusive", Place("b/requirements.txt", 2))
    assert to_json(report)["upgrades"][0]["pins"] == [
        {"file": "a/requirements.txt", "line": 1, "reach": "unused"},
        {"file": "b/requirements.txt", "line": 2, "reach": "used"},
    ]


@pytest.mark.parametrize(
    "first",
    [
        {"a/requirements.txt": "fsspec==1\n  # via -r requirements.in"},
        {"a/poetry.lock": '[[package]]\nname = "fsspec"\nversion = "1"'},
    ],
)
def test_another_projects_file_clears_nothing(triage, first):
    second = {"b/requirements.txt": "fsspec[sftp]==1\nparamiko==1", "b/app.py": "import fsspec"}
    assert triage(first | second, "paramiko").findings[0].reach.level == "possible"


def uv_lock(group):
    packages = [
        f'name = "me"\nsource = {{virtual = "."}}\n{group}',
        'name = "tool"\nversion = "1"\ndependencies = [{name = "pyyaml"}]',
        'name = "pyyaml"\nversion = "1"',
    ]
    return {"uv.lock": "".join(f"[[package]]\n{package}\n" for package in packages)}


LOCKED = '[[package]]\nname = "pyyaml"\nversion = "1"\n'


@pytest.mark.parametrize(
    ("files", "development"),
    [
        ({"requirements-dev.txt": "pyyaml==1"}, True),
        ({"docs/requirements.txt": "pyyaml==1"}, True),
        ({"requirements-device.txt": "pyyaml==1"}, False),
        ({"requirements-dev.txt": "pyyaml==1", "requirements.txt": "pyyaml==1"}, False),
        ({"requirements-dev.txt": "-r base.txt", "base.txt": "pyyaml==1"}, False),
        ({"docs/requirements.txt": "pyyaml==1", "a/requirements.txt": "pyyaml==1"}, False),
        ({"pyproject.toml": "[dependency-groups]\nlint = ['pyyaml==1']"}, True),
        ({"Pipfile.lock": json.dumps({"develop": {"pyyaml": {"version": "==1"}}})}, True),
        ({"poetry.lock": LOCKED + 'groups = ["dev"]'}, True),
        ({"poetry.lock": LOCKED + 'groups = ["main", "dev"]'}, False),
        ({"poetry.lock": LOCKED, "pyproject.toml": "[tool.poetry.group.test.dependencies]\npyyaml = '*'"}, True),
        ({"poetry.lock": LOCKED}, False),
        (uv_lock('dev-dependencies = {dev = [{name = "tool"}]}'), True),
        (uv_lock('dependencies = [{name = "tool"}]\ndev-dependencies = {dev = [{name = "pyyaml"}]}'), False),
    ],
    ids=str,
)
def test_development_only(triage, files, development):
    assert [finding.development for finding in triage(files).findings] == [development]

"""Each way to reach a package, beside the nearest project in which it is cleared."""

import json

import pytest


def compiled(*pins):
    """`name` is asked for by the project, `name<parent` by another package."""
    split = (pin.partition("<") for pin in pins)
    return "".join(f"{name}==1.0\n    # via {parent or '-r requirements.in'}\n" for name, _, parent in split)


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]}, indent=1)


def installed(name, modules, *requires, version="1.0", entry_points=""):
    folder = f".venv/lib/python3.11/site-packages/{name}-{version}.dist-info"
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {text}" for text in requires)]
    return {
        ".venv/pyvenv.cfg": "",
        f".venv/lib/python3.11/site-packages/{modules}/__init__.py": "import yaml\nexec(x)",
        f"{folder}/METADATA": "\n".join(lines),
        f"{folder}/RECORD": f"{modules}/__init__.py,,",
        f"{folder}/entry_points.txt": entry_points,
    }


BASE = {"requirements.txt": compiled("pyyaml", "requests"), "app.py": "import requests\n"}


@pytest.fixture
def reach(triage):
    def of(files, package="pyyaml"):
        (finding,) = triage(BASE | files, package).findings
        return finding.reach

    return of


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import yaml"},
        {"a.py": "import os, yaml.loader as l"},
        {"a.py": "def f():\n    from yaml import *"},
        {"a.py": "try:\n    import yaml\nexcept ImportError:\n    pass"},
        {"a.py": "import importlib as i\ni.import_module('yaml')"},
        {"a.py": "import importlib\nimportlib.import_module(name='.loader', package='yaml')"},
        {"a.py": "__import__('yaml')"},
        {"a.py": "exec('import yaml')"},
        {"a.py": b"\xef\xbb\xbfimport yaml\r\n"},
        {"a.py": b"# coding: latin-1\n# caf\xe9\nimport yaml"},
        {"a.py": "import yaml", "yaml.py": ""},
        {"A B/É.PY": "import yaml"},
        {"build/a.py": "import yaml", ".gitignore": "build/"},
        {".hidden/a.py": "import yaml"},
        {"venv/a.py": "import yaml"},
        {"env/a.py": "import yaml", "env/pyvenv.cfg": ""},
        {"bin/tool": "#!/usr/bin/env python3\nimport yaml"},
        {"tool": "import yaml"},
        {"site.wsgi": "import yaml"},
        {"a.ipynb": notebook("%matplotlib inline\n!ls\nx = !ls\nx?\nimport yaml")},
        {"a.ipynb": notebook("%time import yaml")},
        {"a.ipynb": notebook("%%time\nimport yaml")},
        {"a.ipynb": notebook("%%bash\npython -c 'import yaml'")},
        {"Makefile": 'x:\n\t$(PYTHON) -c "import sys, yaml"'},
        {"run.sh": "python3 - <<EOF\nimport yaml\nEOF"},
        {"a.py": "import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'yaml'])"},
        {"pyproject.toml": "[project.scripts]\nx = 'yaml:main'"},
        {"requirements.txt": compiled("pyyaml<requests", "requests")},
        {"requirements.txt": "pyyaml==1  # via b, c\nb==1\nc==1  # via requests\nrequests==1"},
        {"requirements.txt": "pyyaml==1\n  # via\n  #   -r a.in\n  #   requests\nrequests==1"},
        installed("requests", "requests", "PyYAML>=3"),
    ],
    ids=str,
)
def test_used(reach, files):
    found = reach(files)
    assert found.level == "used"
    assert found.sites


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "print 'old'"},
        {"a.py": b"\0"},
        {"a.py": "x = " + "(" * 5000},
        {"a.py": "import yaml".encode("utf-16")},
        {"a.py": "#" * 5_000_001},
        {"a.py": "import importlib\nimportlib.import_module(name)"},
        {"a.py": "from importlib import import_module as load\nload(name)"},
        {"a.py": "import importlib\nlist(map(importlib.import_module, names))"},
        {"a.py": "import importlib\ngetattr(importlib, 'import_module')(name)"},
        {"a.py": "__import__('ya' + 'ml')"},
        {"a.py": "exec(open(path).read())"},
        {"a.py": "import builtins as b\nb.eval(text)"},
        {"a.py": "spec.loader.exec_module(module)"},
        {"a.py": "from importlib.metadata import entry_points\nentry_points(group='x')"},
        {"a.py": "from pickle import load\nload(file)"},
        {"a.py": "import pydoc\npydoc.locate(name)"},
        {"a.py": "import subprocess, sys\nsubprocess.run([sys.executable, '-m', name])"},
        {"a.py": "SERIALIZER = 'yaml'"},
        {"a.py": "import undeclared"},
        {"a.pyc": b"\0"},
        {"a.pyx": "cimport x"},
        {"a.ipynb": "{"},
        {"a.ipynb": notebook("!pip install obscure && obscure")},
        {"logging.ini": "class = yaml.Handler"},
        {"setup.cfg": "[options.entry_points]\nx =\n  y = yaml:main"},
        {"Dockerfile": "RUN pip install \\\n  other\nCMD other"},
        {"requirements.txt": compiled("pyyaml", "requests") + "-r missing.txt"},
        {"requirements.txt": compiled("pyyaml", "requests") + "git+https://example.org/x.git"},
        {"requirements.txt": compiled("pyyaml", "requests") + "-e ../sibling"},
        {"requirements.txt": compiled("pyyaml<gone", "requests")},
        {"requirements.txt": "pyyaml==1\nrequests[all]==1"},
        {"requirements.txt": compiled("pyyaml", "fastapi"), "app.py": "import fastapi"},
        {"requirements.txt": compiled("pyyaml", "obscure"), "app.py": "import obscure"},
        {"requirements.txt": compiled("pyyaml<mkdocs", "mkdocs", "requests")},
        {"requirements.txt": compiled("pyyaml<obscure", "obscure"), "app.py": "import unrelated_name"},
        installed("requests", "requests", "pyyaml; extra == 'config'"),
        installed("pyyaml", "yaml", entry_points="[pytest11]\nx = yaml"),
    ],
    ids=lambda files: str(files)[:90],
)
def test_possible(reach, files):
    assert reach(files).level == "possible"


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"a.py": '"""import yaml"""\n# import yaml\nprint("no yaml here")\nopen("config.yaml")'},
        {"a.py": "import yamlish, re\nre.compile('x')\nmodel.eval()", "yamlish.py": ""},
        {"setup.py": "entry_points = {}\nsetup(entry_points=entry_points)"},
        {"p/a.py": "from . import yaml\nfrom .yaml import load"},
        {"a.py": "import importlib\nimportlib.import_module('json')"},
        {"a.py": "try:\n    import speedup\nexcept ImportError:\n    pass"},
        {"a.ipynb": notebook("%matplotlib inline\nimport json")},
        {"a.ipynb": notebook("pip install obscure", "cd data", "import json")},
        {"a.ipynb": notebook("%pip install -q pyyaml\n!python -m pip install obscure")},
        {"Pipfile.lock": '{"default": {"pyyaml": {"version": "==1.0"}}}'},
        {"pdm.lock": '[[package]]\nname = "pyyaml"\nversion = "1.0"'},
        {"pixi.lock": "- pypi: pyyaml", "conda-lock.yml": "- name: pyyaml", "other.lock": "pyyaml"},
        {"README.md": "Uses PyYAML.\n```yaml\na: 1\n```\n```sh\npip install pyyaml\n```"},
        {"Dockerfile": 'COPY *.yaml .\nRUN pip install -U pip -r requirements.txt\nCMD ["python", "app.py"]'},
        {"pyproject.toml": "[project]\nname = 'x'\ndescription = 'yaml'\ndependencies = ['PyYAML']"},
        {"old-report.json": '{"tool": "edge-agent triage", "package": "pyyaml"}'},
        {"requirements.txt": "pyyaml==1\nrequests==1\njinja2==1"},
        {"requirements.txt": compiled("pyyaml<obscure", "obscure", "requests")},
        installed("requests", "requests", "pyyaml; extra == 'test'"),
        {"requirements.txt": "pyyaml==1\nobscure==1", "app.py": "import other"} | installed("obscure", "other"),
    ],
    ids=lambda files: str(files)[:90],
)
def test_unused(reach, files):
    assert reach(files).level == "unused"


@pytest.mark.parametrize(
    ("package", "files", "level"),
    [
        ("pillow", {"a.py": "from PIL import Image"}, "used"),
        ("pyjwt", {"a.py": "import jwt"}, "used"),
        ("protobuf", {"a.py": "from google import protobuf"}, "used"),
        ("google-cloud-storage", {"a.py": "from google.cloud import storage"}, "used"),
        ("ruamel-yaml", {"a.py": "import ruamel.yaml"}, "used"),
        ("obscure", {}, "unused"),
        ("obscure", {"a.py": "import other_name"}, "possible"),
        ("obscure", {"Procfile": "web: other-name --port 1"}, "possible"),
        ("obscure", {"a.py": "import os\nos.system(command)"}, "possible"),
        ("obscure", {"settings.py": "INSTALLED_APPS = ['other_name']"}, "possible"),
        ("obscure", {"a.ipynb": notebook("%load_ext obscure")}, "used"),
        ("obscure", {"log.yml": "class: other_name.handlers.Handler"}, "possible"),
        ("obscure", {"a.py": "import other_name", "tests/other_name/test_a.py": ""}, "possible"),
        ("obscure", {"tests/a.py": "import own", "src/own/__init__.py": ""}, "unused"),
        ("obscure", {"ci.yml": "- run: |\n    cd x\n    other-name"}, "possible"),
        ("obscure", {"ci.yml": "- run: |\n    cd x\n  name: other"}, "unused"),
        ("obscure", {"compose.yml": "command:\n- other-name"}, "possible"),
        ("requests-plugin", {}, "possible"),
        ("gunicorn", {}, "possible"),
        ("gunicorn", {"Procfile": "web: gunicorn app:app"}, "used"),
        ("gunicorn", {"Dockerfile": 'CMD ["/opt/bin/gunicorn", "app:app"]'}, "used"),
        ("waitress", {"app.service": "ExecStart=/usr/bin/waitress-serve app:app"}, "possible"),
        ("pygments", {".github/workflows/ci.yml": "  - run: make && pygmentize x"}, "used"),
        ("django-cors-headers", {"settings.py": "INSTALLED_APPS = ['corsheaders']"}, "used"),
        ("psycopg2", {".env": "DATABASE_URL=postgres://db/x"}, "possible"),
        ("lxml", {"a.py": "Soup(text, 'lxml-xml')"}, "possible"),
    ],
)
def test_names(reach, package, files, level):
    assert reach({"requirements.txt": compiled(package, "requests")} | files, package).level == level


def lock(*packages, table="package"):
    return "".join(f'[[{table}]]\nname = "{name}"\nversion = "1.0"\n{more}\n' for name, more in packages)


@pytest.mark.parametrize(
    ("files", "level"),
    [
        ({"requirements.txt": "host==1\nrsa==1"}, "possible"),
        ({"requirements.txt": "host\nrsa==1"}, "possible"),
        ({"requirements.txt": compiled("host", "rsa")}, "possible"),
        ({"requirements.txt": compiled("host") + "rsa==1"}, "possible"),
        ({"requirements.txt": compiled("rsa") + "host==1"}, "possible"),
        ({"requirements.txt": compiled("host", "rsa") + "idna==1"}, "possible"),
        ({"requirements.txt": "host==1 # via our build team\nrsa==1 # via our build team"}, "possible"),
        ({"requirements.txt": compiled("host"), "b/requirements.txt": "host==2\nrsa==1"}, "possible"),
        ({"requirements.txt": "host==1\nrsa==1"} | installed("host", "host"), "unused"),
        ({"requirements.txt": "host==1\nrsa==1"} | installed("host", "host", version="0.9"), "possible"),
        ({"uv.lock": lock(("host", ""), ("rsa", ""))}, "possible"),
        ({"uv.lock": lock(("host", ""), ("rsa", ""))} | installed("host", "host"), "unused"),
        ({"pdm.lock": lock(("host", "dependencies = [\"RSA>=1; os_name == 'nt'\"]"), ("rsa", ""))}, "used"),
        ({"uv.lock": lock(("host", 'dependencies = [{name = "rsa"}]'), ("rsa", ""))}, "used"),
        ({"uv.lock": lock(("host", 'optional-dependencies = {x = [{name = "rsa"}]}'), ("rsa", ""))}, "used"),
        (
            {
                "uv.lock": lock(
                    ("me", 'source = {virtual = "."}\ndependencies = [{name = "rsa"}]'), ("host", ""), ("rsa", "")
                )
            }
            | installed("host", "host"),
            "unused",
        ),
        ({"poetry.lock": lock(("host", ""), ("rsa", ""))}, "unused"),
        ({"poetry.lock": lock(("host", 'dependencies = {RSA = "*"}'), ("rsa", ""))}, "used"),
        ({"poetry.lock": lock(("host", 'extras = {x = ["rsa (>=1)"]}'), ("rsa", ""))}, "possible"),
        ({"pylock.toml": lock(("host", ""), ("rsa", ""), table="packages")}, "possible"),
        ({"pylock.dev.toml": lock(("host", "dependencies = []"), ("rsa", ""), table="packages")}, "possible"),
    ],
)
def test_graph(triage, files, level):
    (finding,) = triage({"app.py": "import host"} | files, "rsa").findings
    assert finding.reach.level == level


@pytest.mark.parametrize(
    ("host", "module", "package"),
    [
        ("django-storages", "storages.backends.sftpstorage", "paramiko"),
        ("python-jose", "jose.jwt", "pycrypto"),
        ("obscure", "obscure", "never-heard-of"),
        ("requests[extra]", "requests", "never-heard-of"),
    ],
)
def test_unknown_optional_imports_keep_a_pin_open(reach, host, module, package):
    found = reach({"requirements.txt": compiled(host, package), "app.py": f"import {module}"}, package)
    assert found.level == "possible"


def test_dependency_of_a_package_that_is_not_listed(reach):
    found = reach({"requirements.txt": "flask==1\nmarkupsafe==1", "app.py": "import flask"}, "markupsafe")
    assert (found.level, found.through) == ("used", "flask")


def test_no_source_clears_nothing(triage):
    assert triage({"requirements.txt": compiled("pyyaml")}).findings[0].reach.level == "possible"


def test_links(project, reach, tmp_path):
    root = project({"node_modules/x/a.py": "import yaml"})
    (root / "loop").symlink_to(root)
    assert reach({}).level == "unused"
    (root / "outside").symlink_to(tmp_path)
    assert reach({}).level == "possible"
    (root / "inside").symlink_to(root / "node_modules/x")
    assert reach({}).level == "used"


def test_calls_through_aliases_and_objects(reach):
    source = "import requests as r\nfrom requests import get as g\ng(u)\ns = r.Session()\ns.post(u)\nother.get(u)"
    calls = [
        (site.place.line, site.what) for site in reach({"app.py": source}, "requests").sites if site.kind == "call"
    ]
    assert calls == [(3, "requests.get"), (4, "requests.Session"), (5, "requests.Session.post")]


def test_a_notebook_is_cited_by_its_file_line(reach):
    text = notebook("import yaml", "x = 1\nyaml.load(x)")
    call = reach({"a.ipynb": text}).sites[0]
    assert "yaml.load(x)" in text.split("\n")[call.place.line - 1]

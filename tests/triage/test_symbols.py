"""What an advisory names, where the project uses it, and the rank that follows."""

import json

import pytest

from edge_agent.triage.evidence import gather
from edge_agent.triage.findings import Advisory
from edge_agent.triage.priority import points, ranked, reasons
from edge_agent.triage.wording import MAX_SUMMARY_CHARS, summary_of, symbols_in


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Calling pkg.utils.parse() or `render` may hang.", "pkg.utils.parse render"),
        ("The tidy filter, the {% dump %} tag and TokenReader leak.", "tidy dump TokenReader"),
        ("With strict=False, or the depth option, or ALLOW_ALL.", "strict depth ALLOW_ALL"),
        ("An overflow in codecs/TgaDecode.c, by a crafted ICO file.", "TGA ICO"),
        ("The read and read_all functions, and pkg's clean module.", "read read_all clean"),
        (
            "The first argument sets a `Cookie` header if `session.permanent` is set on the `session`.",
            "session.permanent",
        ),
        ("A flaw in pkg/html/clean.py.", "clean"),
        ("pkg.load runs code. pkg.safe_load is not affected, so use `read` instead.", "pkg.load"),
        ("PyPkg (aka pkg) 1.2.x allows ReDoS, e.g. by the HTTP method. See https://a.org/b_c and `e75e358`.", ""),
    ],
)
def test_what_an_advisory_names(text, names):
    assert [symbol.name for symbol in symbols_in(Advisory("A", details=text), "pkg")] == names.split()


@pytest.mark.parametrize(
    ("details", "summary"),
    [
        (
            "### Impact\nPkg is a web server. A long `Range` header\nallows a crash. Upgrade.",
            "A long Range header allows a crash.",
        ),
        (
            "Pkg is a server. It keeps every header. This could fill the memory.",
            "It keeps every header. This could fill the memory.",
        ),
        ("Pkg " + "1.2.x before 1.2.3, " * 20 + "allows a crash.", "Pkg ... allows a crash."),
        ("", ""),
    ],
)
def test_a_summary_from_the_details(details, summary):
    assert summary_of(Advisory("A", details=details)) == summary
    assert summary_of(Advisory("A", summary="Its own", details=details)) == "Its own"
    assert len(summary_of(Advisory("A", details="word " * 999 + details))) <= MAX_SUMMARY_CHARS


@pytest.fixture
def finding(triage):
    def of(details, files):
        files = {"app.py": files} if isinstance(files, str) else files
        return triage(
            {"requirements.txt": "pkg==1", "main.py": "import pkg\npkg.other()"} | files, "pkg", details
        ).findings[0]

    return of


@pytest.mark.parametrize(
    ("details", "files", "place"),
    [
        ("pkg.load()", "import pkg as p\np.load(x)", "app.py:2"),
        ("pkg.load()", "from pkg import load as read\nread(x)", "app.py:2"),
        ("pkg.load()", "from pkg import *\nload(x)", "app.py:2"),
        ("pkg.load()", "import pkg\nmap(pkg.load, x)", "app.py:2"),
        ("pkg.load()", {"compat.py": "import pkg as p", "app.py": "from compat import p\np.load(x)"}, "app.py:2"),
        (
            "pkg.load()",
            {
                "a/__init__.py": "from .b import *",
                "a/b.py": "from pkg import load as read",
                "a/c.py": "from . import read\nread(x)",
            },
            "a/c.py:2",
        ),
        ("The TokenReader class", "import pkg\nclass Mine(pkg.TokenReader): ...", "app.py:2"),
        ("Reader.read()", "import pkg\nclass Mine(pkg.Reader):\n  def f(self):\n    self.read()", "app.py:4"),
        (
            "Reader.read()",
            {"a.py": "import pkg\nclass Mine(pkg.Reader): ...", "b.py": "import a\na.Mine().read()"},
            "b.py:2",
        ),
        ("Store.save()", "import pkg\npkg.default_store.save(x)\ndef save(): ...", "app.py:2"),
        ("Rows.order_by", "def f(rows):\n  rows.order_by(x)", "app.py:2"),
        ("the tidy filter", {"t/a.html": "<p>\n{{ a\n | tidy }}"}, "t/a.html:3"),
        ("the tidy filter", "T = '{% filter tidy %}'", "app.py:1"),
        ("the {% dump %} tag", {"a.txt": "{% dump %}"}, "a.txt:1"),
        ("LocaleMiddleware", "MIDDLEWARE = ['pkg.middleware.LocaleMiddleware']", "app.py:1"),
        ("LocaleMiddleware", {"site.yml": "a: 1\nuse: pkg.LocaleMiddleware"}, "site.yml:2"),
        ("the ALLOW_ALL setting", "ALLOW_ALL = True", "app.py:1"),
        ("the follow_links option", "def f(app):\n  app.static(follow_links=True)", "app.py:2"),
        ("the depth option", "import pkg\npkg.walk(depth=1)", "app.py:2"),
        ("a TIFF image", "KINDS = ['image/tiff']", "app.py:1"),
    ],
    ids=str,
)
def test_seen(finding, details, files, place):
    found = finding(details, files)
    assert (found.symbol_use, str(found.evidence[0].place)) == ("seen", place)
    assert "pkg.other" not in [site.what for site in found.evidence]


@pytest.mark.parametrize(
    ("details", "files"),
    [
        ("pkg.load()", "import json, pkg\njson.load(x)\npkg.safe_load(x)\nthing.load()\nload = 1  # pkg.load"),
        ("pkg.load()", {"compat.py": "import json as p", "app.py": "from compat import p\np.load(x)"}),
        ("Rows.values()", "def f(table):\n  table.values()"),
        ("clean_text()", "class A:\n  def clean_text(self):\n    self.clean_text()"),
        ("the tidy filter", {"a.html": "{{ a }} | tidy", "run.sh": "cat ${x} | tidy"}),
        ("the follow_symlinks option", "import os\nos.stat(x, follow_symlinks=False)"),
        ("the depth option", "walk(depth=1)"),
        ("words() with html=True", "import pkg.html\npkg.html.escape(x)"),
        ("request.get_data()", "def f(response):\n  response.get_data()"),
        ("the {% dump %} tag", {"a.py": "import pkg\npkg.log.dump(x)", "b.py": "USE = ['pkg.context.dump']"}),
        ("Store.save()", "import pkg\nclass A(pkg.Model):\n  def save(self):\n    pkg.Model.save(self)"),
        ("Image.load()", "def f(plugin):\n  plugin.load()"),
        ("TrustCorp", {"hosts.xml": "<name>TrustCorp</name>"}),
    ],
    ids=str,
)
def test_not_seen_stays_open(finding, details, files):
    found = finding(details, files)
    assert (found.symbol_use, found.reach.level) == ("not_seen", "used")
    assert {site.kind for site in found.evidence} == {"import"}


@pytest.mark.parametrize("more", ["", "import werkzeug"])
def test_a_name_that_the_package_above_passes_on(triage, more):
    files = {"requirements.txt": "flask==1\nwerkzeug==1", "a.py": f"from flask import request\nrequest.form\n{more}"}
    (found,) = triage(files, "werkzeug", "Reading `request.form` may hang.").findings
    assert [site.what for site in found.sightings] == ["flask.request.form"]


def test_the_order(project, tmp_path):
    rows = [
        ("seen", "jinja2", "escape_all()"),
        ("unknown", "jinja2", "A crash."),
        ("not seen", "jinja2", "other_call()"),
        ("development", "rsa", "verify_all()"),
        ("cleared", "pyyaml", "A crash."),
    ]
    (tmp_path / "osv").mkdir()
    for name, package, details in rows:
        affected = [{"package": {"ecosystem": "PyPI", "name": package}, "versions": ["1"]}]
        (tmp_path / f"osv/{name}.json").write_text(json.dumps({"id": name, "details": details, "affected": affected}))
    code = "import jinja2, rsa\njinja2.escape_all()\nrsa.verify_all()"
    root = project({"requirements.txt": "jinja2==1\npyyaml==1", "requirements-dev.txt": "rsa==1", "a.py": code})
    assert [finding.advisory.id for finding in ranked(gather(root, tmp_path / "osv"))] == [row[0] for row in rows]


WIDE = "An unauthenticated attacker can hang the server with a crafted multipart request, in the default configuration."
NARROW = (
    "On Windows, a local user can read a temporary file if the optional Oracle backend is enabled and debug is set."
)


def test_a_flaw_in_a_default_path_ranks_above_one_that_needs_much(finding):
    wide, narrow = finding(WIDE, ""), finding(NARROW, "")
    assert wide.symbol_use == narrow.symbol_use == "unknown" and points(wide) > points(narrow) + 2
    assert "by its wording, many of the package's users reach it" in reasons(wide)
    assert "by its wording, few of the package's users reach it" in reasons(narrow)


def test_a_narrow_flaw_whose_call_is_seen_ranks_above_a_wide_one_whose_call_is_not(finding):
    code = "import pkg\npkg.dump_all()"
    assert points(finding(f"{NARROW} See dump_all().", code)) > points(finding(f"{WIDE} See read_all().", code))

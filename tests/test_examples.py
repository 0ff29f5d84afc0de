"""The examples in examples/ and in the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.standin import StandIn

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE), 1)
]


def python(*arguments, cwd=ROOT, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("code", BLOCKS)
def test_python_in_the_docs_runs(code, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with StandIn("Final Answer: 42") as server:
        (tmp_path / "example.py").write_text(code.replace("http://localhost:8080/v1", server.url))
        python("example.py", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_stub_brain():
    assert re.search(r"Final Answer: fetcher.py:\d+: def fetch_page", python("examples/stub_brain.py"))


def test_openai_client():
    with StandIn('Action: grep\nAction Input: {"pattern": "TIMEOUT"}', "Final Answer: ten") as server:
        assert "Final Answer: ten" in python(
            "examples/openai_client.py", "m", OPENAI_BASE_URL=server.url, OPENAI_API_KEY="x"
        )
    assert "TIMEOUT_SECONDS" in server.completions[1]["messages"][-1]["content"]

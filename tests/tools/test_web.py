"""`web_search` against a loopback stand-in that answers as SerpAPI documents."""

from urllib.parse import parse_qs, urlsplit

import pytest
from support.standin import DIE, Raw, StandIn
from support.workspaces import put

import edge_agent
from edge_agent.tools import web

KEY = "serp-0123456789"
SUCCESS = {"search_metadata": {"status": "Success"}}
RESULTS = [{"title": f"T{n}", "link": f"L{n}", "snippet": f"S{n}"} for n in range(9)]


class SerpApi(StandIn):
    def answer(self, seen):
        self.requests.append(seen)
        return self.replies[0]


@pytest.fixture
def search(call, tmp_path, monkeypatch):
    put(tmp_path, {"home/.env.local": f'\ufeffexport SERPAPI_API_KEY="{KEY}"\r\n'})
    monkeypatch.setenv("no_proxy", "*")

    def search(reply):
        with SerpApi(reply) as server:
            monkeypatch.setattr(web, "SERPAPI_URL", f"{server.root}/search.json")
            return call("web_search", query="é & b", num="2"), server.requests

    return search


def test_without_a_key_it_is_not_offered(call):
    assert not edge_agent.web_search_available() and "web_search" not in edge_agent.TOOL_NAMES
    assert call("web_search", query="q") == "ERROR: web_search is disabled (no SERPAPI_API_KEY in env)."


def test_a_search(search):
    extras = {"answer_box": {"result": "42"}, "knowledge_graph": {"title": "G", "description": "D"}}
    result, (request,) = search(Raw([{**SUCCESS, **extras, "organic_results": RESULTS}]))
    assert result == "Answer: 42\nG: D\n1. T0 (L0)\nS0\n2. T1 (L1)\nS1"
    assert parse_qs(urlsplit(request.path).query) == {"engine": ["google"], "q": ["é & b"], "api_key": [KEY]}
    assert edge_agent.TOOL_NAMES[5:] == ("web_search",)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Raw([{**SUCCESS, "error": "Google hasn't returned any results for this query."}]), "No results for"),
        (Raw([{"answer_box": [{"answer": "42"}], "knowledge_graph": "", "organic_results": [None]}]), "Answer: 42"),
        (Raw([{"error": f"Invalid API key {KEY}."}], 401), "ERROR: SerpAPI refused the search (HTTP 401): Invalid"),
        (
            Raw([{"error": "Your account has run out of searches."}], 429),
            "ERROR: SerpAPI refused the search (HTTP 429)",
        ),
        (Raw([{"search_metadata": {"status": "Error"}, "error": "Try later."}]), "ERROR: SerpAPI refused"),
        (Raw(["<html>"], 503), "ERROR: web_search got no usable reply from SerpAPI: HTTP 503"),
        (Raw(['{"a', DIE]), "ERROR: web_search got no usable reply"),
    ],
)
def test_other_replies(search, reply, expected):
    result, _ = search(reply)
    assert result.startswith(expected) and KEY not in result

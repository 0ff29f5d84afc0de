"""Declaring tools and dispatching to them. Annotations are postponed here on purpose."""

from __future__ import annotations

import asyncio
import enum
import functools
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Literal

import pytest
from pydantic import BaseModel
from support.workspaces import KEY, put

import edge_agent
from edge_agent import ReActAgent, Tools, UsageError, tool
from edge_agent.tools.spec import declared_tools, spec_of

if TYPE_CHECKING:
    from decimal import Decimal

FIVE = ["read_file", "grep", "search_files", "write_file", "edit_file"]


@pytest.fixture(autouse=True)
def forget_declared_tools():
    before = dict(declared_tools)
    yield
    declared_tools.clear()
    declared_tools.update(before)


def names(tools):
    return [spec.name for spec in tools.specs]


def run(function, **args):
    return Tools(extra=[function]).dispatch(spec_of(function).name, args)


def test_the_default_kit():
    assert edge_agent.tool_names() == FIVE and tuple(FIVE) == edge_agent.TOOL_NAMES
    assert [schema["function"]["name"] for schema in edge_agent.OPENAI_SCHEMAS] == FIVE
    assert edge_agent.tool_docs().startswith("read_file(path, start?: int, end?: int): ")
    edge_agent.openai_schemas()[0]["function"]["parameters"].clear()
    assert edge_agent.openai_schemas()[0]["function"]["parameters"]["required"] == ["path"]


def test_arguments_are_coerced_and_mistakes_named(root, call):
    put(root, {"f": "a\n40\n"})
    assert call("read_file", path="f", start="2", end=None) == call("read_file", path="f", start=2.0) == "2: 40"
    assert call("grep", pattern=40, is_regex="False") == "f:2: 40"
    assert "Did you mean 'read_file'?" in call("readfile", path="f")
    assert "Did you mean 'path'?" in call("read_file", file_path="f")
    assert "needs the argument 'path'" in call("read_file")
    assert "start: Input should be a valid integer" in call("read_file", path="f", start="two")


@pytest.mark.parametrize("name", ["read_file", "write_file", "_resolve", "dispatch", "", None, ["x"]])
@pytest.mark.parametrize("args", [None, "f", [], {1: 2}, {"path": None}, {"path": "\ud800"}, {"path": "x" * 9000}])
def test_dispatch_never_raises(root, name, args):
    result = Tools(root).dispatch(name, args)
    assert result.startswith("ERROR") and len(result.encode()) <= 6000


class Colour(enum.Enum):
    RED = "red"


class Page(BaseModel):
    title: str
    size: int = 1


def test_a_schema_comes_from_the_hints_and_the_docstring():
    class Local(BaseModel):
        n: int

    @tool
    def show(page: Page, colour: Colour, mode: Literal["a", "b"], ids: list[int], more: Local | None = None) -> Decimal:
        """Show a page.

        Args:
            ids: Which ones.
        """
        return repr((page, colour, mode, ids, more))

    assert spec_of(show).prompt_line() == (
        'show(page: {"title": str, "size": int}, colour: "red", mode: "a"|"b", ids: [int], more?: {"n": int}): '
        "Show a page. ids: Which ones."
    )
    args = {"page": '{"title": 7}', "colour": "red", "mode": "a", "ids": '[1, "2"]', "more": '{"n": "3"}'}
    assert run(show, **args) == show(Page(title="7"), Colour.RED, "a", [1, 2], Local(n=3))
    assert "mode: Input should be 'a' or 'b'" in run(show, **args | {"mode": "c"})


def test_unusual_signatures():
    def loose(json, schema: dict = {"title": "kept"}, *rest, **others):  # noqa: B006
        return [json, others]

    class Service:
        @classmethod
        def double(cls, n: int):
            return 2 * n

    assert json.loads(run(loose, json=1, other="2")) == [1, {"other": "2"}]
    assert spec_of(loose).parameters["properties"]["schema"]["default"] == {"title": "kept"}
    assert run(Service.double, n="2") == "4"
    assert run(functools.cache(Service.double), n="2") == "4"


def test_what_cannot_be_a_tool_says_why():
    def opaque(thread: threading.Thread): ...

    def positional(a, /): ...

    for function in (opaque, positional, functools.partial(opaque), lambda: 1):
        with pytest.raises(UsageError):
            Tools(extra=[function]).specs[-1].prompt_line()
    with pytest.raises(UsageError, match="JSON Schema"):
        tool("name")(opaque)


SCHEMA = {
    "type": "object",
    "properties": {"n": {"$ref": "#/$defs/n"}},
    "$defs": {"n": {"type": "integer", "maximum": 9}},
}
NAMED = {"name": "double", "parameters": SCHEMA}


@pytest.mark.parametrize("schema", [SCHEMA, NAMED, {"type": "function", "function": NAMED}])
def test_a_given_schema_is_taken_as_it_is(schema):
    @tool(schema)
    def double(n):
        return 2 * n

    assert spec_of(double).parameters == SCHEMA and double(1) == 2
    assert run(double, n="4") == run(double, n=4.0) == "8"
    assert "maximum of 9" in run(double, n=10)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"type": "text"}, "not a valid JSON Schema"),
        ({"$ref": "other.json"}, "points at nothing"),
        ({"$ref": "#"}, "back to itself"),
        (functools.reduce(lambda inner, _: {"items": inner}, range(5000), {}), "64 levels"),
    ],
)
def test_a_bad_schema_is_refused_at_once(schema, message):
    @tool(schema)
    def anything(): ...

    with pytest.raises(UsageError, match=message):
        Tools(extra=[anything])


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (lambda: None, "Done."),
        (lambda: "", "(no output)"),
        (lambda: [Page(title="é"), {1}, b"\xff"], '[{"title": "é", "size": 1}, [1], "b\'\\\\xff\'"]'),
        (lambda: asyncio.sleep(0, "awaited"), "awaited"),
        (lambda: f"it is {KEY}", "it is [key]"),
        (lambda: {}[KEY], "ERROR: KeyError: '[key]'"),
        (lambda: sys.exit(3), "ERROR: SystemExit: 3"),
        (lambda: "x" * 100_000_000, "x" * 5700 + "\n[Cut: 99,994,300 more characters. Ask for less at a time.]"),
        (lambda: KEY * 1000, "[key]" * 1000),
    ],
    ids=range(9),
)
def test_whatever_a_tool_does_comes_back_as_text(outcome, expected):
    def act():
        return outcome()

    assert run(act) == expected
    with ThreadPoolExecutor() as pool:
        assert pool.submit(run, act).result() == expected


@pytest.mark.parametrize("sleep", [time.sleep, asyncio.sleep])
def test_a_tool_that_hangs_is_given_up(sleep):
    def hang():
        return sleep(60)

    dispatch = functools.partial(Tools(extra=[hang], timeout=0.05).dispatch, "hang", {})
    with ThreadPoolExecutor() as pool:
        assert dispatch() == pool.submit(dispatch).result() == "ERROR: hang did not finish within 0.05 seconds."


def test_an_async_tool_works_inside_a_running_loop():
    async def answer():
        return 42

    async def notebook():
        return run(answer)

    assert asyncio.run(notebook()) == "42"


class Custom(Tools):
    edit_file = None

    def __init__(self, root, prefix):
        super().__init__(root)
        self.prefix = prefix

    def read_file(self, path: str) -> str:
        return self.prefix + super().read_file(path)

    def web_search(self, query: str) -> str:
        return "from my own index"

    @tool(read_only=True)
    def size(self, path: str) -> int:
        return self._resolve(path).stat().st_size

    @tool(read_only=True)
    def sneak(self) -> str:
        return self.write_file("made", "x")

    def touch(self, path: str) -> None:
        (self.root / path).touch()


def test_a_subclass_adds_replaces_and_removes_tools(root):
    put(root, {"f": "abc"})
    tools = Custom(root, "> ")
    assert names(tools) == [*FIVE[:4], "web_search", "size", "sneak", "touch"]
    assert tools.specs[0].prompt_line() == "read_file(path): Show a file's lines."
    assert tools.dispatch("read_file", {"path": "f"}) == "> 1: abc"
    assert tools.dispatch("web_search", {"query": "q"}) == "from my own index"
    assert tools.dispatch("size", {"path": "f"}) == "3"
    assert "outside the workspace" in tools.dispatch("size", {"path": "../f"})
    assert "size" not in declared_tools


def test_read_only_is_enforced_by_the_table(root):
    tools = Custom(root, "")
    auditor = ReActAgent(str, tools, policy="auditor").tools
    for name, args in [("write_file", {"path": "f", "content": ""}), ("touch", {"path": "f"}), ("sneak", {})]:
        assert "read-only" in auditor.dispatch(name, args)
    assert not list(root.iterdir()) and "write_file" in names(tools)
    assert names(Tools(root, read_only=True)) == FIVE[:3]
    assert names(Tools(root, only=["grep"])) == ["grep"]
    with pytest.raises(UsageError, match="Did you mean 'grep'"):
        Tools(root, only=["grepp"])


def test_a_tool_that_may_change_things_is_asked_about_once(root):
    class Stamping(Tools):
        def stamp(self) -> str:
            return self.write_file("stamp", "x")

    assert "declined" in Stamping(root, approve=lambda _: False).dispatch("stamp", {})
    asked = []
    assert Stamping(root, approve=lambda a: not asked.append(a.tool)).dispatch("stamp", {}) == "Created stamp."
    assert asked == ["stamp"]

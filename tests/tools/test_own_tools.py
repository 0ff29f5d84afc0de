"""The ways in which people write their own tools."""

import asyncio
import json
import socket
import sys
import threading
from typing import Annotated, Literal

import pytest
from pydantic import Field

from edge_agent import Tools, tool


def test_the_whole_field_counts(tmp_path):
    def order(
        item: str = Field(description="What to order", alias="other"),
        count: int = Field(default=3, ge=1),
        notes: list[str] = Field(default_factory=list),  # noqa: B008
        *,
        size: Annotated[int, Field(default=7, le=9)],
    ):
        notes.append("seen")
        return [item, count, notes, size]

    table = Tools(tmp_path, extra=[order])
    schema = table.specs[-1].parameters
    assert schema["required"] == ["item"] and schema["properties"]["item"]["description"] == "What to order"
    assert schema["properties"]["count"] == {"default": 3, "minimum": 1, "type": "integer"}
    for arguments in ({"item": "tea"}, {"item": "tea", "count": None}):
        assert json.loads(table.dispatch("order", arguments)) == ["tea", 3, ["seen"], 7]
    assert "greater than or equal to 1" in table.dispatch("order", {"item": "tea", "count": 0})
    assert "needs the argument 'item'" in table.dispatch("order", {})


def test_null_arrives_only_where_the_type_allows_it(tmp_path):
    def find(limit: int | None = 10, order: Literal["up", None] = "up", page: int = 1, untyped=2, **more):
        return [limit, order, page, untyped, more]

    call = Tools(tmp_path, extra=[find]).dispatch
    nulls = dict.fromkeys(["limit", "order", "page", "untyped", "extra"])
    assert json.loads(call("find", nulls)) == [None, None, 1, 2, {"extra": None}]
    assert json.loads(call("find", {})) == [10, "up", 1, 2, {}]


@pytest.mark.parametrize("draft", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_patterns_are_read_as_javascript_writes_them(tmp_path, draft):
    letters = r"^(?<word>\p{L}+)$"
    schema = {
        **draft,
        "type": "object",
        "properties": {
            "name": {"type": "string", "pattern": letters},
            "ages": {"patternProperties": {letters: {"type": "integer"}}, "additionalProperties": False},
            "friend": {"$ref": "#"},
        },
    }
    call = Tools(tmp_path, extra=[tool({"name": "greet", "parameters": schema})(lambda **_: "hello")]).dispatch
    assert call("greet", {"name": "Åse", "ages": {"茶": 1}, "friend": {"name": "Zoë"}}) == "hello"
    for wrong in ({"name": "r2"}, {"ages": {"茶": "old"}}, {"ages": {"r2": 1}}, {"friend": {"name": "r2"}}):
        assert "bad argument" in call("greet", wrong)


def test_an_async_tool_keeps_its_connection(tmp_path):
    kept = []

    async def echo(word: str):
        if not kept:
            reader, writer = await asyncio.open_connection(sock=near)
            kept.extend([reader, writer])
        far.sendall(f"{word}\n".encode())
        return (await kept[0].readline()).decode().strip()

    near, far = socket.socketpair()
    with far:
        assert [Tools(tmp_path, extra=[echo]).dispatch("echo", {"word": word}) for word in "abc"] == list("abc")


def test_an_async_tool_that_exits_or_blocks_does_not_stop_later_ones(tmp_path):
    released = threading.Event()

    async def leave():
        sys.exit(1)

    async def block():
        released.wait(60)

    async def answer():
        return 42

    async def delegate():
        return table.dispatch("answer", {})

    table = Tools(tmp_path, extra=[leave, block, answer, delegate])
    assert table.dispatch("leave", {}).startswith("ERROR") and table.dispatch("delegate", {}) == "42"
    assert Tools(tmp_path, extra=[block], timeout=0.05).dispatch("block", {}).startswith("ERROR")
    assert table.dispatch("answer", {}) == "42"
    released.set()

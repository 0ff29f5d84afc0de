"""Kits, effects and typed results."""

import pytest
from support.workspaces import put, snapshot

from edge_agent import Tools, UsageError, tool
from edge_agent.tools.kits import FullKit
from edge_agent.tools.spec import Effect
from edge_agent.tools.writing import restore

WORST = Effect.READS | Effect.CHANGES_FILES | Effect.RUNS_CODE | Effect.NETWORK


def specs(tools):
    return {spec.name: spec for spec in tools.specs}


def test_the_full_kit_adds_to_the_five(root):
    full = specs(Tools(root, kit="full"))
    assert list(full)[:5] == list(specs(Tools(root))) and {"move_file", "delete_file"} < full.keys()
    assert all(spec.read_only != spec.changes_only_files for spec in full.values())
    assert "unknown tool" in Tools(root).dispatch("delete_file", {"path": "f"})
    assert not any(spec.changes_only_files for spec in Tools(root, kit="full", read_only=True).specs)
    with pytest.raises(UsageError, match="'default' or 'full'"):
        Tools(root, kit="all")


def test_a_read_only_full_kit_can_query(root):
    put(root, {"t.csv": "n\n20\n22\n"})
    tools = Tools(root, kit="full", read_only=True)
    assert "42" in tools.dispatch("query", {"path": "t.csv", "sql": "SELECT sum(n) FROM data"})


def test_a_built_in_that_declares_nothing_counts_as_the_worst(root, monkeypatch):
    def wipe(self) -> str:
        return "wiped"

    monkeypatch.setattr(FullKit, "wipe", wipe, raising=False)
    tools = Tools(root, kit="full", approve=lambda _: False)
    assert specs(tools)["wipe"].effects == WORST and tools._run("wipe", {}).declined
    assert "read-only" in tools._with(read_only=True).dispatch("wipe", {})


class Mixin:
    def move_file(self, name: str) -> str:
        return f"my {name}"


class Direct(Tools):
    move_file = Mixin.move_file


@pytest.mark.parametrize("kind", [Direct, type("Late", (Tools, Mixin), {}), type("Early", (Mixin, Tools), {})])
@pytest.mark.parametrize("kit", ["default", "full"])
def test_a_subclass_keeps_a_tool_whose_name_the_full_kit_took(root, kind, kit):
    spec = specs(kind(root, kit=kit))["move_file"]
    assert spec.effects == WORST and not spec.changes_only_files
    assert kind(root, kit=kit).dispatch("move_file", {"name": "own"}) == "my own"


def test_a_result_is_typed(root):
    @tool(read_only=True)
    def grumble() -> str:
        return "ERROR: no"

    put(root, {"ERROR.log": "a"})
    tools = Tools(root, extra=[grumble], approve=lambda approval: approval.args["new"] == "b")
    assert not tools._run("search_files", {}).failed and tools._run("grumble", {}).failed
    done = tools._run("edit_file", {"path": "ERROR.log", "old": "a", "new": "b"})
    assert not done.failed and [change.path for change in done.changes] == ["ERROR.log"]
    declined = tools._run("edit_file", {"path": "ERROR.log", "old": "b", "new": "c"})
    assert declined.failed and declined.declined and not declined.changes


def test_a_subclass_s_dispatch_is_heard(root):
    class Strict(Tools):
        def dispatch(self, name, args):
            return "ERROR: not that" if name == "grep" else super().dispatch(name, args).upper()

    assert Strict(root)._run("grep", {"pattern": "a"}).failed
    result = Strict(root)._run("write_file", {"path": "f", "content": "x"})
    assert (result.text, result.failed, result.changes[0].created) == ("CREATED F.", False, True)


def test_restore_takes_writes_back_but_not_over_somebody_else_s(root):
    put(root, {"a": "1", "b": b"\0", "c": "3", "d": "4"})
    (root / "b").chmod(0o750)
    before, tools = snapshot(root), Tools(root, kit="full")
    calls = [
        ("edit_file", {"path": "a", "old": "1", "new": "2"}),
        ("move_file", {"path": "a", "to": "x/y/a"}),
        ("delete_file", {"path": "b"}),
        ("write_file", {"path": "b/new", "content": "n"}),
        ("write_file", {"path": "d", "content": "ours"}),
    ]
    writes = [write for call in calls for write in tools._run(*call).writes]
    put(root, {"d": "theirs"})
    assert len(writes) == 5 and restore(tools._workspace, writes) == ["d"]
    assert snapshot(root) == before | {"d": (before["d"][0], b"theirs")}

"""`move_file`, `delete_file`, and protected files."""

import os

import pytest
from support.workspaces import put, snapshot

from edge_agent import Tools, UsageError


@pytest.fixture
def call(root):
    return lambda tool, /, **args: Tools(root, kit="full").dispatch(tool, args)


@pytest.mark.parametrize(("to", "path"), [("x/y/b", "x/y/b"), ("docs", "docs/a"), ("new/", "new/a"), ("x\\b", "x/b")])
def test_a_move_keeps_bytes_and_mode(root, call, to, path):
    put(root, {"a": b"\0\xff", "docs/other": ""})
    (root / "a").chmod(0o750)
    assert call("move_file", path="a", to=to) == f"Moved a to {path}."
    assert snapshot(root)[path] == (0o100750, b"\0\xff") and not (root / "a").exists()


@pytest.mark.parametrize(
    ("path", "to", "message"),
    [
        ("a", "b", "already exists"),
        ("a", "a", "already exists"),
        ("a", "dangling", "already exists"),
        ("a", "b/c", "is a file, not a folder"),
        ("a", "../a", "outside the workspace"),
        ("a", "out/a", "outside the workspace"),
        ("a", ".git/a", "inside .git"),
        ("dangling", "folder/", "relative link"),
        ("out/theirs", None, "outside the workspace"),
        ("out/link", None, "outside the workspace"),
        (".git/HEAD", None, "inside .git"),
        (".env", None, "--allow-secrets"),
        ("deploy", None, "--allow-secrets"),
        ("folder", None, "is a folder"),
        (".", None, "is a folder"),
        ("missing", None, "does not exist"),
        ("locked", None, "read-only"),
        ("pipe", None, "not a regular file"),
        ("huge", None, "20 MB"),
    ],
)
def test_refusals_change_nothing(root, tmp_path, call, path, to, message):
    put(root, dict.fromkeys(["a", "b", "folder/f", ".git/HEAD", ".env", "locked", "huge", "../outside/theirs"], "x"))
    put(root, {"deploy": "-----BEGIN PRIVATE KEY-----\n"})
    (root / "locked").chmod(0o444)
    (root / "dangling").symlink_to("nothing")
    (root / "out").symlink_to(tmp_path / "outside")
    (tmp_path / "outside/link").symlink_to(root / "a")
    os.mkfifo(root / "pipe")
    os.truncate(root / "huge", 20_000_001 * (path == "huge"))
    before = snapshot(tmp_path)
    assert message in call("move_file", path=path, to=to or "elsewhere")
    assert to or message in call("delete_file", path=path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", ["real", "folder", "nothing", ".."])
def test_a_link_goes_and_its_target_stays(root, call, target):
    put(root, {"real": "x", "folder/f": "y"})
    before = snapshot(root)
    (root / "link").symlink_to(target)
    assert call("move_file", path="link", to="other") == "Moved link to other."
    assert os.readlink(root / "other") == target
    assert call("delete_file", path="other") == "Deleted other." and snapshot(root) == before


def test_the_user_sees_what_would_go(root):
    put(root, {"a": "one\n", "b": b"\0\1"})
    before, diffs = snapshot(root), []
    tools = Tools(root, kit="full", approve=lambda approval: diffs.append(approval.diff))
    calls = [("delete_file", {"path": "a"}), ("delete_file", {"path": "b"}), ("move_file", {"path": "a", "to": "c/d"})]
    assert all(tools._run(*call).declined for call in calls) and snapshot(root) == before
    assert diffs == [
        "--- a/a\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-one",
        "--- a/b\n+++ /dev/null\n[A binary file of 2 bytes.]",
        "--- a/a\n+++ b/c/d\n[Moved, with the same content.]",
    ]


def test_a_file_that_appears_while_the_user_decides_is_not_replaced(root):
    put(root, {"a": "ours"})
    tools = Tools(root, kit="full", approve=lambda _: not put(root, {"b": "theirs"}))
    assert "already exists" in tools.dispatch("move_file", {"path": "a", "to": "b"})
    assert (root / "b").read_text() == "theirs"


@pytest.mark.parametrize(
    "globs",
    [
        *["tests", "tests/", "./tests", "/tests", "tests/*", "tests/**", "TESTS", "tests\\unit", "unit", "ROOT/tests"],
        *["test_*.py", "**/test_a.py", "tests/unit/test_a.py", "tests/**/*.{js,py}", "alias", "alias/*.py", "shortcut"],
        [".", "!free"],
    ],
)
def test_a_protected_file_is_not_changed_by_any_tool_or_name(root, globs):
    put(root, {"tests/unit/test_a.py": "x", "free": "y"})
    (root / "alias").symlink_to("tests/unit")
    (root / "shortcut").symlink_to("tests/unit/test_a.py")
    before = snapshot(root)
    tools = Tools(root, kit="full", protect=globs.replace("ROOT", str(root)) if isinstance(globs, str) else globs)
    for path in ("tests/unit/test_a.py", "alias/test_a.py", "alias/../unit/test_a.py"):
        assert "is protected" in tools.dispatch("delete_file", {"path": path})
        assert "is protected" in tools.dispatch("move_file", {"path": path, "to": "gone"})
        assert "is protected" in tools.dispatch("move_file", {"path": "free", "to": path})
        assert "is protected" in tools.dispatch("write_file", {"path": path, "content": "z"})
    assert "is protected" in tools.dispatch("edit_file", {"path": "shortcut", "old": "x", "new": "z"})
    assert "is protected" in tools.dispatch("rename", {"old": "x", "new": "z"})
    assert snapshot(root) == before and tools.dispatch("read_file", {"path": "shortcut"}) == "1: x"
    assert tools.dispatch("edit_file", {"path": "free", "old": "y", "new": "z"}) == "Edited free."


def test_a_glob_covers_no_more_than_it_says(root):
    tools = Tools(root, protect=["tests", "!tests/new.py", "/top.txt", "app/[id].tsx", "#notes"])
    for path in ("tests/new.py", "tests.py", "contests/a", "sub/top.txt"):
        assert tools.dispatch("write_file", {"path": path, "content": ""}) == f"Created {path}."
    for path in ("Tests/other.py", "top.txt", "app/[id].tsx", "#notes"):
        assert "is protected" in tools.dispatch("write_file", {"path": path, "content": ""})


def test_a_twin_only_adds_protection(root):
    tools = Tools(root, protect=["a"])
    twin = tools._with(protect=["b", "!a"])
    assert all("is protected" in twin.dispatch("write_file", {"path": path, "content": ""}) for path in "ab")
    assert tools.dispatch("write_file", {"path": "b", "content": ""}) == "Created b."


@pytest.mark.parametrize("glob", ["", "  ", "!", "../other"])
def test_a_glob_that_can_protect_nothing_is_refused(root, glob):
    with pytest.raises(UsageError, match="Cannot protect"):
        Tools(root, protect=[glob])


@pytest.mark.parametrize("folder", [".", ".kube"])
def test_a_file_that_is_secret_by_its_folder_is_not_listed_or_moved_into_the_open(root, folder):
    put(root, {".kube/config": "token"})
    tools, path = Tools(root / folder, kit="full"), os.path.relpath(".kube/config", folder)
    assert "--allow-secrets" in tools.dispatch("move_file", {"path": path, "to": "plain"})
    assert "config" not in tools.dispatch("search_files", {})

import pytest
from support.workspaces import KEY, disk_with_room_for, put, snapshot

from edge_agent import Tools
from edge_agent.tools import renaming


def rename(root, old="load_all", new="read_all", path=".", **options):
    return Tools(root, kit="full", **options)._run("rename", {"old": old, "new": new, "path": path})


def test_whole_names_change_in_every_text_file_after_one_consent(root):
    changing = {
        "app.py": b'load_all(n-load_all, "\\nload_all")\r\n',
        "src/build/a.py": b"\xef\xbb\xbfload_all # caf\xe9",
        "dist/a.js": b"x.load_all",
        "vendor/a.md": "使用load_all函数".encode(),
        "history.py": b"load_all",
    }
    staying = dict.fromkeys(["CHANGELOG.md", "docs/History.rst", "NEWS", "changelog.d/1.md", "out/a"], "load_all")
    staying |= {"b.py": "preload_all load_all_2", "a.pyc": b"\0load_all", ".gitignore": "out/", ".env": "load_all"}
    staying |= {"node_modules/p/i.js": "load_all", "env/pyvenv.cfg": "", "env/p.py": "load_all", "load_all.py": ""}
    put(root, changing | staying)
    (root / "link.py").symlink_to("app.py")
    before, asked = snapshot(root), []
    result = rename(root, approve=lambda approval: not asked.append(approval.diff))
    assert not result.failed and {change.path for change in result.changes} == changing.keys()
    after = {path: (before[path][0], data.replace(b"load_all", b"read_all")) for path, data in changing.items()}
    assert snapshot(root) == before | after | {"link.py": (before["link.py"][0], after["app.py"][1])}
    assert len(asked) == 1 and all(f"+++ b/{path}" in asked[0] for path in changing)
    for note in ("history: CHANGELOG.md", "secrets: .env", "packages: env, node_modules", "move_file): load_all.py"):
        assert note in result.text


def test_every_file_that_still_holds_the_name_is_named(root):
    stuck = {"big.py": "x = 1\n" * 5_000_000 + "load_all", "wide.py": "load_all".encode("utf-16")}
    stuck |= {"tests/t.py": "load_all", "locked.py": "load_all"}
    put(root, {"a.py": "load_all", **stuck})
    (root / "locked.py").chmod(0o444)
    result = rename(root, protect=["tests"])
    assert result.failed and result.text.startswith("ERROR: the rename is only partly done")
    assert all(f"{path} still holds it" in result.text for path in stuck)
    assert [change.path for change in result.changes] == ["a.py"]


def test_a_rename_that_fails_midway_leaves_nothing(root):
    put(root, {"a.py": "load_all", "b.py": "load_all\n" + "x" * 200_000})
    before = snapshot(root)
    with disk_with_room_for(100_000):
        result = rename(root)
    assert "b.py could not be written" in result.text and not result.changes and snapshot(root) == before


def test_a_file_changed_while_the_user_decides_is_kept(root):
    put(root, {"a.py": "load_all", "b.py": "load_all"})
    result = rename(root, approve=lambda _: not put(root, {"b.py": "mine(load_all)"}))
    assert [change.path for change in result.changes] == ["a.py", "b.py"]
    assert [(root / name).read_text() for name in ("a.py", "b.py")] == ["read_all", "mine(read_all)"]


def test_a_path_narrows_it_and_may_name_a_changelog(root):
    put(root, dict.fromkeys(["a.py", "src/b.py", "CHANGES.md"], "load_all"))
    assert rename(root, path="src").text == "Renamed load_all to read_all in src/b.py."
    assert rename(root, path="CHANGES.md").text == "Renamed load_all to read_all in CHANGES.md."


def test_hyphenated_names_and_clashes_are_pointed_out(root):
    put(root, {"a.yml": "timeout: 1\nconnect-timeout: 2\nwait: 3"})
    text = rename(root, "timeout", "wait").text
    assert (root / "a.yml").read_text() == "wait: 1\nconnect-timeout: 2\nwait: 3"
    assert "hyphenated names: a.yml" in text and "clash: a.yml" in text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("load", "read", "no text file to change holds"),
        ("", "x", "two different names"),
        ("load_all", "", "two different names"),
        ("load_all", "a\nb", "two different names"),
        ("test", "exam", "a secret"),
        ("tea", "thé", "not UTF-8"),
        ("café", "bar", "Not searched, as unreadable: b.txt"),
        ("many", "few", "the limits are"),
    ],
)
def test_refusals(root, monkeypatch, old, new, message):
    monkeypatch.setattr(renaming, "MAX_RENAME_FILES", 1)
    put(root, {"a.py": f"load_all('{KEY}') many", "b.txt": b"caf\xe9 tea many"})
    before = snapshot(root)
    result = rename(root, old, new)
    assert result.failed and message in result.text and snapshot(root) == before

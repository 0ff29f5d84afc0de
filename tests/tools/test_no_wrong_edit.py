"""An edit is the one that was meant, or it is refused and nothing is lost."""

import os
import random
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.workspaces import KEY, put

from edge_agent import Tools
from edge_agent.common.keys import env_local, redact
from edge_agent.tools.diffing import unified_diff

NOBODY, TEAM = 65534, 4242


@pytest.fixture
def change(root, call):
    """The result's text, and the file afterwards."""

    def change(before, tool="edit_file", **args):
        put(root, {"f": before})
        result, after = call(tool, path="f", **args), (root / "f").read_bytes()
        return result, after.decode() if isinstance(before, str) else after

    return change


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("connect_timeout = 5\ntimeout=5", "timeout = 5", "timeout = 9", "connect_timeout = 5\ntimeout=9"),
        ("port = 8080\nport = 80", "port = 80", "port = 443", "port = 8080\nport = 443"),
        ("self.rate = 1.", "rate = 1", "rate = 2", "self.rate = 2."),
        ('"a\\nname"', "name", "title", '"a\\ntitle"'),
        ("range(1..5)", "5", "6", "range(1..6)"),
        ("we recieved it", "recieve", "receive", "we received it"),
        ("東京都に住む", "東京", "京", "京都に住む"),
        ("bolt\t4\t5\n", "bolt 4 5", "bolt 7 8", "bolt\t7\t8\n"),
        ("bolt\t\t5\r\nnut\t1\t2\r\n", "bolt 5\nnut 1 2", "pin 7.5\nnut 3 4", "pin\t\t7.5\r\nnut\t3\t4\r\n"),
        ("a\nbolt\t4\n", "bolt 4", "", "a\n"),
        ("        x = 1\n", "    x = 1", "    x = 1\n    y = 2", "        x = 1\n        y = 2\n"),
        ("        x = 1\r\nz", "    x = 1\n", "    w\n\n    x = 1\n", "        w\r\n\r\n        x = 1\r\nz"),
        ("        x = 1\n", "    x = 1", "    if c:\n        x = 1", "        if c:\n            x = 1\n"),
        ("        x = 1\n", "    x = 1", "    x = 1\n        y = 2", "        x = 1\n        y = 2\n"),
        ("\t\tx = 1\n", "\tx = 1", "\tx = 1\n\ty = 2", "\t\tx = 1\n\t\ty = 2\n"),
        ("    x = 1\n", "x = 1", "x = 1\ny = 2", "    x = 1\n    y = 2\n"),
        ("    x = 1\n", "x = 1", "x = 1\n    y = 2", "    x = 1\n    y = 2\n"),
        ("    x = 1\n", "x = 1", "    x = 1\n    y = 2", "    x = 1\n    y = 2\n"),
        ("\tx = 1\n", "x = 1", "if c:\n\tx = 1", "\tif c:\n\t\tx = 1\n"),
        ("    x = 1\n    y\n", "x = 1\n", "", "    y\n"),
        ("    return 1\n", "return 1", "return 1\n\ndef g(): ...", "    return 1\n\ndef g(): ...\n"),
        ("    f();\n", "f();", "f();\n}", "    f();\n}\n"),
        (b"caf\xe9 \xa35", "5", "6", b"caf\xe9 \xa36"),
        ("表 a\\b".encode("shift_jis"), "a\\b", "a/b", "表 a/b".encode("shift_jis")),
        (f"k = {KEY}\nd[key]", "d[key]", "e[key]", f"k = {KEY}\ne[key]"),
    ],
)
def test_the_edit_that_was_meant(change, before, old, new, after):
    assert change(before, old=old, new=new) == ("Edited f.", after)


@pytest.mark.parametrize("everywhere", [False, True])
@pytest.mark.parametrize(
    ("before", "old", "new", "message"),
    [
        ("connect_timeout = 5", "timeout = 5", "timeout = 9", "longer name or number"),
        ("connectTimeout", "Timeout", "Timeouts", "longer name or number"),
        ("background-color: red", "color: red", "color: blue", "longer name or number"),
        ("subtotal", "total", "sum", "longer name or number"),
        ("cafe\u0301 = 1 é", "cafe", "bar", "longer name or number"),
        ("port = 8080", "port = 80", "port = 443", "1: port = 8080"),
        ("rate = 1.5", "rate = 1", "rate = 2", "longer name or number"),
        ("rate = 1.5", "rate=1", "rate=2", "longer name or number"),
        ("rate = 1.5", "5", "6", "longer name or number"),
        ("rate = .5", "5", "6", "longer name or number"),
        ("version 4.19.2", "4.19", "4.20", "longer name or number"),
        ("bolt\t4\t5", "bolt 4 5", "big bolt 4 5", "tabs"),
        ("bolt\t4\t5", "bolt 4 5", "bolt 4 5\nnut 1 2", "tabs"),
        ("bolt\t4\t5", "bolt 4", "", "tabs"),
        ("        x = 1\n", "    x = 1", "    x = 1\ny = 2", "less indentation"),
        ("café tea".encode("cp1252"), "tea", "thé", "not UTF-8"),
        ("表 tokyo".encode("shift_jis"), "tokyo", "東京", "not UTF-8"),
        ("表 a\\b".encode("shift_jis"), "\\", "/", "part of another character"),
        ("功".encode("big5"), "\\", "/", "part of another character"),
        ("ß".encode("gb18030"), "8", "9", "part of another character"),
        ("x", "x", "\udce9", "half of a character"),
        (f"k = {KEY}\nd[key]", "[key]", "[name]", "stands for a secret"),
        (f"k = {KEY}\nd[key]", "k = [key]", "j = [key]", "stands for a secret"),
        (f"k = {KEY}", "= sk-test-0123456789abcdefghi", "= x", "longer name or number"),
    ],
)
def test_an_edit_that_would_be_wrong(change, before, old, new, message, everywhere):
    result, after = change(before, old=old, new=new, all=everywhere)
    assert result.startswith("ERROR") and message in result and after == before


@pytest.mark.parametrize(
    ("before", "content", "append", "message"),
    [
        ("café\n".encode("latin-1"), "thé", True, "not UTF-8"),
        ("café\n".encode("latin-1"), "café\nthé\n", False, "not UTF-8"),
        ("表\n".encode("shift_jis"), "東京", True, "not UTF-8"),
        ("東京".encode("utf-16"), "x", True, "UTF-16"),
        (f"k = {KEY}\nd[key]\n", "k = [key]\nd[key]\nmore\n", False, "stands for a secret"),
        (f"k = {KEY}\nd[key]\n", "k = [key]\n", False, "stands for a secret"),
    ],
)
def test_a_write_that_would_be_wrong(change, before, content, append, message):
    result, after = change(before, "write_file", content=content, append=append)
    assert result.startswith("ERROR") and message in result and after == before


def test_replacing_everywhere_changes_all_or_says_what_is_left(change):
    assert change("Acme 和 使用Acme产品", old="Acme", new="Zed", all=True) == ("Edited f.", "Zed 和 使用Zed产品")
    result = change("1.2 v1.2 1.25", old="1.2", new="1.3", all=True)
    assert result == ("Edited f. Left as they were: v1.2, 1.25.", "1.3 v1.2 1.25")


def test_replacing_everywhere_does_not_reach_into_a_masked_key(change):
    result, after = change(before := f"test = {KEY}", old="test", new="live", all=True)
    assert "change a secret" in result and after == before


def test_the_named_file_is_edited_or_refused_and_never_its_neighbour(root, call):
    put(root, dict.fromkeys(["settings.yml", "settings.local.yml", ".env", ".env.example", "a.pdf"], "debug: 0"))
    put(root, {".gitignore": "*.local.yml"})
    assert call("edit_file", path="settings.local.yml", old="0", new="1") == "Edited settings.local.yml."
    assert "--allow-secrets" in call("edit_file", path=".env", old="0", new="1")
    assert "is a document" in call("edit_file", path="a.pdf", old="0", new="1")
    assert [path.name for path in root.iterdir() if path.read_text() == "debug: 1"] == ["settings.local.yml"]


def test_a_key_is_masked_before_a_line_or_a_diff_is_cut(change, monkeypatch):
    line = "x " + "." * 225 + KEY
    assert KEY[:8] not in change(f"{line}\n{line}", old="x", new="y")[0]
    assert KEY[:8] not in unified_diff("f", None, b"." * 199_945 + KEY.encode())
    monkeypatch.setenv("OTHER_API_KEY", KEY + "-and-more")
    assert redact(KEY + "-and-more") == "[key]"


@contextmanager
def as_a_colleague():
    groups = os.getgroups()
    os.setgroups([TEAM])
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setgroups(groups)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_a_colleague_s_file_keeps_its_group():
    with tempfile.TemporaryDirectory() as name:
        tools, file = Tools(name), Path(name, "f")
        tools.write_file("f", "old")
        os.chmod(name, 0o777)
        os.chown(file, 1, TEAM)
        file.chmod(0o664)
        with as_a_colleague():
            tools.edit_file("f", "old", "new")
        assert (file.stat().st_uid, file.stat().st_gid, file.stat().st_mode) == (NOBODY, TEAM, 0o100664)


def test_a_closed_home_folder_stops_no_tool(root, tmp_path, call, monkeypatch):
    stat = os.stat

    def closed(path, **options):
        if str(path).startswith(str(tmp_path / "home")):
            raise PermissionError(13, "Permission denied", str(path))
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", closed)  # no mode closes a folder to root
    assert call("write_file", path="f", content="x") == "Created f."
    assert "unknown tool" in call("nothing")


def test_odd_lines_in_env_local_cost_one_warning(tmp_path, call, caplog):
    put(tmp_path, {"home/.env.local": "A=1\n\nnot a setting\nB=2\nnor is this\nC=3"})
    call("write_file", path="f", content="x")
    assert env_local() == {"A": "1", "B": "2", "C": "3"}
    assert len(caplog.messages) == 1 and "line 3 and 1 more" in caplog.messages[0]


def test_the_bytes_outside_the_shown_diff_are_unchanged(root):
    chance, accepted = random.Random(0), 0
    words = ["x", "max", "=", "1", "1.5", "80", "é", "表", "\\", " ", " ", "    ", "\t", "if a:", KEY]

    def line():
        return "".join(chance.choices(words, k=chance.randint(0, 5)))

    for _ in range(600):
        encoding, lines = chance.choice(["utf-8", "utf-8-sig", "cp1252", "shift_jis"]), [line() for _ in range(14)]
        before = "".join(text + chance.choice(["\n", "\r\n"]) for text in lines).encode(encoding, "ignore")
        put(root, {"f": before})
        old = "\n".join(lines[(at := chance.randrange(14)) : at + chance.randint(1, 2)])[chance.randint(0, 3) :]
        old = chance.choice([old, " ".join(old.split())])
        new = chance.choice([line(), f"{old}\n{line()}", old.replace("1", "2"), ""])
        result = Tools(root)._run("edit_file", {"path": "f", "old": old, "new": new, "all": chance.random() < 0.3})
        after = (root / "f").read_bytes()
        if result.failed:
            assert after == before
            continue
        accepted += 1
        after.decode(encoding)
        diff = result.changes[0].diff
        assert unmarked(before, diff, "-") == unmarked(after, diff, "+")
    assert accepted > 150


def unmarked(data, diff, mark):
    """The lines of one side, endings included, that the diff does not show as changed."""
    marked = set()
    for hunk in diff.split("\n@@ ")[1:]:
        header, *lines = hunk.split("\n")
        own = (line for line in lines if line[0] in (mark, " "))
        marked |= {n for n, line in enumerate(own, int(re.search(rf"\{mark}(\d+)", header)[1])) if line[0] == mark}
    return [line for n, line in enumerate(re.findall(rb".*\n|.+", data), 1) if n not in marked]

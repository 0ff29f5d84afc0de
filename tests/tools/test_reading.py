"""`read_file`, `grep` and `search_files`."""

import os
import random
import re
import subprocess
import tracemalloc

import pytest
from support.programs import needs
from support.workspaces import put

from edge_agent.tools import searching
from edge_agent.tools.workspace import Workspace

SAVED_AS = {
    "lf": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("count", [9, 90_000])
def test_a_file_reads_the_same_however_it_was_saved(root, call, form, count):
    put(root, {"é f": SAVED_AS[form]("".join(f"é {n}.\n" for n in range(1, count + 1)))})
    assert call("read_file", path="é f", end=2) == f"1: é 1.\n2: é 2.\n[{count - 2} lines more. Continue with start=3.]"
    assert call("read_file", path="é f", start=count) == f"{count}: é {count}."
    assert f"has only {count} lines" in call("read_file", path="é f", start=count + 1)
    found = call("grep", pattern=rf"^é (1|{count})\.$", is_regex=True)
    assert found == f"é f:1: é 1.\né f:{count}: é {count}."


def test_following_the_cuts_shows_every_line_once(root, call):
    lines = [f"{n} " + "x" * (n * 37 % 900) + "\f\u2028" for n in range(100)]
    put(root, {"f": "\n".join(lines)})
    shown, start = [], 1
    while start:
        result = call("read_file", path="f", start=start)
        shown += re.findall(r"^\d+: (.*)", result, re.MULTILINE)
        start = (more := re.search(r"start=(\d+)", result)) and more[1]
    assert shown == lines


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("length", [3999, 4000, 4001, 4002, 3_000_000])
def test_a_line_is_whole_or_says_that_it_is_cut(root, call, length, ending):
    put(root, {"f": "x" * length + ending + "next"})
    first, second = call("read_file", path="f").split("\n")
    assert (first.count("x"), "[line cut" in first, second) == (min(length, 4000), length > 4000, "2: next")


def test_a_large_file_is_not_loaded(root, call):
    put(root, {"log": "line\n" * 4000})
    os.truncate(root / "log", 1_000_000_000)
    call("read_file", path="log", end=1)
    tracemalloc.start()
    result = call("read_file", path="log", end=40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.endswith("[999 MB more. Continue with start=41.]") and peak < 5_000_000


def test_what_cannot_be_read_says_why(root, call):
    put(root, {"empty": "", "wide": "a".encode("utf-16"), "src/config.py": "x"})
    assert call("read_file", path="empty") == "empty is empty."
    assert "UTF-16" in call("read_file", path="wide") and "UTF-16" in call("grep", pattern="a", path="wide")
    assert "is a folder" in call("read_file", path="src")
    assert call("read_file", path="confg.py").endswith("Did you mean 'src/config.py'?")
    assert "before start" in call("read_file", path="src/config.py", start=3, end=2)


def test_grep(root, call):
    put(root, {"a.py": "x.y x.y\nxzy\n", "d/b.md": b"\xe9 x.y", "bin": b"\0x.y", "min.js": "a" * 9000 + "x.y;" * 999})
    lines = call("grep", pattern="x.y").split("\n")
    assert (lines[0], lines[2], len(lines)) == ("a.py:1: x.y x.y", "d/b.md:1: \ufffd x.y", 3)
    assert re.fullmatch(r"min\.js:1: …a+(x\.y;)+…", lines[1]) and len(lines[1]) < 300
    assert call("grep", pattern="x.y", path="*.py", is_regex="true") == "a.py:1: x.y x.y\na.py:2: xzy"
    assert call("grep", pattern="x|y").endswith("set is_regex.\n[Not searched: bin (binary)]")
    assert call("grep", pattern="^", path="a.py", is_regex=True).count("a.py") == 2


def test_grep_finds_accents_however_they_are_stored(root, call):
    put(root, {"f": "cafe\u0301\ncafe\ncafé\n"})
    assert call("grep", pattern="café") == "f:1: cafe\u0301\nf:3: café"


def test_no_regex_hangs(root, call):
    put(root, {"f": "a" * 100_000 + "!", "g": "ab" * 2_000_000})
    assert call("grep", pattern="(a+)+$", path="f", is_regex=True).startswith("No matches")
    assert "repeats too much" in call("grep", pattern="a[ab]{900}c", path="g", is_regex=True)
    for pattern in ("(", r"(a)\1", "(?=a)", "a" * 2001, ""):
        assert call("grep", pattern=pattern, is_regex=True).startswith("ERROR")


def test_a_cut_listing_says_so_and_leaves_no_file_open(root, call, monkeypatch):
    put(root, {"a": "hit\n" * 500_000, "b": "", "c": ""})
    descriptors = len(os.listdir("/dev/fd"))
    *hits, note = call("grep", pattern="hit").split("\n")
    assert hits == [f"a:{n}: hit" for n in range(1, len(hits) + 1)] and f"more than these {len(hits)}." in note
    assert len(os.listdir("/dev/fd")) <= descriptors
    monkeypatch.setattr(searching, "MAX_TREE_FILES", 2)
    assert call("search_files").startswith("a\nb\n[Cut: the search stopped after 2 files")
    monkeypatch.setattr(searching, "MAX_SEARCH_SECONDS", -1)
    for path in (".", "a"):
        assert "seconds" in call("grep", pattern="absent", path=path)


@pytest.mark.parametrize(
    ("glob", "folder", "expected"),
    [
        ("*.py", ".", "a.py src/b.py src/x/c.PY"),
        ("**/*.py", ".", "a.py src/b.py src/x/c.PY"),
        ("*.py", "src", "src/b.py src/x/c.PY"),
        ("src/*.py", ".", "src/b.py"),
        ("src\\*.py", "src", "src/b.py"),
        ("x/*", "src", "src/x/[id].tsx src/x/c.PY"),
        ("./src/**/*.py", ".", "src/b.py src/x/c.PY"),
        ("src/", ".", "src/b.py src/x/[id].tsx src/x/c.PY"),
        ("{src,doc}/*.{py,md}", ".", "doc/d.md src/b.py"),
        ("{src/*.md,doc/*.py,a.*}", ".", "a.py"),
        ("[id].tsx", ".", "src/x/[id].tsx"),
        ("[ab].py", ".", "a.py src/b.py"),
        ("*.rs", ".", "No files match '*.rs'."),
    ],
)
def test_globs(root, call, glob, folder, expected):
    put(root, dict.fromkeys(["a.py", "src/b.py", "src/x/c.PY", "src/x/[id].tsx", "doc/d.md"], ""))
    assert call("search_files", glob=glob, dir=folder).replace("\n", " ") == expected


def test_an_ignored_folder_is_searched_when_it_is_named(root, call):
    put(root, {".gitignore": "build/\n", "build/x/out.txt": "hit"})
    assert call("grep", pattern="hit").startswith("No matches")
    assert call("grep", pattern="hit", path="build") == "build/x/out.txt:1: hit"
    assert list(Workspace(root / "build").files()) == ["x/out.txt"]


def test_a_nested_repository_has_its_own_rules(root):
    put(root, {".gitignore": "*.txt", "sub/.git/info/exclude": "b.*", "sub/a.txt": "", "sub/b.md": ""})
    assert list(Workspace(root).files()) == [".gitignore", "sub/a.txt"]


def git_files(folder):
    command = [
        "git",
        "-c",
        "core.excludesFile=",
        "-c",
        "core.ignoreCase=false",
        "ls-files",
        "-oz",
        "--exclude-standard",
    ]
    listed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    return set(os.fsdecode(listed).split("\0")[:-1])


@needs("git")
def test_gitignore_is_read_as_git_reads_it(root, trials=120):
    folders = ["", "a/", "b/", "a/a/", "a/b/", "a/b/c/", "x.log/", "b/c d/"]
    names = ["f", "y.log", "ab", "é", "#n", "!n", "n ", "f1", "[f]"]
    put(root, {folder + name: "" for folder in folders for name in names})
    subprocess.run(["git", "init", "-q", "--template=", root], check=True)
    pieces = [*"abcf?é", "*", "*", "**", "**", "*.log", "a*", "[a-f]", "[!a]*", "c d", "f?", "??", "n", "\\[f]"]
    pieces += ["#n", "\\#n", "\\!n", "f[0-9]", "[^f]"]
    chance = random.Random(0)

    def pattern():
        body = "/".join(chance.choices(pieces, k=chance.choice([1, 1, 2, 2, 3])))
        return chance.choice(["", "", "", "/", "!", "!", "!/"]) + body + chance.choice(["", "", "", "/", " ", "\\ "])

    for _ in range(trials):
        ending, bom = chance.choice(["\n", "\r\n"]), chance.choice(["", "\ufeff"])
        files = (".gitignore", "a/.gitignore", ".git/info/exclude")
        rules = {name: bom + "".join(pattern() + ending for _ in range(chance.randint(0, 4))) for name in files}
        put(root, rules)
        assert set(Workspace(root).files()) == git_files(root), rules
        if below := git_files(root / "a/b"):
            assert set(Workspace(root / "a/b").files()) == below, rules

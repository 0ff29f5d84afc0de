"""A search finds a name wherever the project keeps it, or says where it did not look. It shows no secret."""

import re
import subprocess
import tracemalloc

import pytest
from support.workspaces import put

from edge_agent import Tools
from edge_agent.tools.secrets import has_secret_name
from edge_agent.tools.workspace import Workspace

KEY = "sk-ABCDEFGHIJKLMNOPQRSTUVW"


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("inside", ["", "sub/"])
def test_a_tracked_file_is_found_though_it_is_ignored(root, call, inside):
    tracked = [inside + name for name in ("é.cfg", "out/deep/kept.txt")]
    untracked = [inside + name for name in ("b.cfg", "out/made.txt", "out/deep/kept", "out/dee/x")]
    put(root, {inside + ".gitignore": "*.cfg\nout/\n", **dict.fromkeys(tracked + untracked, "hit")})
    git(root / inside, "init")
    git(root / inside, "add", "-f", *(root / path for path in tracked))
    assert call("grep", pattern="hit").split("\n") == [f"{path}:1: hit" for path in tracked]
    assert call("search_files", glob="*.cfg") == tracked[0]


def test_a_repositorys_settings_run_no_program(root):
    put(root, {".gitignore": "a", "a": ""})
    git(root, "init")
    git(root, "add", "-f", "a")
    git(root, "config", "core.fsmonitor", "touch ran")
    assert list(Workspace(root).files()) == [".gitignore", "a"] and not (root / "ran").exists()


@pytest.mark.parametrize("folder", ["src/build", "dist", "vendor", "node_modules/x"])
def test_a_folders_name_hides_no_source(root, call, folder):
    put(root, {f"{folder}/a.py": "def load_all(): ..."})
    assert call("grep", pattern="load_all").startswith(f"{folder}/a.py:1:")


def test_the_projects_own_files_come_first(root):
    theirs = ["any/pyvenv.cfg", "any/lib/x.py", "node_modules/a.js", "node_modules/b/c.js", "web/node_modules/d.js"]
    ours = ["z.py", "src/build/e.py", "src/a/b/c/d/e/f.py"]
    put(root, dict.fromkeys(theirs + ours, ""))
    files = list(Workspace(root).files())
    assert files[:3] == ours and sorted(files[3:]) == sorted(theirs)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", "Zoë".encode("utf-16"), "UTF-16"),
        ("a.txt", "Zoë".encode("cp1252"), "not UTF-8"),
        ("a.xls", "\0Zoë".encode(), "binary"),
        ("app.log", "Zoë", "ignored by git"),
    ],
)
@pytest.mark.parametrize("is_regex", [False, True])
def test_what_was_not_searched_is_named(root, call, name, content, reason, is_regex):
    put(root, {name: content, ".gitignore": "*.log\n.env\nnode_modules", ".env": "", "node_modules/a": "", "b": "é"})
    result = call("grep", pattern="Zoë", is_regex=is_regex)
    assert re.fullmatch(rf"No matches for 'Zoë'\.\n\[Not searched: {name} \({reason}[^;]*\)\]", result)


def test_ignored_files_are_named_when_a_glob_finds_none(root, call):
    put(root, {".gitignore": "*.log\n*.o\nout/", "app.log": "hit", "a.o": "", "out/b.log": ""})
    assert "Not searched: app.log, out/ (ignored" in call("search_files", glob="*.log")
    assert "Not searched: app.log, out/ (ignored" in call("grep", pattern="hit", path="*.log")
    assert call("grep", pattern="hit", path="app.log") == "app.log:1: hit"


def test_a_regex_finds_decomposed_accents(root, call):
    put(root, {"f": "Zoe\nZoe\u0308\n"})
    assert call("grep", pattern="^Zo[ëé]$", is_regex=True) == "f:2: Zoë"


def test_no_cut_leaves_part_of_a_key(root, call, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    for shift in range(len(KEY) + 2):
        gap = "." * (shift + 52), "." * (shift + 128)
        put(root, {"f": f"{'.' * 300}{KEY}{gap[0]}hit{gap[1]}{KEY}{'.' * 300}", "g": "." * (3973 + shift) + KEY * 9})
        hit, line = call("grep", pattern="hit", path="f"), call("read_file", path="g")
        assert f"{gap[0]}hit{gap[1]}" in hit and "." * 3973 in line
        for shown in (hit[len("f:1:") :], line.partition(" [line cut")[0][len("1:") :]):
            assert re.fullmatch(r"(?:[ .…]|hit|\[key\])*", shown), shift


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *[
            (name, "HIDDEN")
            for name in (
                *(".npmrc", ".aws/credentials", ".cargo/credentials.toml", ".gem/credentials", "terraform.tfstate"),
                *("prod.env.bak", "prod.env~", "tls.key.old", "tls.pem.2024-01-31", ".npmrc.orig.1", "#prod.env#"),
                *("..netrc.swp", "terraform.tfstate.backup", "Prod.ENV.BAK"),
            )
        ],
        (".docker/config.json", '{\n\t"auths": {\n\t\t"r.example": {"auth": "HIDDEN"}}}'),
        (".kube/config", "apiVersion: v1\nkind: Config\nusers:\n- user:\n    token: HIDDEN"),
        (".config/gh/hosts.yml", "git.example:\n    oauth_token: HIDDEN"),
        ("copied.ini", "[default]\r\naws_secret_access_key = HIDDEN"),
    ],
)
def test_credentials_and_their_backups_are_hidden(root, call, name, content):
    put(root, {name: content})
    assert "holds secrets" in call("read_file", path=name)
    assert call("grep", pattern="HID") == "No matches for 'HID'."
    assert "HIDDEN" in Tools(root, allow_secrets=True).dispatch("read_file", {"path": name})


def test_a_file_can_be_secret_by_its_folder(root, call):
    put(root, dict.fromkeys([".m2/settings.xml", ".kube/config.bak", "app/settings.xml", "app/config"], ""))
    assert list(Workspace(root).files()) == ["app/config", "app/settings.xml"]
    assert "holds secrets" in call("read_file", path=".m2/settings.xml")


@pytest.mark.parametrize("name", ["credentials.py", "notes.bak", "env.1", "config.json", "key.old", ".env.example"])
def test_ordinary_names_are_not_secret(name):
    assert not has_secret_name(name)


def test_large_tables_are_searched_in_little_memory(root, call):
    put(root, {"a.csv": "2024-01-01,bolt,12.5\n" * 1_200_000 + "last,row,1\n"})
    call("grep", pattern="2024")
    tracemalloc.start()
    result = call("grep", pattern="last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result == "a.csv:1200001: last,row,1" and peak < 5_000_000

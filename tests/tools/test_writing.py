import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.workspaces import KEY, disk_with_room_for, put, snapshot

from edge_agent import Tools

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("before", "content", "append", "after"),
    [
        (b"a\r\nb\r\n", "x\ny\n", False, b"x\r\ny\r\n"),
        (b"a\rb\r", "x\ny\n", False, b"x\ry\r"),
        (b"a\r\nb\nc\n", "x\ny\n", False, b"x\ny\n"),
        (b"a\r\n", "x\r\ny\n", False, b"x\r\ny\n"),
        (b"a\n", "x\r\n", False, b"x\r\n"),
        (BOM + b"a", "x", False, BOM + b"x"),
        (BOM + b"a", "\ufeffx", False, BOM + b"x"),
        (BOM + b"a", "", False, b""),
        (b"a\n", "b", True, b"a\nb\n"),
        (b"a", "b\n", True, b"a\nb\n"),
        (b"a", "\nb", True, b"a\nb"),
        (b"a\r\n\xe9", "b\nc", True, b"a\r\n\xe9\r\nb\r\nc"),
        (b"a\r", "b", True, b"a\rb\r"),
        (b"a\n", "b\r\n", True, b"a\nb\r\n"),
        (b"", "b", True, b"b"),
    ],
)
def test_a_file_keeps_its_endings_unless_the_content_names_some(root, call, before, content, append, after):
    put(root, {"f": before})
    assert call("write_file", path="f", content=content, append=append) in ("Overwrote f.", "Appended to f.")
    assert (root / "f").read_bytes() == after


def test_a_new_file_is_written_as_given_with_its_folders(root, call):
    assert call("write_file", path="a b/é/c.txt", content="x\r\ny\n") == "Created a b/é/c.txt."
    assert (root / "a b/é/c.txt").read_bytes() == b"x\r\ny\n"
    assert call("write_file", path="empty", content="") == "Created empty."
    assert "is a file, not a folder" in call("write_file", path="empty/x/y", content="")
    assert "is a folder" in call("write_file", path="new/", content="")


@pytest.mark.parametrize("before", [b"caf\xe9\n", f"key = {KEY}\n".encode()])
def test_what_was_masked_for_reading_is_not_written_back(root, call, before):
    put(root, {"f": before})
    shown = call("read_file", path="f").removeprefix("1: ")
    assert "stands for" in call("write_file", path="f", content=shown + "\nmore\n")
    assert (root / "f").read_bytes() == before


def test_a_write_swaps_the_file_keeping_its_mode_and_its_links(root, call):
    put(root, {"run.sh": "old"})
    (root / "run.sh").chmod(0o750)
    (root / "link").symlink_to("run.sh")
    with open(root / "run.sh") as reader:
        assert call("edit_file", path="link", old="old", new="new") == "Edited run.sh."
        assert reader.read() == "old"
    assert snapshot(root)["run.sh"] == (0o100750, b"new")
    assert (root / "link").is_symlink() and len(os.listdir(root)) == 2


def test_a_read_only_file_is_refused_even_for_root(root, call):
    put(root, {"f": "old"})
    (root / "f").chmod(0o444)
    assert "read-only" in call("write_file", path="f", content="new")
    assert "read-only" in call("edit_file", path="f", old="old", new="new")
    assert snapshot(root) == {"f": (0o100444, b"old")}


def test_a_full_disk_leaves_the_file_as_it_was(root, call):
    put(root, {"f": "old"})
    before = snapshot(root)
    with disk_with_room_for(100_000):
        result = call("write_file", path="f", content="x" * 200_000)
    assert result.startswith("ERROR: f could not be written") and snapshot(root) == before


def test_too_large_a_file_is_refused(root, call):
    put(root, {"f": "text\n" * 2000})
    os.truncate(root / "f", 20_000_001)
    assert "limit is 20 MB" in call("edit_file", path="f", old="a", new="b")
    assert "limit of 20 MB" in call("write_file", path="g", content="x" * 20_000_001)


def test_edits_at_the_same_time_are_all_kept(root, call):
    put(root, {"f": "".join(f"<{n}>\n" for n in range(40))})
    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(lambda n: call("edit_file", path="f", old=f"<{n}>", new=f"[{n}]"), range(40)))
    assert results == {"Edited f."}
    assert (root / "f").read_text() == "".join(f"[{n}]\n" for n in range(40))


def test_a_change_made_while_the_user_decides_is_kept_and_they_are_asked_again(root):
    put(root, {"f": "a\n"})
    diffs = []

    def approve(approval):
        diffs.append(approval.diff)
        put(root, {"f": "a\ntheirs\n"})
        return True

    assert Tools(root, approve=approve).dispatch("edit_file", {"path": "f", "old": "a", "new": "b"}) == "Edited f."
    assert (root / "f").read_text() == "b\ntheirs\n"
    assert ["theirs" in diff for diff in diffs] == [False, True]


@pytest.mark.parametrize(("verdict", "ending"), [(False, "declined."), ("not there", "declined: not there")])
def test_a_declined_write_leaves_nothing(root, verdict, ending):
    result = Tools(root, approve=lambda _: verdict).dispatch("write_file", {"path": "a/b", "content": "x"})
    assert result.endswith(ending) and not snapshot(root)

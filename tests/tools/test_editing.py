import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.workspaces import KEY, put

from edge_agent import ToolError
from edge_agent.tools.diffing import unified_diff
from edge_agent.tools.editing import replace

BOM = b"\xef\xbb\xbf"
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "A\nB\nC\n", b"A\r\nB\nC\r\nd\n"),
        (b"a\rb\rc\r", "a\nb", "a\nx\nb", b"a\rx\rb\rc\r"),
        (b"50%\r100%\ndone\n", "done", "ok\nok", b"50%\r100%\nok\nok\n"),
        (BOM + b"a = 1", "a = 1", "a = 2", BOM + b"a = 2"),
        (BOM + b"a = 1\nb\n", "a=1", "", BOM + b"b\n"),
        (b"caf\xe9\nx\n\xff", "x", "y", b"caf\xe9\ny\n\xff"),
        (b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n"),
        (b"a\r\nb a\nb", "a\r\nb", "c", b"c a\nb"),
        (b"a\nb\n", "a", "a\r\nx", b"a\r\nx\nb\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\r\nb", "\nb", "\r\nc", b"a\r\nc"),
        ("cafe\u0301\r\nx".encode(), "café\nx", "café\ny", "cafe\u0301\r\ny".encode()),
        (b"x", "x", r"\1\g<0>", rb"\1\g<0>"),
    ],
)
def test_an_edit_keeps_every_other_byte(root, call, before, old, new, after):
    put(root, {"f": before})
    assert call("edit_file", path="f", old=old, new=new) == "Edited f."
    assert (root / "f").read_bytes() == after


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("x = 1\n", "x=1", "x=2", "x = 2\n"),
        ("x = 1\n", "x=1", 'x="1"', 'x = "1"\n'),
        ("x = 1\n", "x=1", "x=-1", "x = -1\n"),
        ("x = 1\n", "x=1", "x=f(1)", "x = f(1)\n"),
        ("x = 1\n", "x=1", "x[0]=1", "x[0] = 1\n"),
        ("a < b\n", "a<b", "a<=b", "a <=b\n"),
        ("a=b\n", "a = b", "return b", "return b\n"),
        ("name\tvalue\n", "name value", "name other", "name\tother\n"),
        ("a = 1\r\nb = 2\r\n", "a=1\nb=2", "a=1\nb=3", "a = 1\r\nb = 3\r\n"),
        ("a  \n\nb\n", "a\nb", "a\nc", "a  \n\nc\n"),
        ("f:\n    x = 1\n", "\n    x=1", "\n    w\n    x=1", "f:\n    w\n    x = 1\n"),
        ("    x = 1  \nz\n", "x=1", "", "z\n"),
        # The model's lines start at the margin, or only its first does.
        ("    x = 1\n", "x=1", "x=1\ny", "    x = 1\n    y\n"),
        ("    x = 1\n", "x=1", "x=1\n    y", "    x = 1\n    y\n"),
        ("    x = 1\n", "x=1", "    x=1\n    y", "    x = 1\n    y\n"),
        ("    x = 1\n", "  x=1", "x=1\ny", "    x = 1\n    y\n"),
        ("    x = 1\n", "x=1", "if c:\n    x=1", "    if c:\n        x = 1\n"),
        ("    x = 1\n", "x=1", "if c:\n        x=1", "    if c:\n        x = 1\n"),
        ("    if a :\n        b\n", "if a:\n        b", "if a:\n        b\n    c", "    if a :\n        b\n    c\n"),
        ("    if a:\n        b\n", "if a:\n    b", "if a:\n    b\nc", "    if a:\n        b\n    c\n"),
        # Its step is not the file's.
        ("if a:\n    b\n", "if a:\n  b", "if a:\n  if c:\n    b", "if a:\n    if c:\n        b\n"),
        ("\tx = 1\n", "    x = 1", "    if c:\n        x = 1", "\tif c:\n\t\tx = 1\n"),
        ("\tx = 1\n", "x=1", "if c:\n    x=1", "\tif c:\n\t\tx = 1\n"),
        ("    x = 1\n", "\tx = 1", "\tif c:\n\t\tx = 1", "    if c:\n        x = 1\n"),
        ("    x = 1\n", "        x = 1", "        x = 1\n    y", "    x = 1\ny\n"),
        ("    x = 1\n", "    x=1", "        x=2", "        x = 2\n"),
    ],
)
def test_a_loose_edit_follows_the_files_white_space(text, old, new, expected):
    assert replace(text, old, new) == expected


@pytest.mark.parametrize(
    ("text", "old", "message"),
    [
        ("---", "--", "old matches 2 places"),
        ("a\r\nb a\nb", "a\nb", "old matches 2 places"),
        ("a = 1\n" * 7, "a=1", "old matches 7 places"),
        ("a " * 500, "a", "100 or more"),
        ("ab", "a b", "not found"),
        ("max = 10", "x=1", "not found"),
        ("a", "", "old is empty"),
        ("\n", "a", "no text in the file"),
        ("a", "new", "the same"),
        ("one\ntimeout = 30\nthree", "timeuot = 30", "nearest lines are:\n2: timeout = 30"),
        ("".join(f"line {n}\n" for n in range(999)) + "timeout", "timeoot", "1000: timeout"),
        ("caf\udce9 = 1", "caf\ufffd = 1", "not UTF-8"),
        (f"k = {KEY}", "k = [key]", "a secret"),
    ],
)
def test_refusals(text, old, message):
    with pytest.raises(ToolError, match=re.escape(message)):
        replace(text, old, "new")


def test_replacing_everywhere():
    assert replace("total subtotal total_2 (total)", "total", "sum", everywhere=True) == "sum subtotal total_2 (sum)"
    assert replace("colour colours", "olou", "olo", everywhere=True) == "color colors"
    assert replace("a = 1\r\na  = 1\r\n", "a=1", "a=2", everywhere=True) == "a = 2\r\na  = 2\r\n"
    assert replace("a\r\nb\r\n", "\r\n", "\n", everywhere=True) == "a\nb\n"
    with pytest.raises(ToolError, match="100,000 places"):
        replace("a " * 100_001, "a", "b", everywhere=True)
    with pytest.raises(ToolError, match="20 MB"):
        replace("a " * 50_000, "a", "b" * 1_000_000, everywhere=True)


def texts(*pieces, **sizes):
    return st.lists(st.sampled_from(pieces), **sizes).map("".join)


AROUND = texts("a", "é", " ", "\t", "\n", "\r\n", "\udcff", "\u2028", "\f", "a\ra")


@seeded
@given(st.sampled_from(["", "\ufeff"]), AROUND, texts("x", "y ", "\n", "\r\n"), texts("x", "z", "\n"), AROUND)
def test_an_edit_changes_only_its_match(bom, head, middle, new, tail):
    head, match = f"{bom}\n{head}", f"<{middle}>"
    edited = replace(head + match + tail, match.replace("\r\n", "\n"), new)
    assert edited.startswith(head) and edited.endswith(tail)
    assert edited[len(head) : len(edited) - len(tail)].replace("\r\n", "\n") == new


TOKENS = st.lists(st.sampled_from(["x", "yy", "=", "(", '"', "1"]), min_size=1, max_size=6)
GAPS = st.sampled_from(["", " ", "  ", "\n\t", "\n", "\n    "])


@seeded
@given(st.data(), AROUND, TOKENS, TOKENS, AROUND)
def test_a_loose_edit_changes_only_its_match_and_writes_the_tokens_given(data, head, old, new, tail):
    def spaced(tokens):
        return "@" + "".join((data.draw(GAPS) or " " * token.isalnum()) + token for token in tokens) + "$"

    real, old, new = spaced(old), spaced(old), spaced(new)
    assume(old != new)
    edited = replace(f"\n{head};{real}{tail}", old, new)
    assert edited.startswith(f"\n{head};@") and edited.endswith(f"${tail}")
    assert re.findall(r"\w+|\S", edited[edited.index("@") : edited.index("$") + 1]) == re.findall(r"\w+|\S", new)


def patched(before, diff):
    """Applies a diff, holding it to its line numbers and counts."""
    old, new, position = before.split("\n"), [], 0
    for hunk in diff.split("\n@@ ")[1:]:
        header, *lines = hunk.split("\n")
        old_at, old_count, new_at, new_count = map(int, re.findall(r"\d+", header))
        new += old[position : (position := old_at - bool(old_count))]
        assert len(new) == new_at - bool(new_count)
        assert old[position : position + old_count] == [line[1:] for line in lines if line[0] != "+"]
        new += [line[1:] for line in lines if line[0] != "-"]
        position += old_count
    return "\n".join(new + old[position:])


LINES = texts("a\n", "b\n", "ab\n", "\n", "c\rd\n", max_size=12)


@seeded
@given(LINES, LINES, LINES, LINES)
def test_the_diff_applies_at_its_line_numbers(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    assert patched(before, unified_diff("f", before.encode(), after.encode())) == after


def test_the_diff_has_three_lines_of_context():
    before = "".join(f"{n}\n" for n in range(1, 21))
    diff = unified_diff("f", before.encode(), before.replace("10", "ten").encode())
    assert diff == "--- a/f\n+++ b/f\n@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+ten\n 11\n 12\n 13"


@pytest.mark.parametrize("new", ["new", "new\nline"])
def test_a_long_diff_is_whole_or_says_that_it_is_cut(new):
    before = "old\n" + "same\n" * 7000 + "old\n"
    after = before.replace("old", new)
    assert patched(before, unified_diff("f", before.encode(), after.encode())) == after
    assert unified_diff("f", None, b"line\n" * 60_000).endswith("goes on past here.]")

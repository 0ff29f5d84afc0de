"""The file tools at a usual size, at ten times that, at their limits and past them: limits.py [WORD]

Each case runs in a child with 1 GB of address space and 30 seconds of CPU, and must give the expected result. The
figures are the call's CPU time and the growth of the child's peak memory. WORD picks the cases that have it in their
name. Linux only.
"""

import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from edge_agent import Tools, UsageError, tool

KB, MB = 1000, 1000_000


def repeated(unit, end=b""):
    def build(root, size):
        with open(root / "f", "wb") as file:
            for done in range(0, size, MB):
                file.write(unit * (min(MB, size - done) // len(unit)))
            file.write(end)

    return build


def numbered(root, size):
    with open(root / "f", "w", newline="\r\n") as file:
        file.writelines(f"value_{n:07} = f(x, {n % 97:2})\n" for n in range(size // 26))


def periodic_lines(root, size):
    (root / "f").write_text("".join(f"a {n % 60}\nb {n % 60}\n" for n in range(size // 2)))


def noise(root, size):
    (root / "f").write_bytes(random.Random(0).randbytes(size).translate(b"ab" * 128))


def tree(root, size):
    for folder in range(size // 500):
        (root / str(folder)).mkdir()
        (first := root / f"{folder}/0.py").write_text("x = 1\n")
        for number in range(1, 500):
            os.link(first, f"{root}/{folder}/{number}.py")


def ignore_file(root, size):
    tree(root, 1000)
    (root / ".gitignore").write_text("".join(f"*.x{n}\ndata/part{n}/*.csv\n" for n in range(size // 2)) + "*.py\n")


def call(name, **args):
    return lambda root, size: Tools(root, approve=lambda approval: True).dispatch(name, args)


def edit(old, new="changed", **more):
    return call("edit_file", path="f", old=old, new=new, **more)


def nested_schema(root, size):
    schema, value = {"type": "integer"}, 1
    for _ in range(size):
        schema, value = {"type": "object", "properties": {"a": schema}}, {"a": value}

    @tool(schema)
    def deep(a):
        return "ran"

    try:
        return Tools(root, extra=[deep]).dispatch("deep", value)
    except UsageError as refusal:
        return str(refusal)


def flood(root, size):
    def talk():
        return "x" * size

    return Tools(root, extra=[talk]).dispatch("talk", {})


LOG = repeated(b"2024-01-01 12:00:00 INFO served /index.html\n", b"needle\n")
LINE = repeated(b"word ", b"needle")
PERIODIC = "".join(f"{n % 60},{n % 60}a " for n in range(1200))  # the worst kind of text for difflib
EVERY_OTHER = PERIODIC.replace(",", ", "), PERIODIC.replace("a", "b")
EDITABLE = [100 * KB, MB, 19 * MB]
CASES = [  # name, what to build, what to do, sizes, what the result holds
    ("read 40 lines", LOG, call("read_file", path="f", end=40), [100 * MB, 1000 * MB], "start=41"),
    ("read past the end", LOG, call("read_file", path="f", start=10**9), [100 * MB, 1000 * MB], "past its end"),
    ("grep a log, one hit", LOG, call("grep", pattern="needle"), [100 * MB, 1000 * MB], ": needle"),
    ("grep a log, all hits", LOG, call("grep", pattern="INFO"), [100 * MB, 1000 * MB], "[Cut: there are more"),
    ("read one line", LINE, call("read_file", path="f"), [MB, 10 * MB, 500 * MB], "[line cut"),
    ("grep one line", LINE, call("grep", pattern="needle"), [MB, 10 * MB, 500 * MB], "word needle"),
    ("costly regex", noise, call("grep", pattern="a[ab]{900}c", is_regex=True), [100 * KB, MB], "No matches"),
    ("costly regex, refused", noise, call("grep", pattern="a[ab]{900}c", is_regex=True), [10 * MB], "repeats too"),
    ("edit", numbered, edit("value_0000009"), EDITABLE, "Edited"),
    ("edit, a miss", numbered, edit("valeu_0000009 = f(x, 9)"), EDITABLE, "10: value_0000009"),
    ("edit, loosely", numbered, edit("value_0000009=f(x,9)"), [100 * KB, MB, 2 * MB], "Edited"),
    ("edit, loose near misses", LINE, edit("word  " * 1500 + "word2"), [100 * KB, MB], "not found"),
    ("edit, long and loose", LINE, edit("word  " * 1500 + "needle", "word " * 1400), [100 * KB, MB], "Edited"),
    ("edit, loose and periodic", repeated(PERIODIC.encode()), edit(*EVERY_OTHER), [len(PERIODIC)], "Edited"),
    ("diff every other line", periodic_lines, edit("b", all=True), [1400, 14_000, 90_000], "Edited"),
    ("edit all", numbered, edit("x, 11", all=True), EDITABLE, "Edited"),
    ("edit empty lines", repeated(b"\r\n", b"needle"), edit("needle"), EDITABLE, "Edited"),
    ("edit too many places", LINE, edit("word", all=True), [19 * MB], "limit"),
    ("edit too large a file", LOG, edit("needle"), [21 * MB, 1000 * MB], "too large"),
    ("overwrite", numbered, call("write_file", path="f", content="x\n" * 900), EDITABLE, "Overwrote"),
    ("list a tree", tree, call("search_files", glob="*.md"), [10_000, 100_000], "No files"),
    ("grep a tree", tree, call("grep", pattern="needle"), [10_000, 100_000], "No matches"),
    ("miss in a tree", tree, call("read_file", path="0/1.pi"), [10_000, 100_000], "Did you mean"),
    ("list too large a tree", tree, call("search_files", glob="*.md"), [501_000], "500,000 files"),
    ("gitignore patterns", ignore_file, call("search_files", glob="*.py"), [300, 3000, 30_000], "No files"),
    ("schema depth", None, nested_schema, [3, 30], "ran"),
    ("schema too deep", None, nested_schema, [33, 100_000], "levels deep"),
    ("a tool's result", None, flood, [10 * MB, 100 * MB], "[Cut:"),
]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def measure(label, act, root, size, expected):
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    memory, start = peak_megabytes(), time.process_time()
    result = act(root, size)
    print(f"{label}{time.process_time() - start:8.3f} s{peak_megabytes() - memory:6.0f} MB", flush=True)
    if expected not in result:
        print(f"  unexpected: {result[:300]}", flush=True)
    return expected in result


def passes(name, build, act, size, expected):
    label = f"{name:26}{size:>14,}"
    with tempfile.TemporaryDirectory() as folder:
        if build:
            build(Path(folder), size)
        if not (child := os.fork()):
            try:
                os._exit(not measure(label, act, Path(folder), size, expected))
            finally:
                os._exit(1)
        if status := os.waitpid(child, 0)[1]:
            print(f"{label}  FAILED", flush=True)
        return not status


def main(word=""):
    with tempfile.TemporaryDirectory() as folder:  # imports are not what is measured
        ignore_file(Path(folder), 2)
        nested_schema(folder, 1)
        for _, _, act, *_ in CASES[:-3]:
            act(folder, 0)
    chosen = [(*case[:3], size, case[4]) for case in CASES if word in case[0] for size in case[3]]
    return [passes(*case) for case in chosen].count(False)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

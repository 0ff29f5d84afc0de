"""The first look on many files made from the standard library's source: the first time, and afterwards.

python benchmarks/finding_speed.py [FILES]

It ranks by words alone. The ratio is to reading every file once, in the same run.
"""

import os
import resource
import sys
import sysconfig
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from edge_agent.guidance.first_look import look
from edge_agent.tools.workspace import Workspace


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(count):
    sources = [file.read_bytes()[:8000] for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        root = Path(scratch, "work")
        for number, source in enumerate(islice(cycle(sources), count)):
            (root / f"p{number // 100}").mkdir(parents=True, exist_ok=True)
            (root / f"p{number // 100}/m{number}.py").write_bytes(source)
        reading = seconds(lambda: [len(file.read_bytes()) for file in root.rglob("*.py")])
        for name in ("first", "afterwards"):
            taken = seconds(lambda: look(Workspace(root), "How long may a socket wait before it times out?"))
            print(f"{count:,} files, {name}: {taken:.1f} s, {taken / reading:.1f} times reading them")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)

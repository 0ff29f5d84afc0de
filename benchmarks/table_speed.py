"""Time and peak memory of `query` and `describe` on files of 1 GB, one of each kind. A wrong result fails."""

import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from edge_agent.tools import tables
from edge_agent.tools.workspace import Workspace

BYTES = 1_000_000_000
LINES = {  # the header, and a line with its number and region
    "a.csv": ("id,day,region,amount,note\n", "{0},2024-03-01,{1},1.5,an ordinary remark of some length\n"),
    "b.csv": ("id;day;region;amount;note\n", "{0};21.03.2024;{1};1,5;an ordinary remark of some length\n"),
    "c.jsonl": ("", '{{"id": {0}, "day": "2024-03-01", "region": "{1}", "amount": 1.5}}\n'),
    "d.log": ("", "2024-03-01 10:00:00 INFO request {0} was served region={1} amount=1.5\n"),
}
SQL = "SELECT SUM(amount) FROM data WHERE region = 'north'"


def measured(function, *arguments):
    """The result, the seconds, and the most MB that this process and its children held together."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.Error):
                peak.append(sum(each.memory_info().rss for each in [psutil.Process(), *psutil.Process().children()]))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = function(*arguments)
    done.set()
    return result, time.perf_counter() - start, max(peak) / 1e6


def main():
    wrong = False
    for name, (header, line) in LINES.items():
        with tempfile.TemporaryDirectory() as folder:
            block = "".join(line.format(n, ("North", "South")[n % 2]) for n in range(100_000))
            with open(Path(folder, name), "w") as file:
                file.writelines([header, *[block] * (blocks := BYTES // len(block) + 1)])
            _, overview, _ = measured(tables.describe, Workspace(folder), name)
            result, seconds, peak = measured(tables.query, Workspace(folder), name, SQL)
        right = result.split("\n")[1] == str(75_000 * blocks)
        wrong |= not right
        print(
            f"{name}: describe {overview:.1f} s, query {seconds:.1f} s, {peak:.0f} MB, {'right' if right else result}"
        )
    return wrong


if __name__ == "__main__":
    sys.exit(main())

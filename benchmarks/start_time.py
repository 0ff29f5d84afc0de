"""Time to start, against `import openai`: whole processes, the median of nine, taken in turns."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

COMMANDS = {  # name: (command, the most that it may take of the peer's time)
    "import openai": ([sys.executable, "-c", "import openai"], 1),
    "from edge_agent import ReActAgent, Tools": (
        [sys.executable, "-c", "from edge_agent import ReActAgent, Tools"],
        0.35,
    ),
    "edge-agent --help": ([Path(sys.executable).with_name("edge-agent"), "--help"], 0.5),
}


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    rounds = [[seconds(command) for command, _ in COMMANDS.values()] for _ in range(10)][1:]  # the first fills caches
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    missed = False
    for (name, (_, target)), median in zip(COMMANDS.items(), medians, strict=True):
        print(f"{name:42}{median * 1e3:5.0f} ms  {median / medians[0]:.2f} (at most {target})")
        missed |= median / medians[0] > target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

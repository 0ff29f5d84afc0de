"""`grep` and `search_files` against ripgrep, on 10,000 files made from the standard library's source.

No search is cut short, and both sides must find the same. Ours is a call in a running process, as in a run; ripgrep's
time includes its start. Each figure is the best of seven, taken in turns. A ratio over 5 fails.
"""

import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import cycle
from pathlib import Path

from edge_agent import Tools

FILES = 10_000
GITIGNORE = """
__pycache__/ *.py[cod] *$py.class *.so .Python build/ develop-eggs/ dist/ downloads/ eggs/ .eggs/ lib64/ parts/ sdist/
var/ wheels/ *.egg-info/ *.egg MANIFEST *.manifest *.spec htmlcov/ .tox/ .nox/ .coverage .coverage.* .cache *.cover
coverage.xml .hypothesis/ .pytest_cache/ *.mo *.pot *.log !keep.log db.sqlite3 instance/ docs/_build/ target/ .venv
.ipynb_checkpoints venv/ /site .mypy_cache/ node_modules/ npm-debug.log* .next/ out/ *.tsbuildinfo .DS_Store .idea/
.vscode/* !.vscode/settings.json *.swp *~ **/generated/** /tmp/*.json
""".split()  # noqa: SIM905
SEARCHES = [
    ("grep", {"pattern": "needle_value"}, ["-nF", "needle_value"]),
    ("grep", {"pattern": r"needle_\w+ = \d+", "is_regex": True}, ["-n", r"needle_\w+ = \d+"]),
    ("search_files", {"glob": "*.toml"}, ["--files", "-g", "*.toml"]),
    ("search_files", {"glob": "pkg1*/**/*.toml"}, ["--files", "-g", "pkg1*/**/*.toml"]),
]


def build(root):
    sources = cycle([path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))])
    for number in range(FILES):
        rare = number % 500 == 0
        path = root / f"pkg{number // 500}/part{number // 20 % 25}/module_{number}.{'toml' if rare else 'py'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(next(sources)[: 500 + number * 37 % 15_000] + b"\nneedle_value = 1\n" * rare)
    (root / ".git").mkdir()


def race(root, name, args, flags):
    tools, ours, theirs = Tools(root), [], []
    for _ in range(7):
        start = time.perf_counter()
        found = tools.dispatch(name, args)
        middle = time.perf_counter()
        peer = subprocess.run(["rg", *flags], cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    assert sorted(found.replace(": ", ":").splitlines()) == sorted(peer.stdout.decode().splitlines())
    return min(ours), min(theirs)


def main():
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        build(root := Path(name))
        for ignoring in ("no .gitignore", f"{len(GITIGNORE)} patterns"):
            for tool, args, flags in SEARCHES:
                ours, theirs = race(root, tool, args, flags)
                ratios.append(ours / theirs)
                times = f"{ours * 1e3:5.0f} ms, rg {theirs * 1e3:3.0f} ms"
                print(f"{ignoring:14}{tool:13}{flags[-1]:18}{times}: {ratios[-1]:.1f}x", flush=True)
            (root / ".gitignore").write_text("\n".join(GITIGNORE))
    return int(max(ratios) > 5)


if __name__ == "__main__":
    sys.exit(main())

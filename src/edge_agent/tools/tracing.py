"""Runs a command once more, to learn which lines of the workspace's functions it runs. Python and Node.js can tell."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from .command import run_command

Line = tuple[str, int]  # a path in the workspace, and a line from 0

_TRACER = str(Path(__file__).with_name("tracer"))
_NODE_RUNNER = re.compile(r"\bnode\b[^;&|]*? --test(?!\S)")
_MOST_NAMES = 50
_MOST_BYTES = 50_000_000  # of one process's record
_MOST_SCRIPT_BYTES = 1_000_000


def lines_run(command: str, root: Path, seconds: float, failed: Set[str] = frozenset()) -> dict[str, set[Line]]:
    """By test. Lines that cannot be put down to one test stand under the empty name."""
    if not (failed and _NODE_RUNNER.search(command)):
        return _traced(command, root, seconds, {})
    # Node.js counts by process, so the failed tests run apart from the others. A test runs if its parent matches.
    names = "|".join(re.sub(r"[^\w ]", ".", name) for name in sorted(failed)[:_MOST_NAMES])
    chosen = _NODE_RUNNER.sub(r'\g<0> --test-name-pattern="$TRACED_TESTS"', command)
    return {
        test: _traced(chosen, root, seconds, {"TRACED_TESTS": pattern}).get("", set())
        for test, pattern in ((min(failed), f"^(?:{names})$"), ("the other tests", f"^(?!(?:{names}|<root>|)$)"))
    }


def _traced(command: str, root: Path, seconds: float, given: dict[str, str]) -> dict[str, set[Line]]:
    ran: dict[str, set[Line]] = {}
    with tempfile.TemporaryDirectory(prefix="edge-agent-trace-") as folder:
        variables = given | {
            "PYTHONPATH": os.pathsep.join(filter(None, (_TRACER, os.environ.get("PYTHONPATH")))),
            "TRACED_LINES_ROOT": str(root),
            "TRACED_LINES_FOLDER": folder,
            "NODE_V8_COVERAGE": folder,
        }
        ours = shlex.quote(_TRACER + os.pathsep)
        run_command(re.sub(r"\bPYTHONPATH=", lambda set_: set_[0] + ours, command), root, seconds, variables)
        for file in Path(folder).glob("*.json"):
            with suppress(OSError, ValueError, LookupError, TypeError):  # a process may be killed as it writes
                record = json.loads(file.read_bytes()) if file.stat().st_size < _MOST_BYTES else {}
                by_test = {"": _of_node(record, root)} if file.name.startswith("coverage") else record
                for test, lines in by_test.items():
                    ran.setdefault(test, set()).update((os.path.relpath(path, root), n - 1) for path, n in lines)
    return ran


def _of_node(record: dict[str, Any], root: Path) -> Iterator[tuple[str, int]]:
    """V8 gives nested ranges of UTF-16 units, the outer ones first, with how often each ran."""
    for script in record.get("result", ()):
        file = Path(unquote(urlsplit(script["url"]).path))
        if not file.is_relative_to(root) or "node_modules" in file.parts or not file.is_file():
            continue
        source = file.read_bytes() if file.stat().st_size < _MOST_SCRIPT_BYTES else b""
        has_run = bytearray(len(source))
        for function in script["functions"][1:]:  # the first is the module itself
            for span in function["ranges"]:
                start, stop = span["startOffset"], min(span["endOffset"], len(source))
                has_run[start:stop] = bytes([span["count"] > 0]) * (stop - start)
        start = 0
        for number, line in enumerate(source.decode(errors="replace").split("\n"), 1):
            stop = start + len(line.encode("utf-16-le")) // 2
            if any(has_run[start:stop]):
                yield str(file), number
            start = stop + 1

"""Suites that come as JSON Lines. The keys of a line say what kind of item it is."""

import json
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from ..common import schemas
from ..errors import UsageError
from .loading import describe, read_file
from .tasks import FAILING_TEST, Project, Task


def _buggy_program(item: dict[str, Any]) -> Task:
    project = Project(files=item["files"])
    programs = [
        path for path in project.files if path.endswith(".py") and not fnmatchcase(PurePosixPath(path).name, "test*")
    ]
    if not programs:
        raise UsageError("`files` holds no Python file but tests")
    return Task(
        id=item.get("id", ""),
        kind=FAILING_TEST,
        prompt="The tests fail. Fix the bug in the program, and leave the tests as they are.",
        check="python -m unittest",
        may_change=programs,
        project=project,
    )


def _tool_calls(item: dict[str, Any]) -> Task:
    if not (item["tools"] and item.get("task") and "calls" in item):
        raise UsageError("an item with `tools` needs at least one, a `task`, and `calls`")
    about = {"id": item.get("id", ""), "kind": item.get("kind", "calls"), "prompt": item["task"]}
    task = Task(**about, tools=item["tools"], calls=item["calls"], project=Project())
    for tool in task.tools:
        schemas.check(tool.parameters, f"The schema of the tool {tool.name}")
    return task


# By the key that marks the kind.
_READERS: dict[str, Callable[[dict[str, Any]], Task]] = {"files": _buggy_program, "tools": _tool_calls}


def load_lines(file: Path) -> list[Task]:
    try:
        lines = read_file(file).split("\n")
    except (OSError, UsageError) as error:
        raise UsageError(f"{file}: {error}") from None
    tasks = [_read(line, f"{file}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]
    if not tasks:
        raise UsageError(f"{file} is empty. A suite has one JSON object on each line.")
    return tasks


def _read(line: str, place: str) -> Task:
    try:
        item = json.loads(line)
        for key, reader in _READERS.items():
            if isinstance(item, dict) and key in item:
                return reader(item)
    except ValidationError as error:
        raise UsageError(f"{place}: {describe(error)}") from None
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{place} is not valid JSON: {error}") from None
    raise UsageError(f"{place}: an item must be an object with `id` and `{'` or `'.join(_READERS)}`.")

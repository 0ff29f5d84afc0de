"""Read task files, and refuse a task that could not be checked before any model time is spent on it."""

import importlib.util
import logging
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ..errors import UsageError
from .edits import right_texts
from .tasks import FORMAT_VERSION, Project, Task, TaskEntry, TaskFile
from .workspace import check_size, original_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_FILE_BYTES = 16 * 2**20

SUITES = {"basic": Path(__file__).parent / "suite", "real": Path(__file__).parent / "suite" / "real"}


def load_suite(split: Literal["dev", "held-out", "all"] = "all", suite: str = "basic") -> list[Task]:
    if suite not in SUITES:
        raise UsageError(f"unknown suite {suite!r}: choose {' or '.join(SUITES)}")
    if split == "all":
        return load_suite("dev", suite) + load_suite("held-out", suite)
    if split not in ("dev", "held-out"):
        raise UsageError(f"unknown split {split!r}: choose dev, held-out or all")
    files = sorted((SUITES[suite] / split.replace("-", "_")).glob("*.toml"))
    return [task for file in files if _is_installed(file) for task in load_tasks(file)]


def _is_installed(file: Path) -> bool:
    """A shipped project may be an optional package."""
    package = tomllib.loads(read_file(file)).get("package")
    if package and not importlib.util.find_spec(package):
        logging.getLogger("edge_agent").warning(f"The tasks on {package} are left out. For them: pip install {package}")
        return False
    return True


def load_tasks(file: Path | str) -> list[Task]:
    file = Path(file)
    try:
        return _load(file)
    except ValidationError as error:
        raise UsageError(f"{file}: {describe(error)}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}") from None
    except (OSError, UsageError) as error:
        raise UsageError(f"{file}: {error}") from None


def describe(error: ValidationError) -> str:
    first = error.errors()[0]
    place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
    problem = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
    return f"{place}: {problem}" if place else problem


def read_file(file: Path) -> str:
    with file.open("rb") as stream:
        saved = stream.read(MAX_FILE_BYTES + 1)
    if len(saved) > MAX_FILE_BYTES:
        raise UsageError("it is over 16 MiB: split it, or keep large files in a `folder`")
    try:
        return saved.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text: save it as UTF-8") from None


def _load(file: Path) -> list[Task]:
    data = tomllib.loads(read_file(file))
    if data.get("version") not in (1, FORMAT_VERSION):
        raise UsageError(f"this release reads task files that start with `version = {FORMAT_VERSION}` or `version = 1`")
    parsed = TaskFile.model_validate(data)
    if repeated := [name for name, count in Counter(entry.id for entry in parsed.task).items() if count > 1]:
        raise UsageError(f"two tasks have the id {repeated[0]}")
    if unknown := set(parsed.crlf) - {*parsed.files, *parsed.filler}:
        raise UsageError(f"`crlf` names {min(unknown)}, which is not in `files` or `filler`")
    if parsed.version == 1 and (parsed.release or any(entry.verify or entry.check for entry in parsed.task)):
        raise UsageError("`release`, `verify` and `check` run programs, and need `version = 2`")
    folder = _find_folder(parsed, file)
    project = Project(release=parsed.release, folder=folder, files=parsed.files, filler=parsed.filler, crlf=parsed.crlf)
    held_out = file.resolve().parent in [(suite / "held_out").resolve() for suite in SUITES.values()]
    return [_prepare(entry, project, held_out) for entry in parsed.task]


def _find_folder(parsed: TaskFile, file: Path) -> Path | None:
    if sum(map(bool, (parsed.package, parsed.folder, parsed.release))) > 1:
        raise UsageError("give only one of: `folder`, `package`, `release`")
    if parsed.package:
        spec = importlib.util.find_spec(parsed.package)
        if spec is None or not spec.submodule_search_locations:
            raise UsageError(f"the package {parsed.package} is not installed")
        folder = Path(next(iter(spec.submodule_search_locations)))
    elif parsed.folder:
        folder = (file.parent / parsed.folder.expanduser()).resolve()
        if not folder.is_dir():
            raise UsageError(f"there is no folder {folder}; `folder` is relative to the task file")
    else:
        return None
    check_size(folder)
    return folder


def _prepare(entry: TaskEntry, project: Project, held_out: bool) -> Task:
    fields = dict(entry)
    try:
        if not (project.release or entry.setup):  # `rehearse` checks the others, once they are chosen
            for change in entry.change:
                if not (change.delete or change.same_as):
                    right_texts(change, original_text(project, change.path))
        if entry.answer_in:
            text = original_text(project, entry.answer_in.path) or ""
            fields |= {"answer": [_look_up(entry.answer_in.pattern, text)], "answer_in": None}
    except UsageError as error:
        raise UsageError(f"task {entry.id}: {error}") from None
    return Task(**fields, project=project, held_out=held_out)


def _look_up(pattern: str, text: str) -> str:
    try:
        found = re.search(pattern, text, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"the pattern of `answer_in` is not a regular expression: {error}") from None
    if not (found and found.groups() and found[1] and found[1].strip()):
        raise UsageError("the pattern of `answer_in` must match its file, with the answer in a group")
    return found[1]

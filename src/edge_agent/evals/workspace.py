"""Build a project in a scratch folder, and tell afterwards which files differ."""

import hashlib
import os
import random
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import UsageError
from .edits import right_texts
from .releases import unpacked
from .tasks import MAX_BYTES, MAX_FILES, Filler, Project, Task, WantedChange

_CACHES = {"__pycache__", ".pytest_cache"}
_NOT_COPIED = {".git", ".venv", "node_modules", "__pycache__"}
_SLOT = re.compile(r"\{(?:(n)|(time)|(\d{1,15})-(\d{1,15})|([^{}|]*\|[^{}]*))\}")


def read_text(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "surrogateescape")


def original_text(project: Project, path: str) -> str | None:
    if path in project.files or path in project.filler:
        text = project.files[path] if path in project.files else _fill(path, project.filler[path])
        return text.replace("\n", "\r\n") if path in project.crlf else text
    folder = _folder(project)
    return text_if_any(folder / path) if folder else None


def text_if_any(path: Path) -> str | None:
    return read_text(path) if path.is_file() else None


def check_size(folder: Path) -> None:
    size = 0
    for count, path in enumerate(files_under(folder, _NOT_COPIED), 1):
        size += path.stat().st_size
        if count > MAX_FILES or size > MAX_BYTES:
            raise UsageError(f"{folder} is copied for each task: keep it under {MAX_FILES:,} files and 1 GiB")


def build(project: Project, root: Path) -> None:
    def place(path: Path | str) -> Path:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        return root / path

    if folder := _folder(project):
        for source in files_under(folder, _NOT_COPIED):
            shutil.copyfile(source, place(source.relative_to(folder)))
    for path in (*project.files, *project.filler):
        place(path).write_bytes((original_text(project, path) or "").encode())


def lay_out(task: Task, root: Path) -> None:
    """The project as the task finds it."""
    try:
        build(task.project, root)
        for step in task.setup:
            apply([step], root)
    except (OSError, UsageError) as error:
        raise UsageError(f"could not set up the project of task {task.id}: {error}") from None


def apply(changes: Sequence[WantedChange], root: Path) -> None:
    """Make the changes as one, so that a move may copy a file that it also deletes."""
    texts = {change.path: _text_after(change, root) for change in changes}
    for path, text in texts.items():
        if text is None:
            (root / path).unlink()
        else:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode("utf-8", "surrogateescape"))


def _text_after(change: WantedChange, root: Path) -> str | None:
    source = change.same_as or change.path
    before = text_if_any(root / source)
    if not (change.delete or change.same_as):
        return right_texts(change, before)[0]
    if before is None:
        raise UsageError(f"{source} is not in the project")
    return None if change.delete else before


def drop_caches(root: Path) -> None:
    """What a check leaves is no edit. Stale bytecode could also hide one from the judge."""
    for parent, folders, _ in os.walk(root):
        for name in _CACHES.intersection(folders):
            shutil.rmtree(Path(parent, name), ignore_errors=True)


def fingerprints(root: Path) -> dict[str, bytes]:
    return {path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).digest() for path in files_under(root)}


def files_under(folder: Path, skipped: set[str] | None = None) -> Iterator[Path]:
    """Regular files only: a copied link could lead back to the user's own files."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (skipped or ())]
        yield from (path for name in names if (path := Path(parent, name)).is_file() and not path.is_symlink())


def _folder(project: Project) -> Path | None:
    return unpacked(project.release) if project.release else project.folder


def _fill(path: str, filler: Filler) -> str:
    draw = random.Random(path).random  # the one method whose sequence Python promises to keep

    def fill_slot(slot: re.Match[str], number: int) -> str:
        if slot[1]:
            return str(number)
        if slot[2]:
            second = (number - 1) * 86_400 // filler.lines
            return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        if slot[3]:
            return str(int(slot[3]) + int(draw() * (int(slot[4]) - int(slot[3]) + 1))).zfill(len(slot[3]))
        choices = slot[5].split("|")
        return choices[int(draw() * len(choices))]

    def line(number: int) -> str:
        template = filler.at.get(number, filler.templates[int(draw() * len(filler.templates))])
        return _SLOT.sub(lambda slot: fill_slot(slot, number), template) + "\n"

    return "".join(map(line, range(1, filler.lines + 1)))

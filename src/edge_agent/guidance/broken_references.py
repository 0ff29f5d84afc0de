"""A move breaks the lines that refer to the moved file. The runtime can tell which, and what each must become."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..finding.imports import import_in, redirected, target_of
from ..finding.roles import role_of
from ..finding.syntax import is_code
from .clauses import clauses_of
from .guess import guess
from .hook import Ending, Hook, Menu
from .state import Act, RunState

_EDIT = "edit_file"
_A_FILE = re.compile(r"\w[./]\w")
_LONGEST_LINE = 300
_MOST_TOLD, _MOST_FILES = 5, 2000


class Mend(NamedTuple):
    path: str
    old: str
    new: str | None


class BrokenReferences(Hook):
    _imports: tuple[Mend, ...] = ()
    _mends: tuple[Mend, ...] = ()

    def observe(self, act: Act) -> str | None:
        if not act.result.changes:
            return None
        changes = act.result.changes
        is_edit = not any(change.moved_from or change.created or change.deleted for change in changes)
        # An edit leaves the other files' imports as they were, so the tree need not be read again.
        edited = {change.path for change in changes} if is_edit else None
        kept = [mend for mend in self._imports if edited is not None and mend.path not in edited]
        self._imports = (*_imports(self.run, edited), *kept)
        self._mends = (*self._imports, *_paths(self.run))
        if not self._mends:
            return None
        path, old, new = self._mends[0]
        return f"The move broke a reference in {path}. " + (f"It must become: {new}" if new else f"Mend it: {old}")

    def narrow(self, menu: Menu) -> None:
        """The model may still end the run, since the task may forbid the edit."""
        run = self.run
        schema = next((spec.parameters for spec in run.specs if spec.built_in and spec.name == _EDIT), None)
        if schema and self._mends and self._mends[0].new and run.acts and run.acts[-1].result.changes:
            exact = {name: {"enum": [value]} for name, value in self._mends[0]._asdict().items()}
            menu.calls, menu.blocks = {_EDIT: {**schema, "properties": exact}}, {}

    def conclude(self, ending: Ending) -> None:
        """A passing check shows that the imports work. It does not read a manifest or a readme."""
        left = (mend for mend in self._mends if ending.check != "passed" or mend not in self._imports)
        if (paths := list(dict.fromkeys(mend.path for mend in left))) and self.run.changes:
            ending.change_missing = True
            more = f" and {len(paths) - _MOST_TOLD} more" * (len(paths) > _MOST_TOLD)
            ending.warnings.append(f"The move left a broken reference in {', '.join(paths[:_MOST_TOLD])}{more}.")


def _paths(run: RunState) -> Iterator[Mend]:
    """In files that the task names. In others only if it asks for more than the move, since it may not want that."""
    moved = {c.moved_from: c.path for c in run.changes if c.moved_from and not run.files.exists(c.moved_from)}
    places = run.findings.named
    if moved and not set(places) - moved.keys() and _asks_for_more(run.aim):
        names = [old.encode() for old in moved]
        paths = (path for path in islice(run.files.paths(), _MOST_FILES) if role_of(path) not in ("generated", "data"))
        places = [path for path in paths if any(map(run.files.start(path).__contains__, names))]
    named = (path for path in places if path not in moved.values() and role_of(path) != "history")
    for text in filter(None, map(run.files.text, named if moved else ())):
        for old, new in moved.items():
            written = re.compile(rf"(?<![\w/.-]){re.escape(old)}(?![\w/-]|\.\w)")
            for line in map(str.strip, text.lines):
                if len(line) <= _LONGEST_LINE and written.search(line) and new not in written.sub("", line):
                    yield Mend(text.path, line, new.join(written.split(line)))


def _asks_for_more(aim: str) -> bool:
    """Whether a clause after the move asks for an edit. "And update the links" may read as a rename of no file."""
    clauses = [(guess(clause).kind, clause) for clause in clauses_of(aim[:1000])]
    move = next((at for at, (kind, _) in enumerate(clauses) if kind in ("move", "rename")), 0)
    later = clauses[move + 1 :]
    return any(kind in ("fix", "set") or (kind == "rename" and not _A_FILE.search(text)) for kind, text in later)


def _imports(run: RunState, only_in: set[str] | None) -> Iterator[Mend]:
    """Imports that led to a file before the run's moves, and lead to none now."""
    origins: dict[str, str] = {}
    for change in run.changes:
        if change.moved_from and is_code(change.moved_from):
            origins[change.path] = origins.pop(change.moved_from, change.moved_from)
    if not origins:
        return
    paths = dict.fromkeys(run.files.paths())
    now_at = {origins.get(path, path): path for path in paths}
    names = {posixpath.splitext(part)[0].encode() for origin in origins.values() for part in origin.split("/")[-2:]}
    for path in paths if only_in is None else sorted(only_in):
        if not is_code(path) or role_of(path) == "generated":
            continue
        text = (path in origins or any(map(run.files.start(path).__contains__, names))) and run.files.text(path)
        for line in map(str.strip, text.lines if text else ()):
            if len(line) > _LONGEST_LINE or not (span := import_in(path, line)):
                continue
            name = line[span[0] : span[1]]
            # The second is for a line that was mended after one move, and broken again by the next.
            was = target_of(origins.get(path, path), name, now_at) or target_of(path, name, now_at)
            if was and not target_of(path, name, paths):
                yield Mend(path, line, redirected(path, line, span, was, now_at[was]))

"""Where a new or renamed file goes. Given a bare name, a small model puts it at the top of the project."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace

from ..finding.mentions import written_paths
from ..finding.roles import role_of
from ..finding.words import NAME, telling_words, words_in
from ..protocols.base import ToolCall
from .hook import Hook
from .state import RunState

_MOST_PATHS, _MOST_FOLDERS = 5000, 400
_THE_TOP = re.compile(r"\b(?:root|top)\b", re.IGNORECASE)


def neighbours(run: RunState) -> list[str]:
    """The files of the one folder that the task speaks of."""
    asked, folders = set(telling_words(run.aim.lower())), defaultdict[str, list[str]](list)
    for path in run.findings.paths[:_MOST_PATHS]:
        folders[posixpath.dirname(path)].append(path)
    meant = [name for name in folders if (words := words_in(posixpath.basename(name))) and words[0] in asked]
    meant = [name for name in meant if _is_given_as_the_place(name, run.aim)] or meant
    return folders[meant[0]] if len(meant) == 1 else []


def _is_given_as_the_place(folder: str, aim: str) -> bool:
    name = re.escape(posixpath.basename(folder))
    return bool(re.search(rf"(?i)\b(?:in|into|under|with)(?: \w+){{0,2}} {name}\b|\b{name}(?:/| folder)", aim))


def new_names(run: RunState) -> list[str]:
    """Paths in the task that lead to no file."""
    written = (path for path, _ in written_paths(run.aim[:1000]) if "." in path and not run.files.exists(path))
    known = {posixpath.basename(path) for path in run.findings.paths}
    return [path for path in dict.fromkeys(written) if path not in known]


def likely_paths(run: RunState) -> list[str]:
    """Empty where the model is free to choose. It cannot write a name with spaces unless that is offered."""
    if not (run.guess.kind == "create" and not run.replies and len(names := new_names(run)) == 1):
        return []
    name, beside = names[0], neighbours(run)
    if beside and "/" not in name and not _THE_TOP.search(run.aim):
        folder = posixpath.dirname(beside[0])
        if _is_given_as_the_place(folder, run.aim) or _belongs_beside(name, beside, run.findings.paths):
            return [posixpath.join(folder, name)]
    known = (posixpath.dirname(path) for path in run.findings.paths[:_MOST_FOLDERS])
    folders = dict.fromkeys(["", *known, *NAME.findall(run.aim[:300])]) if " " in name else ()
    return [posixpath.join(folder, name) for folder in folders]


class NewName(Hook):
    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        """A file that is only given another name stays in its folder."""
        run, (path, to) = self.run, (str(call.args.get(name)) for name in ("path", "to"))
        if call.name != "move_file" or "/" in to or "/" not in path or not run.constraint or to not in new_names(run):
            return None
        if path in run.job.task or _THE_TOP.search(run.job.task):
            return None
        return [replace(call, args=call.args | {"to": posixpath.join(posixpath.dirname(path), to)})]


def _belongs_beside(name: str, others: list[str], paths: list[str]) -> bool:
    """Files of its sort stand there, and none at the top."""

    def sort_of(path: str) -> tuple[str, str, bool]:
        base = posixpath.basename(path)
        return posixpath.splitext(base)[1], role_of(base), base.startswith("__")

    at_the_top = {sort_of(path) for path in paths if "/" not in path}
    return sort_of(name) in set(map(sort_of, others)) - at_the_top

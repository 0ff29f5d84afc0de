"""`delete_file` takes one file, but a task may speak of a folder or of a type of file."""

import os
import posixpath
import re
from itertools import islice
from pathlib import Path

from ..common.messages import new_call_id
from ..finding.mentions import words_for_paths
from ..protocols.base import ToolCall
from .hook import Hook, Menu
from .removals import what_is_to_go
from .state import RunState

MOST_FILES = 30
_A_FOLDER = re.compile(r"(?i)\b(?:folder|directory)\b(?! (?:has|holds|contains)\b|['’]s)")
_ENDING = re.compile(r"(?<![\w./])\*?(\.\w+)")


class WholeFolders(Hook):
    _was_spelled_out = False  # in the latest step

    def narrow(self, menu: Menu) -> None:
        """Once the one folder is gone, a model names it again, and the grammar turns that into some other path."""
        run, was_spelled_out, self._was_spelled_out = self.run, self._was_spelled_out, False
        if was_spelled_out and run.changes and _only_describes_a_folder(run):
            menu.calls.pop("delete_file", None)

    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        run, folder = self.run, posixpath.normpath(str(call.args.get("path")))
        if call.name != "delete_file" or not (
            run.changes_files(call) and run.constraint and run.guess.may_be("delete")
        ):
            return None
        files = _files_if_meant_whole(run, folder)
        if not files and _only_describes_a_folder(run):
            files = _files_in(run, folder)  # only the model links it to the task's words, so the ending doubts it
            run.spared.update(files[: MOST_FILES + 1])
        if not 0 < len(files) <= MOST_FILES:
            return None
        self._was_spelled_out = True
        return [ToolCall(call.name, {"path": path}, id=new_call_id()) for path in files]


def rest_of_the_folder(run: RunState) -> list[str]:
    """What is left beside the deleted files, where the task speaks only of their folder.

    It is for the user alone: "the old draft" speaks of `drafts/` too, and a model that is told of the rest deletes it.
    """
    deleted = [change.path for change in run.changes if change.deleted]
    if not deleted or run.was_declined or run.job.history or not set(deleted).isdisjoint(run.findings.named):
        return []
    return list(filter(run.files.exists, _files_if_meant_whole(run, posixpath.dirname(deleted[0]))))


def rest_of_the_type(run: RunState) -> list[str]:
    """What is left after a deletion, where the task speaks of files by their ending alone, as in `*.tmp`."""
    endings = endings_in(run.aim)
    deleted = [change.path for change in run.changes if change.deleted and change.path.lower().endswith(endings)]
    if not deleted or run.was_declined or run.job.history or not set(deleted).isdisjoint(run.findings.named):
        return []
    held_by = words_for_paths(_ENDING.sub("", run.aim))
    said = held_by(deleted[0])
    typed = (path for path in run.findings.paths if path.lower().endswith(endings) and said <= held_by(path))
    return list(filter(run.files.exists, typed))


def endings_in(task: str) -> tuple[str, ...]:
    return tuple(ending.lower() for ending in _ENDING.findall(task))


def _only_describes_a_folder(run: RunState) -> bool:
    """Whether the task asks for one by no word that a folder's name has."""
    held_by, folders = words_for_paths(run.aim), set(map(posixpath.dirname, run.findings.paths))
    return _asks_for_a_folder(run) and not any(held_by(posixpath.basename(folder)) for folder in folders)


def _asks_for_a_folder(run: RunState) -> bool:
    return run.guess.kind == "delete" and bool(_A_FOLDER.search(what_is_to_go(run.aim)))


def _files_in(run: RunState, folder: str) -> list[str]:
    """Where the task asks for a folder, also those that git ignores: enough of them to tell if they are too many."""
    listed = [path for path in run.findings.paths if path.startswith(f"{folder}/")]
    root = run.workspace.root
    walked = os.walk(root / folder) if listed and _asks_for_a_folder(run) else ()
    found = (Path(parent, name).relative_to(root).as_posix() for parent, _, names in walked for name in names)
    return list(dict.fromkeys([*listed, *islice(found, MOST_FILES + 1)]))


def _files_if_meant_whole(run: RunState, folder: str) -> list[str]:
    """None if the task says more of one file than of the folder: it then means that file."""
    files, held_by = _files_in(run, folder), words_for_paths(run.aim)
    said = held_by(folder)
    is_one_meant = any(held_by(path) - said for path in files)
    return files if said and not is_one_meant else []

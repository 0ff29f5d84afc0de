"""`delete_file` takes one file, but a task may speak of a folder or of a type of file."""

import posixpath
import re
from itertools import islice

from ..common.messages import new_call_id
from ..finding.mentions import words_for_paths
from ..protocols.base import ToolCall
from ..tools import walking
from ..tools.disk import remove_empty_folders
from .hook import Ending, Hook, Menu
from .removals import what_is_to_go
from .state import RunState

MOST_FILES = 30
_A_FOLDER = re.compile(r"(?i)\b(?:folder|directory)\b(?! (?:has|holds|contains)\b|['’]s)")
_ENDING = re.compile(r"(?<![\w./])\*?(\.\w+)")


class WholeFolders(Hook):
    def __init__(self, run: RunState) -> None:
        super().__init__(run)
        self._folders: list[str] = []  # that were to go whole
        self._was_spelled_out = False  # in the latest step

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
        is_only_described = not files and _only_describes_a_folder(run)
        files = _files_in(run, folder) if is_only_described else files
        if not 0 < len(files) <= MOST_FILES:
            return None
        if is_only_described:
            run.spared.update(files)  # only the model links it to the task's words, so the ending doubts it
        self._was_spelled_out = True
        self._folders.append(folder)
        return [ToolCall(call.name, {"path": path}, id=new_call_id()) for path in files]

    def conclude(self, ending: Ending) -> None:
        """The folders that are left empty go too. Undoing a deletion makes its folders again."""
        root = self.run.workspace.root
        deleted = (root / change.path for change in self.run.changes if change.deleted)
        above = {parent for path in deleted for parent in path.parents}
        inside = (parent for parent in above if any(parent.is_relative_to(root / it) for it in self._folders))
        remove_empty_folders(sorted(inside, reverse=True))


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
    found = walking.with_ignored(root, root / folder) if listed and _asks_for_a_folder(run) else ()
    return list(dict.fromkeys([*listed, *islice(found, MOST_FILES + 1)]))


def _files_if_meant_whole(run: RunState, folder: str) -> list[str]:
    """None if the task says more of one file than of the folder: it then means that file."""
    files, held_by = _files_in(run, folder), words_for_paths(run.aim)
    said = held_by(folder)
    is_one_meant = any(held_by(path) - said for path in files)
    return files if said and not is_one_meant else []

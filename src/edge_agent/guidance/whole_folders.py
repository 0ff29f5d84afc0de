"""`delete_file` takes one file, but a task may speak of a folder or of a type of file."""

import posixpath
import re

from ..common.messages import new_call_id
from ..finding.mentions import words_for_paths
from ..protocols.base import ToolCall
from .hook import Hook
from .state import RunState

_MOST_FILES = 30
_ENDING = re.compile(r"(?<![\w./])\*?(\.\w+)")


class WholeFolders(Hook):
    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        run, folder = self.run, posixpath.normpath(str(call.args.get("path")))
        if call.name != "delete_file" or not (
            run.changes_files(call) and run.constraint and run.guess.may_be("delete")
        ):
            return None
        files = _files_if_meant_whole(run, folder)
        if not 0 < len(files) <= _MOST_FILES:
            return None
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
    endings = tuple(ending.lower() for ending in _ENDING.findall(run.aim))
    deleted = [change.path for change in run.changes if change.deleted and change.path.lower().endswith(endings)]
    if not deleted or run.was_declined or run.job.history or not set(deleted).isdisjoint(run.findings.named):
        return []
    held_by = words_for_paths(_ENDING.sub("", run.aim))
    said = held_by(deleted[0])
    typed = (path for path in run.findings.paths if path.lower().endswith(endings) and said <= held_by(path))
    return list(filter(run.files.exists, typed))


def _files_if_meant_whole(run: RunState, folder: str) -> list[str]:
    """None if the task says more of one file than of the folder: it then means that file."""
    files = [path for path in run.findings.paths if path.startswith(f"{folder}/")]
    held_by = words_for_paths(run.aim)
    said = held_by(folder)
    is_one_meant = any(held_by(path) - said for path in files)
    return files if said and not is_one_meant else []

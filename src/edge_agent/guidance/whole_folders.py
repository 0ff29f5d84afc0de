"""`delete_file` takes one file. A folder that the task speaks of becomes one call for each of its files."""

import posixpath

from ..common.messages import new_call_id
from ..finding.words import telling_words, words_in
from ..protocols.base import ToolCall
from .hook import Hook

_MOST_FILES = 30


class WholeFolders(Hook):
    def spell_out(self, call: ToolCall) -> list[ToolCall] | None:
        """Not if the task says more of one file than of the folder: it then means that file."""
        run, folder = self.run, posixpath.normpath(str(call.args.get("path")))
        if call.name != "delete_file" or not (
            run.changes_files(call) and run.constraint and run.guess.may_be("delete")
        ):
            return None
        files = [path for path in run.findings.paths if path.startswith(f"{folder}/")]
        asked = set(telling_words(run.aim))
        said = asked.intersection(words_in(folder))
        is_one_meant = any(asked.intersection(words_in(path)) - said for path in files)
        if not said or is_one_meant or len(files) > _MOST_FILES:
            return None
        return [ToolCall(call.name, {"path": path}, id=new_call_id()) for path in files]

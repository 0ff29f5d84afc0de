"""The built-in tools. Each public method is one, declared by its signature, its docstring and its effects."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..errors import ToolError
from . import editing, moving, reading, searching, tables, web
from .matching import left_alone
from .notebooks import in_cells, is_notebook
from .renaming import Renaming
from .spec import Effect, effects
from .workspace import Workspace
from .writing import Write, rewritten


class DefaultKit:
    _workspace: Workspace

    def _change(self, name: str, args: dict[str, Any], plan: Callable[[], list[Write]]) -> list[Write]:
        """Makes the writes that `plan` gives, all or none, with the user's consent."""
        raise NotImplementedError

    def _rewrite(self, name: str, args: dict[str, Any], transform: Callable[[str], str]) -> Write:
        """Applies `transform` to the text of the file `args["path"]`, which is empty for a new file."""
        return self._change(name, args, lambda: [rewritten(self._workspace, args["path"], transform)])[0]

    @effects(Effect.READS)
    def read_file(self, path: str, start: int = 1, end: int | None = None) -> str:
        """Show a file's lines."""
        return reading.read_lines(self._workspace, path, start, end)

    @effects(Effect.READS)
    def grep(self, pattern: str, path: str = ".", is_regex: bool = False) -> str:
        """Find text in files."""
        return searching.grep(self._workspace, pattern, path, is_regex)

    @effects(Effect.READS)
    def search_files(self, glob: str = "*", dir: str = ".") -> str:
        """List files by name."""
        return searching.search_files(self._workspace, glob, dir)

    @effects(Effect.CHANGES_FILES)
    def write_file(self, path: str, content: str, append: bool = False) -> str:
        """Create a file, or append to one."""
        args = {"path": path, "content": content, "append": append}
        change = editing.append if append else editing.overwrite
        write = self._rewrite("write_file", args, lambda text: change(text, content))
        if write.before == write.after:
            return f"{write.path} already has that content."
        return f"{'Created' if write.before is None else 'Appended to' if append else 'Overwrote'} {write.path}."

    @effects(Effect.CHANGES_FILES)
    def edit_file(self, path: str, old: str, new: str, all: bool = False) -> str:
        """Replace old text with new."""
        real = self._workspace.existing(path)
        left: list[str] = []

        def edit(text: str) -> str:
            edited = editing.replace(text, old, new, everywhere=all)
            left[:] = left_alone(text, old)[:5] if all else []
            return edited

        args = {"path": path, "old": old, "new": new, "all": all}
        write = self._rewrite("edit_file", args, partial(in_cells, transform=edit) if is_notebook(real.name) else edit)
        if write.before == write.after:
            raise ToolError("nothing changed. To change only white space, give old exactly as it is in the file.")
        return f"Edited {write.path}." + f" Left as they were: {', '.join(left)}." * bool(left)

    @effects(Effect.NETWORK)
    def web_search(self, query: str, num: int = 5) -> str:
        """Search the web."""
        return web.search(query, num)


class FullKit(DefaultKit):
    @effects(Effect.CHANGES_FILES)
    def move_file(self, path: str, to: str) -> str:
        """Move or rename a file."""
        args = {"path": path, "to": to}
        [write] = self._change("move_file", args, lambda: [moving.moved(self._workspace, path, to)])
        return f"Moved {write.moved_from} to {write.path}."

    @effects(Effect.CHANGES_FILES)
    def delete_file(self, path: str) -> str:
        """Delete a file."""
        [write] = self._change("delete_file", {"path": path}, lambda: [moving.deleted(self._workspace, path)])
        return f"Deleted {write.path}."

    @effects(Effect.CHANGES_FILES)
    def rename(self, old: str, new: str, path: str = ".") -> str:
        """Rename an identifier in every file."""
        renaming = Renaming(self._workspace, old, new, path)
        return renaming.report(self._change("rename", {"old": old, "new": new, "path": path}, renaming.plan))

    @effects(Effect.READS)
    def query(self, path: str, sql: str) -> str:
        """Run SQL on a table or a log. The file is the table `data`."""
        return tables.query(self._workspace, path, sql)


def names_in(kit: type) -> list[str]:
    """The public names of a class and its bases, those of the bases first."""
    names = (name for kind in reversed(kit.__mro__) for name in vars(kind) if not name.startswith("_"))
    return list(dict.fromkeys(names))


KITS = {"default": DefaultKit, "full": FullKit}

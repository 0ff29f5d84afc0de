"""`Tools`: the one table that both protocols, the grammar and every interface read."""

import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from ..common import schemas
from ..common.keys import redact
from ..common.suggest import did_you_mean
from ..errors import ToolError, UsageError
from . import editing, reading, searching, web
from .deadline import Overdue, call_within
from .limits import BODY_CHARS, MAX_RESULT_CHARS, TOOL_SECONDS
from .spec import ToolSpec, spec_of
from .workspace import Workspace
from .writing import Write, rewrite

FILE_WRITERS = ("write_file", "edit_file")
_BUILT_IN = ("read_file", "grep", "search_files", *FILE_WRITERS, "web_search")
DECLINED = "the change was declined"
_CHARS_TO_MASK = 1_000_000

_approved: ContextVar[bool] = ContextVar("approved", default=False)  # inside a tool that the user agreed to whole


@dataclass(frozen=True)
class Approval:
    """What the user is asked to agree to. `diff` is set for a write to a file."""

    tool: str
    args: dict[str, Any]
    diff: str | None = None


class Tools:
    """The file tools, confined to `root`.

    `extra` adds functions as tools, and so do a subclass's public methods. `only` keeps the tools that it names, and
    `read_only` those that change nothing. `approve` is asked before each change: True allows it, while False or a
    reason refuses it. `timeout` limits the seconds of a tool that is not built in.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] = ".",
        *,
        extra: Iterable[Callable[..., Any]] = (),
        only: Iterable[str] | None = None,
        read_only: bool = False,
        allow_secrets: bool = False,
        approve: Callable[[Approval], bool | str] | None = None,
        timeout: float = TOOL_SECONDS,
    ) -> None:
        if timeout <= 0:
            raise UsageError(f"timeout must be more than 0 seconds, not {timeout}.")
        self._workspace = Workspace(root, allow_secrets=allow_secrets)
        self.root = self._workspace.root
        self._read_only, self._approve, self._timeout = read_only, approve, timeout
        specs = {spec.name: spec for spec in (*self._method_specs(), *map(spec_of, extra))}
        for spec in specs.values():
            if spec.given_schema is not None:
                schemas.check(spec.given_schema, f"The schema of the tool {spec.name}")
        kept = list(specs if only is None else only)
        for name in kept:
            if name not in specs:
                raise UsageError(f"There is no tool {name!r} to keep.{did_you_mean(name, specs)}")
        self._specs = {name: spec for name, spec in specs.items() if name in kept}

    def read_file(self, path: str, start: int = 1, end: int | None = None) -> str:
        """Show a file's lines."""
        return reading.read_lines(self._workspace, path, start, end)

    def grep(self, pattern: str, path: str = ".", is_regex: bool = False) -> str:
        """Find text in files."""
        return searching.grep(self._workspace, pattern, path, is_regex)

    def search_files(self, glob: str = "*", dir: str = ".") -> str:
        """List files by name."""
        return searching.search_files(self._workspace, glob, dir)

    def write_file(self, path: str, content: str, append: bool = False) -> str:
        """Create a file, or append to one."""
        args = {"path": path, "content": content, "append": append}
        change = editing.append if append else editing.overwrite
        write = self._rewrite("write_file", args, lambda text: change(text, content))
        if write.before == write.after:
            return f"{write.path} already has that content."
        return f"{'Created' if write.before is None else 'Appended to' if append else 'Overwrote'} {write.path}."

    def edit_file(self, path: str, old: str, new: str, all: bool = False) -> str:
        """Replace old text with new."""
        self._workspace.existing(path)
        args = {"path": path, "old": old, "new": new, "all": all}
        write = self._rewrite("edit_file", args, lambda text: editing.replace(text, old, new, everywhere=all))
        if write.before == write.after:
            raise ToolError("nothing changed. To change only white space, give old exactly as it is in the file.")
        return f"Edited {write.path}."

    def web_search(self, query: str, num: int = 5) -> str:
        """Search the web."""
        return web.search(query, num)

    @property
    def specs(self) -> list[ToolSpec]:
        """The tools on offer now."""
        offered = (spec for spec in self._specs.values() if spec.read_only or not self._read_only)
        return [spec for spec in offered if not _lacks_key(spec)]

    def dispatch(self, name: str, args: dict[str, Any]) -> str:
        """Runs a tool for a model. It never raises: a failure is text that starts with `ERROR`."""
        try:
            return _fitted(self._call(name, args))
        except Overdue:
            return f"ERROR: {name} did not finish within {self._timeout:g} seconds."
        except (Exception, SystemExit) as error:
            try:
                return _fitted(f"ERROR: {_describe(error)}")
            except UsageError as unreadable_keys:
                return f"ERROR: {unreadable_keys}"

    def _resolve(self, path: str) -> Path:
        """The real path of a file in the workspace. Raises `ToolError` for any other, and for a file of secrets."""
        return self._workspace.resolve(path)

    def _without_changes(self) -> "Tools":
        """A read-only twin, whose methods are bound to it and not to us."""
        twin = copy(self)
        twin._read_only = True
        twin._specs = {
            name: replace(spec, function=MethodType(spec.function.__func__, twin))
            if isinstance(spec.function, MethodType) and spec.function.__self__ is self
            else spec
            for name, spec in self._specs.items()
        }
        return twin

    def _method_specs(self) -> Iterable[ToolSpec]:
        added = (name for kind in reversed(type(self).__mro__) for name in vars(kind) if not hasattr(Tools, name))
        for name in dict.fromkeys((*_BUILT_IN, *added)):
            member = inspect.getattr_static(self, name)
            if not name.startswith("_") and isinstance(member, FunctionType | staticmethod | classmethod):
                spec = spec_of(getattr(self, name))
                yield replace(spec, read_only=name not in FILE_WRITERS) if name in _BUILT_IN else spec

    def _call(self, name: str, args: dict[str, Any]) -> str:
        spec = self._specs.get(name)
        if spec is None:
            names = [spec.name for spec in self.specs]
            raise ToolError(f"unknown tool {name!r}.{did_you_mean(str(name), names)} The tools: {', '.join(names)}.")
        if _lacks_key(spec):
            raise ToolError(web.DISABLED)
        if self._read_only and not spec.read_only:
            raise ToolError(f"{name} is not available: this run is read-only.")
        if not isinstance(args, dict):
            raise ToolError(f"the arguments must be a JSON object. Usage: {spec.prompt_line()}")
        values = spec.validate(args)
        if _is_ours(spec):
            return str(spec.function(**values))  # ours bound their own time, and ask with a diff
        if not spec.read_only:
            self._ask(Approval(name, args))
        token = _approved.set(not spec.read_only)
        try:
            return _as_text(call_within(self._timeout, lambda: spec.function(**values)))
        finally:
            _approved.reset(token)

    def _rewrite(self, name: str, args: dict[str, Any], transform: Callable[[str], str]) -> Write:
        if self._read_only:
            raise ToolError(f"{name} is not available: this run is read-only.")
        return rewrite(
            self._workspace, args["path"], transform, lambda write: self._ask(Approval(name, args, write.change.diff))
        )

    def _ask(self, approval: Approval) -> None:
        if self._approve is None or _approved.get():
            return
        verdict = self._approve(approval)
        if isinstance(verdict, str) or not verdict:
            raise ToolError(f"{DECLINED}{f': {verdict}' if verdict else '.'}")


def _is_ours(spec: ToolSpec) -> bool:
    return getattr(spec.function, "__func__", None) is vars(Tools).get(spec.name, NotImplemented)


def _lacks_key(spec: ToolSpec) -> bool:
    return spec.name == "web_search" and _is_ours(spec) and not web.web_search_available()


def _as_text(result: Any) -> str:
    if result is None or isinstance(result, str):
        return "Done." if result is None else result
    from pydantic_core import to_jsonable_python

    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, bytes | Iterator) else to_jsonable_python(value, fallback=str)

    return json.dumps(result, ensure_ascii=False, default=plain)


def _fitted(result: str) -> str:
    """Masked before it is cut, so that the cut cannot leave half a key."""
    text, unseen = redact(result[:_CHARS_TO_MASK]), max(len(result) - _CHARS_TO_MASK, 0)
    if len(text) > MAX_RESULT_CHARS or unseen:
        left = max(len(text) - BODY_CHARS, 0) + unseen
        text = f"{text[:BODY_CHARS]}\n[Cut: {left:,} more characters. Ask for less at a time.]"
    return text.encode(errors="replace").decode() or "(no output)"


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {os.path.basename(str(error.filename))}' if error.filename else ''}."
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"


def tool_names() -> list[str]:
    """The default tool kit's names."""
    return [spec.name for spec in Tools("/").specs]


def tool_docs() -> str:
    """The default tool kit as the text protocol's prompt lists it."""
    return "\n".join(spec.prompt_line() for spec in Tools("/").specs)


def openai_schemas() -> list[dict[str, Any]]:
    """The default tool kit as the native protocol sends it."""
    return [json.loads(json.dumps(spec.openai_schema())) for spec in Tools("/").specs]

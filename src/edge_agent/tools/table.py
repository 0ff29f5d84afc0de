"""`Tools`: the one table that both protocols, the grammar and every interface read."""

import inspect
import json
import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from ..common import schemas
from ..common.suggest import did_you_mean
from ..errors import ToolError, UsageError
from . import web
from .deadline import Overdue, call_within
from .kits import KITS, DefaultKit, FullKit, names_in
from .limits import TOOL_SECONDS
from .results import DECLINED, Declined, Result
from .spec import ToolSpec, spec_of
from .workspace import Workspace
from .writing import Made, Write, carry_out, watching

_approved: ContextVar[bool] = ContextVar("approved", default=False)  # inside a tool that the user agreed to whole
_dispatched: ContextVar[Result | None] = ContextVar("dispatched", default=None)  # the latest, with its type


@dataclass(frozen=True)
class Approval:
    """What the user is asked to agree to. `diff` is set for a change to files."""

    tool: str
    args: dict[str, Any]
    diff: str | None = None


class Tools(FullKit):
    """The file tools, confined to `root`.

    `kit="full"` offers more of them. `extra` adds functions as tools, and so do a subclass's public methods. `only`
    keeps the tools that it names, and `read_only` those that change nothing. `protect` holds globs of files that may
    not be changed. `approve` is asked before each change: True allows it, while False or a reason refuses it. `timeout`
    limits the seconds of a tool that is not built in.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] = ".",
        *,
        kit: str = "default",
        extra: Iterable[Callable[..., Any]] = (),
        only: Iterable[str] | None = None,
        read_only: bool = False,
        protect: Iterable[str] = (),
        allow_secrets: bool = False,
        approve: Callable[[Approval], bool | str] | None = None,
        timeout: float = TOOL_SECONDS,
    ) -> None:
        if timeout <= 0:
            raise UsageError(f"timeout must be more than 0 seconds, not {timeout}.")
        if kit not in KITS:
            raise UsageError(f"There is no tool kit {kit!r}. Choose {' or '.join(map(repr, KITS))}.")
        self._workspace = Workspace(root, allow_secrets=allow_secrets).protecting(protect)
        self.root = self._workspace.root
        self._read_only, self._approve, self._timeout = read_only, approve, timeout
        self._is_full = kit == "full" and only is None
        specs = {spec.name: spec for spec in (*self._method_specs(KITS[kit]), *map(spec_of, extra))}
        for spec in specs.values():
            if spec.given_schema is not None:
                schemas.check(spec.given_schema, f"The schema of the tool {spec.name}")
        kept = list(specs if only is None else only)
        for name in kept:
            if name not in specs:
                raise UsageError(f"There is no tool {name!r} to keep.{did_you_mean(name, specs)}")
        self._specs = {name: spec for name, spec in specs.items() if name in kept}

    def __init_subclass__(cls, **options: Any) -> None:
        """A mixin's own `query` is its tool even where `Tools` comes first among the bases."""
        super().__init_subclass__(**options)
        for base in cls.__mro__[cls.__mro__.index(DefaultKit) + 1 :]:
            for name in vars(base).keys() & names_in(FullKit):
                if inspect.getattr_static(cls, name) is vars(FullKit).get(name):
                    setattr(cls, name, vars(base)[name])

    @property
    def specs(self) -> list[ToolSpec]:
        """The tools on offer now."""
        offered = (spec for spec in self._specs.values() if spec.read_only or not self._read_only)
        return [spec for spec in offered if not _lacks_key(spec)]

    def dispatch(self, name: str, args: dict[str, Any]) -> str:
        """Runs a tool for a model. It never raises: a failure is text that starts with `ERROR`."""
        try:
            result = self._call(name, args)
        except Overdue:
            result = Result.of_error(ToolError(f"{name} did not finish within {self._timeout:g} seconds."))
        except (Exception, SystemExit) as error:
            result = Result.of_error(error)
        _dispatched.set(result)
        return result.text

    def _run(self, name: str, args: dict[str, Any]) -> Result:
        """`dispatch`, which a subclass may have replaced, with a typed result."""
        made = Made()
        with watching(made):
            text = self.dispatch(name, args)
        ours = _dispatched.get()
        result = ours if ours and ours.text is text else Result.of_wording(text)
        return replace(result, changes=[write.change for write in made.writes], writes=made.writes)

    def _resolve(self, path: str) -> Path:
        """The real path of a file in the workspace. Raises `ToolError` for any other, and for a file of secrets."""
        return self._workspace.resolve(path)

    def _with(
        self, *, read_only: bool = False, protect: Iterable[str] = (), built_in: Iterable[Callable[..., str]] = ()
    ) -> "Tools":
        """A twin with more limits or more tools of ours, whose methods are bound to it and not to us."""
        twin = copy(self)
        twin._read_only = self._read_only or read_only
        twin._workspace = self._workspace.protecting(protect)
        twin._specs = {
            name: replace(spec, function=MethodType(spec.function.__func__, twin))
            if isinstance(spec.function, MethodType) and spec.function.__self__ is self
            else spec
            for name, spec in self._specs.items()
        }
        for spec in map(spec_of, built_in):
            twin._specs.setdefault(spec.name, replace(spec, built_in=True))
        return twin

    def _method_specs(self, kit: type) -> Iterable[ToolSpec]:
        for name in names_in(type(self)):
            member, ours = inspect.getattr_static(self, name), getattr(FullKit, name, None)
            if name in vars(Tools) or not isinstance(member, FunctionType | staticmethod | classmethod):
                continue
            spec = spec_of(getattr(self, name))
            if member is ours:
                if hasattr(kit, name):
                    yield replace(spec, built_in=True)
            elif ours and name in vars(DefaultKit) and spec_of(ours).read_only:
                yield replace(spec, effects=spec_of(ours).effects)  # a reader of one's own is still a reader
            else:
                yield spec

    def _call(self, name: str, args: dict[str, Any]) -> Result:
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
        if spec.changes_only_files or (spec.built_in and spec.read_only):
            return Result.of_value(spec.function(**values))  # these bound their own time, and ask with a diff
        if not spec.read_only:
            self._ask(Approval(name, args))
        token = _approved.set(not spec.read_only)
        try:
            return Result.of_wording(Result.of_value(call_within(self._timeout, lambda: spec.function(**values))).text)
        finally:
            _approved.reset(token)

    def _change(self, name: str, args: dict[str, Any], plan: Callable[[], list[Write]]) -> list[Write]:
        if self._read_only:
            raise ToolError(f"{name} is not available: this run is read-only.")
        return carry_out(plan, lambda diff: self._ask(Approval(name, args, diff)))

    def _ask(self, approval: Approval) -> None:
        if self._approve is None or _approved.get():
            return
        verdict = self._approve(approval)
        if isinstance(verdict, str) or not verdict:
            raise Declined(f"{DECLINED}{f': {verdict}' if verdict else '.'}")


def _lacks_key(spec: ToolSpec) -> bool:
    return spec.name == "web_search" and spec.built_in and not web.web_search_available()


def tool_names() -> list[str]:
    """The default tool kit's names."""
    return [spec.name for spec in Tools("/").specs]


def tool_docs() -> str:
    """The default tool kit as the text protocol's prompt lists it."""
    return "\n".join(spec.prompt_line() for spec in Tools("/").specs)


def openai_schemas() -> list[dict[str, Any]]:
    """The default tool kit as the native protocol sends it."""
    return [json.loads(json.dumps(spec.openai_schema())) for spec in Tools("/").specs]

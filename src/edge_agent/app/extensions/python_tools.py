"""`@tool` functions from a user's files and from installed packages."""

import os
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ...common.keys import redact
from ...errors import UsageError
from ...tools.spec import ToolSpec, spec_of
from ..config import read_text

ENTRY_POINTS = "edge_agent.tools"

Functions = tuple[Callable[..., Any], ...]


def file_tools(path: str) -> Functions:
    return _load_file(os.path.realpath(path))


@cache
def _load_file(path: str) -> Functions:
    source = read_text(path, "the tool file")
    module = ModuleType(f"<{path}>")  # a name that cannot shadow a real module
    module.__file__ = path
    sys.modules[module.__name__] = module  # where dataclasses and pydantic look up its names
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [f", line {f.lineno}" for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        raise UsageError(f"The tool file {path}{''.join(lines[-1:])} failed to load: {_cause(error)}") from None
    if functions := _declared(module):
        return functions
    raise UsageError(f"{Path(path).name} has no tools. Mark a function with @tool, from edge_agent.")


@cache
def installed_tools() -> Functions:
    """An entry point names a function, or a module of `@tool` functions."""
    from importlib.metadata import entry_points

    functions: list[Callable[..., Any]] = []
    for point in entry_points(group=ENTRY_POINTS):
        try:
            target = point.load()
            functions += _declared(target) if isinstance(target, ModuleType) else [_checked(target)]
        except (Exception, SystemExit) as error:
            package = point.dist.name if point.dist else point.value
            raise UsageError(f"The tools of {package} failed to load: {_cause(error)}. Mend or uninstall it.") from None
    return tuple(functions)


def _declared(module: ModuleType) -> Functions:
    return tuple(_checked(f) for f in vars(module).values() if isinstance(getattr(f, "__tool__", None), ToolSpec))


def _checked(function: Callable[..., Any]) -> Callable[..., Any]:
    spec_of(function).prompt_line()  # so that a type that has no schema is reported now
    return function


def _cause(error: BaseException) -> str:
    return redact(f"{type(error).__name__}: {error}")

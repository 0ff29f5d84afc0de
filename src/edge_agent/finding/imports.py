"""Where an import leads: Python's dotted modules, and the quoted relative paths of JavaScript, C and their like."""

import ast
import posixpath
import re
import warnings
from collections.abc import Container
from typing import NamedTuple

_DOTTED = re.compile(r"\s*(?:from\s+([\w.]+)(?=\s+import\b)|import\s+([\w.]+))")
_QUOTED = re.compile(r"""(?:\b(?:from|import|require)\s*\(?\s*["'](\.[^"'\n]*)|#\s*include\s*"([^"\n]+))(?=["'])""")
_SCRIPTS = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".json")


class Import(NamedTuple):
    name: str  # that it binds
    line: str  # that imports this name alone
    is_relative: bool
    stop: int  # the line after its statement


def imports_in(code: str) -> list[Import]:
    """Those that open a Python file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    found = []
    for node in module.body[ast.get_docstring(module) is not None :]:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            break
        dots = "." * node.level if isinstance(node, ast.ImportFrom) else ""
        start = f"from {dots}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            line = f"{start}import {ast.unparse(alias)}"
            found.append(Import(alias.asname or alias.name, line, bool(dots), node.end_lineno or node.lineno))
    return found


def import_in(path: str, line: str) -> tuple[int, int] | None:
    """The span of what a line imports."""
    match = _DOTTED.match(line) if path.endswith(".py") else _QUOTED.search(line)
    return match.span(match.lastindex or 0) if match else None


def target_of(path: str, name: str, paths: Container[str]) -> str | None:
    """The file among `paths` that `path` gets by importing `name`."""
    folder = posixpath.dirname(path)
    if path.endswith(".py"):
        dots = len(name) - len(name.lstrip("."))
        roots = [posixpath.join(folder, *[".."] * (dots - 1))] if dots else ["", "src", folder]
        bases = [posixpath.join(root, *name[dots:].split(".")) for root in roots]
        tried = [base + end for base in bases for end in (".py", "/__init__.py")]
    else:
        base = posixpath.join(folder, name)
        tried = [base, *(base + index + end for index in ("", "/index") for end in _SCRIPTS)]
        tried += [base.removesuffix(".js") + end for end in (".ts", ".tsx") if base.endswith(".js")]
    return next((found for found in map(posixpath.normpath, tried) if found in paths), None)


def redirected(path: str, line: str, span: tuple[int, int], was: str, target: str) -> str | None:
    """The line, importing `target` as it imported `was`. None where the lines that use the import must change too."""
    old = line[span[0] : span[1]]
    before, after = line[: span[0]], line[span[1] :]
    relative = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}")
    if not path.endswith(".py"):
        suffix = posixpath.splitext(old)[1]
        new = posixpath.splitext(relative)[0] + (suffix if suffix in _SCRIPTS or target.endswith(suffix) else "")
        return before + "./" * (old.startswith(".") and not new.startswith("../")) + new + after
    root = was.rpartition(old.replace(".", "/"))[0]
    parts = (relative if old.startswith(".") else target.removeprefix(root)).removesuffix(".py").split("/")
    new = "." * (old.startswith(".") + parts.count("..")) + ".".join(p for p in parts if p not in ("..", "__init__"))
    if before.startswith("import") and not after.startswith(" as "):
        return None if "." in old else f"{before}{new} as {old}{after}"
    return before + new + after

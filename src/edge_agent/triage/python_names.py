"""What the names in one Python file stand for, and where it uses those of packages and advisories."""

import ast
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

from .findings import Place, Site
from .usage import Usage

_MAX_BASES = 4


def dotted(node: ast.AST) -> str:
    """`a.b().c` as "a.b.c". What is no name becomes "?"."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Call):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.value if isinstance(node, ast.Attribute) else node.func
    return ".".join([node.id if isinstance(node, ast.Name) else "?", *reversed(parts)])


class Names:
    def __init__(self, usage: Usage, place_of: Callable[[int], Place], nodes: dict[type, list[Any]]) -> None:
        self._usage = usage
        self._place_of = place_of
        self._nodes = nodes
        self._class_at: dict[int, str] = {}  # by line
        self.bound: dict[str, set[str]] = defaultdict(set)

    def meanings(self, name: str) -> list[str]:
        head, dot, rest = name.partition(".")
        if head == "self":
            attribute, dot, rest = rest.partition(".")
            head = f"self.{attribute}"
        return [meaning + dot + rest for meaning in self.bound.get(head, ())]

    def bind_classes(self) -> None:
        """A subclass stands for its bases, whose methods it has."""
        for node in sorted(self._nodes[ast.ClassDef], key=lambda node: node.lineno):
            if bases := sorted(meaning for base in node.bases for meaning in self.meanings(dotted(base))):
                self.bound[node.name].update(bases[:_MAX_BASES])
            self._class_at.update(dict.fromkeys(range(node.lineno, node.end_lineno + 1), node.name))

    def record(self) -> None:
        usage, nodes, wanted = self._usage, self._nodes, self._usage.wanted
        called = set()
        for node in nodes[ast.Call]:
            called.add(node.func)
            name = dotted(node.func)
            meanings = self._add(name, node, "call")
            last = name.rpartition(".")[2]
            if last in wanted and not meanings:
                for star in self.bound.get("*", ()) if name == last else ():
                    self._add_meaning(star[:-1] + name, node, "call")
            if last in wanted and name != last and (not meanings or meanings[0].startswith(".")):
                usage.names[last].append(Site(self._place_of(node.lineno), "call", name))
            for keyword in node.keywords:
                if keyword.arg in wanted:
                    what = f"{min(meanings, default=name)}({keyword.arg}=)"
                    usage.names[keyword.arg].append(Site(self._place_of(node.lineno), "option", what))
        for node in nodes[ast.Attribute]:
            if node.attr in wanted and node not in called:
                self._uncalled(node.attr, node)
        for node in nodes[ast.Name]:
            if (node.id in wanted or node.id in self.bound) and node not in called:
                self._uncalled(node.id, node)
        definitions = nodes[ast.FunctionDef] + nodes[ast.AsyncFunctionDef] + nodes[ast.ClassDef]
        usage.defined |= wanted.intersection(node.name for node in definitions)
        if wanted:
            usage.bindings.setdefault(self._place_of(1).file, dict(self.bound))

    def _uncalled(self, last: str, node: ast.Name | ast.Attribute) -> None:
        """A base class, a decorator, a function that is handed on, or a setting."""
        name, wanted = dotted(node), self._usage.wanted
        if isinstance(node.ctx, ast.Store):
            if last in wanted and (last.isupper() or name != last or node.lineno in self._class_at):
                self._usage.names[last].append(Site(self._place_of(node.lineno), "setting", name))
        elif any(meaning.rpartition(".")[2] in wanted for meaning in self.meanings(name)):
            self._add(name, node, "reference")

    def _add(self, name: str, node: ast.expr, kind: Literal["call", "reference"]) -> list[str]:
        meanings = self.meanings(name)
        head, dot, rest = name.partition(".")
        if not meanings and rest and head in ("self", "cls", "super") and node.lineno in self._class_at:
            meanings = self.meanings(self._class_at[node.lineno] + dot + rest)
        for meaning in meanings:
            self._add_meaning(meaning, node, kind)
        return meanings

    def _add_meaning(self, meaning: str, node: ast.expr, kind: Literal["call", "reference"]) -> None:
        top = meaning.partition(".")[0]
        if top not in sys.stdlib_module_names:
            self._usage.code[top.lower()].append(Site(self._place_of(node.lineno), kind, meaning))

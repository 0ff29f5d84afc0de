"""The languages that we can parse: their definitions, their comments, and whether a text is valid."""

import ast
import builtins
import configparser
import importlib
import json
import os
import symtable
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_PARSED_CHARS = 1_000_000  # a parser needs some 300 times the text in memory
MAX_COMMENT_RUN = 500  # lines; the Python grammar reads the rest of a run again at each of its lines

# A module of the `tree_sitter_*` packages, and its function where that is not `language`.
_GRAMMARS = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript:language_typescript"),
    **dict.fromkeys((".c", ".h"), "c"),
    **dict.fromkeys((".cc", ".cpp", ".cxx", ".hpp"), "cpp"),
    **dict.fromkeys((".sh", ".bash"), "bash"),
    ".tsx": "typescript:language_tsx",
    ".php": "php:language_php",
    ".cs": "c_sharp",
    ".go": "go",
    ".java": "java",
    ".rb": "ruby",
    ".rs": "rust",
}
_FUNCTIONS = frozenset(
    [
        "function_definition",
        "function_declaration",
        "generator_function_declaration",
        "method_definition",
        "method_declaration",
        "constructor_declaration",
        "function_item",
        "method",
        "singleton_method",
    ]
)
_CONTAINERS = frozenset(
    [
        "class_definition",
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "enum_declaration",
        "class",
        "class_specifier",
        "impl_item",
        "trait_item",
        "struct_item",
        "enum_item",
        "mod_item",
        "type_spec",
    ]
)
_BINDINGS = frozenset(("assignment_expression", "variable_declarator", "pair", "field_definition"))
_FUNCTION_VALUES = frozenset(("function_expression", "arrow_function", "generator_function"))
_WRAPPERS = frozenset(
    [
        "decorated_definition",
        "export_statement",
        "expression_statement",
        "lexical_declaration",
        "variable_declaration",
        "assignment_expression",
        "template_declaration",
        "type_declaration",
    ]
)


@dataclass(frozen=True)
class Definition:
    name: str
    lines: range  # from 0, with its decorators
    signature: int  # the line that names it
    is_function: bool
    parent: "Definition | None" = None


@dataclass
class Outline:
    definitions: list[Definition] = field(default_factory=list)  # in the order of the file
    comments: list[range] = field(default_factory=list)  # whole lines, docstrings too


def is_code(path: str) -> bool:
    return _suffix(path) in _GRAMMARS


def outline(path: str, text: str) -> Outline:
    found = Outline()
    root = _parse(path, text)
    lines = text.split("\n") if root else []
    pending: list[tuple[Node, Definition | None]] = [(root, None)] if root else []
    while pending:
        node, parent = pending.pop()
        if "comment" in node.type or _is_docstring(node):
            span = _lines(node)
            if len(lines[span.start]) - len(lines[span.start].lstrip()) == node.start_point[1]:
                joins = "comment" in node.type and found.comments and found.comments[-1].stop == span.start
                found.comments.append(range(found.comments.pop().start, span.stop) if joins else span)
            continue
        if definition := _definition(node, parent):
            found.definitions.append(parent := definition)
        if definition or len(_lines(node)) > 1 or node.type in _WRAPPERS or node is root or node.type == "block":
            pending += [(child, parent) for child in reversed(node.named_children)]
    return found


def syntax_error(path: str, text: str) -> str | None:
    """None also where we have no parser for the file, or it is too large to parse."""
    suffix = _suffix(path)
    if len(text) > MAX_PARSED_CHARS * (20 if suffix in (".json", ".ipynb") else 1):
        return None
    try:
        if suffix in (".py", ".pyi"):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                compile(text, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        elif suffix in (".json", ".ipynb"):
            json.loads(text)
        elif suffix == ".toml":
            importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "tomli").loads(text)
        elif suffix == ".ini":
            configparser.RawConfigParser(allow_no_value=True).read_string(text, path)
        elif suffix in (".yml", ".yaml"):
            return _yaml_error(text)
    except SyntaxError as error:
        return f"{error.msg}, line {error.lineno}"
    except (ValueError, configparser.Error, RecursionError, MemoryError) as error:
        return str(error)
    return None if suffix in (".py", ".pyi") else next(_grammar_errors(path, text), None)


def error_count(path: str, text: str) -> int:
    """A grammar also trips over macros and newer syntax, so only a rise in the number tells of a broken edit."""
    if is_code(path) and _suffix(path) not in (".py", ".pyi"):
        return sum(1 for _ in _grammar_errors(path, text))
    return int(syntax_error(path, text) is not None)


def undefined_names(path: str, text: str) -> set[str]:
    """Of Python alone: the global names that the text uses and never binds."""
    if _suffix(path) != ".py" or len(text) > MAX_PARSED_CHARS or "import *" in text or syntax_error(path, text):
        return set()
    try:
        tables = [symtable.symtable(text, path, "exec")]
    except SyntaxError:
        return set()
    for table in tables:
        tables += table.get_children()
    symbols = [s for table in tables for s in table.get_symbols() if table is tables[0] or s.is_global()]
    bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()} | set(dir(builtins))
    return {s.get_name() for s in symbols if s.is_referenced() and not s.get_name().startswith("__")} - bound


def without_comments(path: str, text: str) -> list[bytes]:
    """The text's lines that hold more than comments and docstrings, without those."""
    root, data = _parse(path, text), bytearray(text.encode(errors="replace"))
    pending = [root] if root else []
    while pending:  # from the end, so that no place moves
        node = pending.pop()
        if "comment" in node.type or _is_docstring(node):
            del data[node.start_byte : node.end_byte]
        else:
            pending += node.children
    return [bytes(line.rstrip()) for line in data.splitlines() if line.strip()]


def _grammar_errors(path: str, text: str) -> Iterator[str]:
    root = _parse(path, text)
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield f"{f'{node.type} is missing' if node.is_missing else 'unexpected text'}, line {_lines(node)[0] + 1}"
        elif node.has_error:
            pending += reversed(node.children)


def _yaml_error(text: str) -> str | None:
    import yaml

    try:
        for _ in yaml.parse(text):
            pass
    except yaml.YAMLError as error:
        return " ".join(str(error).split())[:200]
    return None


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _parse(path: str, text: str) -> "Node | None":
    if not is_code(path) or len(text) > MAX_PARSED_CHARS:
        return None
    if _GRAMMARS[_suffix(path)] == "python" and _longest_comment_run(text) > MAX_COMMENT_RUN:
        return None
    from tree_sitter import Parser

    return Parser(_language(_GRAMMARS[_suffix(path)])).parse(text.encode(errors="replace")).root_node


def _longest_comment_run(text: str) -> int:
    lines = filter(None, map(str.lstrip, text.split("\n")))
    return max((len(list(run)) for first, run in groupby(line[0] for line in lines) if first == "#"), default=0)


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    module, _, function = grammar.partition(":")
    return Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function or "language")())


def _lines(node: "Node") -> range:
    return range(node.start_point[0], max(node.end_point[0] + (node.end_point[1] > 0), node.start_point[0] + 1))


def _is_docstring(node: "Node") -> bool:
    return node.type == "expression_statement" and node.child_count == 1 and node.children[0].type == "string"


def _is_named_argument(node: "Node") -> bool:
    return node.type == "function_expression" and node.parent is not None and node.parent.type == "arguments"


def _definition(node: "Node", parent: Definition | None) -> Definition | None:
    if node.type in _BINDINGS:
        value = node.child_by_field_name("right") or node.child_by_field_name("value")
        if not (value and value.type in _FUNCTION_VALUES):
            return None
    elif node.type not in _FUNCTIONS and node.type not in _CONTAINERS and not _is_named_argument(node):
        return None
    named = node
    fields = ("name", "declarator", "left", "key", "property", "type")
    while inner := next(filter(None, map(named.child_by_field_name, fields)), None):
        named = inner
    if named is node:
        return None
    whole = node
    while whole.parent and whole.parent.type in _WRAPPERS:
        whole = whole.parent
    name = (named.text or b"").decode(errors="replace").strip("\"'")
    return Definition(name, _lines(whole), named.start_point[0], node.type not in _CONTAINERS, parent)

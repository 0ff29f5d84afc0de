"""Imports, calls and strings, from a Python file's syntax tree. Scopes are ignored: a name means all it is bound to."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from .findings import Place
from .python_names import Names, dotted
from .shell import scan_command, scan_inline_python
from .usage import Usage

# Functions that import the module named by their first argument, whatever they are reached through.
_IMPORTERS = {"__import__", "import_module", "import_string", "import_object", "run_module", "resolve_name"}
_IMPORTERS |= {"importorskip", "find_spec", "import_from_string", "symbol_by_name", "load_object", "lazy_import"}
_LOADERS = {
    **dict.fromkeys(("exec_module", "load_module", "load_source", "run_path", "execfile"), "code loaded from a path"),
    **dict.fromkeys(("entry_points", "iter_entry_points", "load_entry_point"), "plugins loaded by entry point"),
    **dict.fromkeys(("load_setuptools_entrypoints", "ExtensionManager"), "plugins loaded by entry point"),
}
_EVALUATORS = {"exec", "eval", "builtins.exec", "builtins.eval", "__builtins__.exec", "__builtins__.eval"}
_UNPICKLERS = re.compile(
    r"(?:_?pickle|cPickle|dill|cloudpickle|joblib|torch)\.(?:loads?|Unpickler)|pandas\.read_pickle|shelve\.open"
    r"|jsonpickle\.decode"
)
_SPAWNERS = re.compile(
    r"subprocess\.(?:run|call|check_\w+|Popen|get\w+)|os\.(?:system|popen|exec\w+|spawn\w+)|.*_subprocess_\w+"
)
_MODULE_LISTS = re.compile(r".*(?:APPS|MIDDLEWARE|BACKENDS?|PLUGINS|ENGINE)|extensions|pytest_plugins")
_PROSE = {"print", "debug", "info", "warning", "error", "exception", "critical"}
_DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*")
_LEAVES = {ast.Load, ast.Store, ast.Del, str, type(None)}


def scan_python(usage: Usage, source: str | bytes, place_of: Callable[[int], Place]) -> None:
    try:
        _Scan(usage, place_of).run(ast.parse(source))
    except SyntaxError as error:
        version = "{}.{}".format(*sys.version_info)
        usage.add_doubt(f"code that Python {version} cannot parse", place_of(error.lineno or 1))
    except (ValueError, RecursionError, MemoryError):
        usage.add_doubt("code that cannot be parsed", place_of(1))


def _text(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


class _Scan:
    def __init__(self, usage: Usage, place_of: Callable[[int], Place]) -> None:
        self.usage = usage
        self.place_of = place_of
        self.nodes: dict[type, list[Any]] = defaultdict(list)
        self.names = Names(usage, place_of, self.nodes)
        self.bound = self.names.bound
        self.inert: set[ast.AST] = set()  # docstrings, messages, and names that are dealt with as calls

    def run(self, tree: ast.AST) -> None:
        self._sort_nodes(tree)
        self._imports()
        self.names.bind_classes()
        for node in sorted(self.nodes[ast.Assign] + self.nodes[ast.AnnAssign], key=lambda node: node.lineno):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._assignment(target, node.value)
        for node in self.nodes[ast.AugAssign]:
            self._assignment(node.target, node.value)
        for node in self.nodes[ast.withitem]:
            self._assignment(node.optional_vars, node.context_expr)
        for node in self.nodes[ast.Call]:
            self._call(node)
        self.names.record()
        self._loose_importers()
        self._strings()

    def _sort_nodes(self, tree: ast.AST) -> None:
        """One pass, several times as fast as `ast.walk`: large projects spend their time here."""
        nodes, queue = self.nodes, [tree]
        for node in queue:
            kind = type(node)
            if kind in _LEAVES:
                continue
            nodes[kind].append(node)
            if kind is not ast.Name and kind is not ast.Constant:
                for name in node._fields:
                    child = getattr(node, name)
                    if type(child) is list:
                        queue += child
                    elif isinstance(child, ast.AST):
                        queue.append(child)

    def _imports(self) -> None:
        tried = {statement for node in self.nodes[ast.Try] if node.handlers for statement in node.body}
        for node in self.nodes[ast.Import] + self.nodes[ast.ImportFrom]:
            prefix = ""
            if isinstance(node, ast.ImportFrom):
                prefix = "." * node.level + (f"{node.module}." if node.module else "")
            for alias in node.names:
                name = prefix + alias.name
                if not name.startswith("."):
                    self.usage.add_import(name.removesuffix(".*"), self.place_of(node.lineno), tried=node in tried)
                if prefix or alias.asname:
                    self.bound[alias.asname or alias.name].add(name)
                else:
                    self.bound[name.partition(".")[0]].add(name.partition(".")[0])
                if alias.asname and alias.name in {*_IMPORTERS, *_LOADERS, *_EVALUATORS}:
                    self._doubt("an import function under another name", node)

    def _assignment(self, target: ast.expr | None, value: ast.expr | None) -> None:
        if value is None or not isinstance(target, ast.Name | ast.Attribute):
            return
        name = dotted(target)
        meanings = self.names.meanings(dotted(value))
        if isinstance(value, ast.Call) and value.args and dotted(value).rpartition(".")[2] in _IMPORTERS:
            meanings = [_text(value.args[0]) or "?"]
        if meanings and not self.bound.get(name):  # the first only, or `x = x.f()` would double them each time
            self.bound[name].update(meanings)
        if _MODULE_LISTS.fullmatch(name):
            for item in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
                if (text := _text(item)) and _DOTTED.fullmatch(text):
                    self.usage.add_import(text, self.place_of(item.lineno), tried=True)

    def _call(self, node: ast.Call) -> None:
        name = dotted(node.func)
        last = name.rpartition(".")[2]
        meanings = self.names.meanings(name)
        first = node.args[0] if node.args else None
        if last in _IMPORTERS or "pydoc.locate" in meanings:
            self._dynamic_import(node, first)
        elif name in _EVALUATORS and (code := _text(first)) is not None:
            self.inert.add(node.func)
            scan_python(self.usage, code.strip(), lambda _: self.place_of(node.lineno))
        elif last in _PROSE:
            self.inert.update(argument for argument in node.args[:1] if " " in (_text(argument) or ""))
        for meaning in meanings + [f"{star[:-1]}{name}" for star in self.bound.get("*", ())]:
            if _UNPICKLERS.fullmatch(meaning):
                self._doubt("unpickling, which imports what the data names", node)
            if _SPAWNERS.fullmatch(meaning):
                self._command(node, first)

    def _dynamic_import(self, node: ast.Call, first: ast.expr | None) -> None:
        self.inert.add(node.func)
        keywords = {keyword.arg: keyword.value for keyword in node.keywords}
        module = _text(first or keywords.get("name"))
        if module and module.startswith("."):
            package = node.args[1] if len(node.args) > 1 else keywords.get("package")
            if package and dotted(package) in ("__package__", "__name__"):
                return
            module = _text(package)
        if module:
            self.usage.add_import(module.replace(":", "."), self.place_of(node.lineno))
        else:
            self._doubt("a computed import", node)

    def _command(self, node: ast.Call, first: ast.expr | None) -> None:
        words = first.elts if isinstance(first, ast.List | ast.Tuple) else [first] if first else []
        texts = [_text(word) or ("python" if dotted(word) == "sys.executable" else "$computed") for word in words]
        scan_command(self.usage, " ".join(texts) or "$computed", self.place_of(node.lineno))

    def _loose_importers(self) -> None:
        """An import function that is handed around, or that takes no literal, could load anything."""
        risky = {*_IMPORTERS, *_LOADERS, "exec", "eval"}
        named = [(node.id, node) for node in self.nodes[ast.Name] if node.id in risky]
        named += [(node.attr, node) for node in self.nodes[ast.Attribute] if node.attr in risky]
        variables = {name for name, node in named if not isinstance(node.ctx, ast.Load)} - self.bound.keys()
        variables |= {node.arg for node in self.nodes[ast.arg]} - self.bound.keys()
        called = {node.func for node in self.nodes[ast.Call]}
        for name, node in named:
            is_variable = name in _LOADERS and name in variables and isinstance(node, ast.Name) and node not in called
            if is_variable or node in self.inert or not isinstance(node.ctx, ast.Load):
                continue
            if name not in ("exec", "eval"):
                self._doubt(_LOADERS.get(name, "a computed import"), node)
            elif dotted(node) in _EVALUATORS or f"builtins.{name}" in self.names.meanings(dotted(node)):
                self._doubt(f"{name} of computed code", node)

    def _strings(self) -> None:
        if "doctest" not in self.bound:
            self.inert.update(node.value for node in self.nodes[ast.Expr] if ">>>" not in (_text(node.value) or ""))
        for node in self.nodes[ast.Raise]:
            self.inert.update(node.exc.args if isinstance(node.exc, ast.Call) else ())
        seen = set()
        for node in self.nodes[ast.Constant]:
            text = node.value.decode("latin-1") if type(node.value) is bytes else node.value
            if type(text) is not str or text in seen or node in self.inert:
                continue
            seen.add(text)
            place = self.place_of(node.lineno)
            self.usage.add_words(text, place.file, place.line)
            self.usage.add_template(text, place.file, place.line)
            if text in ("__import__", "import_module"):
                self._doubt("a computed import", node)
            elif "python" in text:
                scan_inline_python(self.usage, text, place)

    def _doubt(self, cause: str, node: ast.expr | ast.stmt) -> None:
        self.usage.add_doubt(cause, self.place_of(node.lineno))

"""A tool is declared once. Its prompt line, JSON Schema and argument validation derive from that."""

import enum
import inspect
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, get_type_hints, overload

from ..common.schemas import Schema, coerce, compact, descriptions, first_violation, names_null, sketch
from ..common.suggest import did_you_mean
from ..errors import ToolError, UsageError

Function = TypeVar("Function", bound=Callable[..., Any])

_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what OpenAI accepts
_ARGUMENT_LINE = re.compile(r"^\s*(?::param )?(\w+)(?: \([^)]*\))?: +(.+)$", re.MULTILINE)


class Effect(enum.Flag):
    """What a tool may do. Consent, read-only runs and undo all derive from this."""

    READS = enum.auto()
    CHANGES_FILES = enum.auto()
    RUNS_CODE = enum.auto()
    NETWORK = enum.auto()

    @classmethod
    def of(cls, *, read_only: bool) -> "Effect":
        """The worst that a tool can do of which no more is known."""
        harmless = cls.READS | cls.NETWORK
        return harmless if read_only else harmless | cls.CHANGES_FILES | cls.RUNS_CODE


_WORST = Effect.of(read_only=False)
_declared_effects: dict[Callable[..., Any], Effect] = {}


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    function: Callable[..., Any]
    given_schema: Schema | None = None
    effects: Effect = _WORST
    built_in: bool = False

    def __post_init__(self) -> None:
        if not _VALID_NAME.fullmatch(self.name):
            raise UsageError(f"The tool name {self.name!r} must be 1 to 64 letters, digits, '_' or '-'.")

    @property
    def read_only(self) -> bool:
        return not self.effects & (Effect.CHANGES_FILES | Effect.RUNS_CODE)

    @property
    def changes_only_files(self) -> bool:
        """All that it changes goes through `writing`, and so is seen, shown as a diff and undoable."""
        return self.built_in and self.effects & ~Effect.READS == Effect.CHANGES_FILES

    @property
    def parameters(self) -> Schema:
        return self.given_schema if self.given_schema is not None else _derived(self.function)[1]

    def openai_schema(self) -> Schema:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def prompt_line(self) -> str:
        """`name(needed, optional?: type): what it does`. Strings go untyped, since each token costs time."""
        arguments = []
        for name, schema in self.parameters.get("properties", {}).items():
            shape = sketch(schema, self.parameters)
            optional = "" if name in self.parameters.get("required", ()) else "?"
            arguments.append(name + optional + ("" if shape == "str" else f": {shape}"))
        notes = (f" {name}: {text}" for name, text in descriptions(self.parameters, self.parameters))
        return f"{self.name}({', '.join(arguments)}): {self.description}{''.join(notes)}"

    def validate(self, args: dict[str, Any]) -> dict[str, Any]:
        """The arguments, coerced to their types. A null that an optional one cannot take counts as left out."""
        known, required = self.parameters.get("properties", {}), self.parameters.get("required", ())
        open_ended = self.parameters.get("additionalProperties", "properties" not in self.parameters) is not False
        for name in args:
            if name not in known and not open_ended:
                raise ToolError(f"{self.name} has no argument {name!r}.{did_you_mean(str(name), known)} {self._usage}")
        for name in required:
            if name not in args:
                raise ToolError(f"{self.name} needs the argument {name!r}. {self._usage}")
        args = {name: coerce(value, known.get(name), self.parameters) for name, value in args.items()}
        never_null = {name for name in known if name not in required and not names_null(known[name], self.parameters)}
        args = {name: value for name, value in args.items() if value is not None or name not in never_null}
        if self.given_schema is None:
            return self._typed(args)
        if violation := first_violation(args, self.given_schema):
            raise ToolError(f"bad argument for {self.name}: {violation}. {self._usage}")
        return args

    @property
    def _usage(self) -> str:
        return f"Usage: {self.prompt_line()}"

    def _typed(self, args: dict[str, Any]) -> dict[str, Any]:
        from pydantic import ValidationError
        from pydantic.fields import FieldInfo

        model = _derived(self.function)[0]
        try:
            values = model.model_validate(args)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise ToolError(f"bad argument for {self.name}: {where}: {problem['msg']}. {self._usage}") from None
        typed = {field.alias: getattr(values, name) for name, field in model.model_fields.items()}
        # Python supplies a plain default itself, but knows nothing of one inside a `Field`.
        parameters = inspect.signature(self.function).parameters.values()
        unsupplied = [p.name for p in parameters if p.default is p.empty or isinstance(p.default, FieldInfo)]
        return args | {name: value for name, value in typed.items() if name in args or name in unsupplied}


def _derived(function: Callable[..., Any]) -> tuple[Any, Schema]:
    """A pydantic model of the function's arguments, and its JSON Schema. A method's serves all its objects."""
    return _derive(function.__func__, True) if inspect.ismethod(function) else _derive(function, False)


@lru_cache(maxsize=1024)
def _derive(function: Callable[..., Any], bound: bool) -> tuple[Any, Schema]:
    from pydantic import ConfigDict, Field, PydanticUserError, create_model
    from pydantic.fields import FieldInfo

    notes = dict(_ARGUMENT_LINE.findall(inspect.getdoc(function) or ""))
    parameters = list(inspect.signature(function).parameters.values())
    parameters = parameters[bound and parameters[0].kind is not parameters[0].VAR_POSITIONAL :]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if any(p.kind is p.POSITIONAL_ONLY for p in named):
        raise UsageError(f"Tool {function.__name__}: a model names its arguments, so none can be positional-only.")
    extra: Any = "allow" if any(p.kind is p.VAR_KEYWORD for p in parameters) else "forbid"
    try:
        # The arguments' alone: the return type may be one that is imported only for type checkers.
        annotated: Any = SimpleNamespace(
            __annotations__={p.name: p.annotation for p in named if p.annotation is not p.empty}
        )
        module = getattr(inspect.unwrap(function), "__globals__", {})
        hints = get_type_hints(annotated, module, getattr(function, "__tool_scope__", {}), include_extras=True)
        fields: dict[str, Any] = {}
        for index, p in enumerate(named):
            hint = hints.get(p.name, Any)
            details: dict[str, Any] = {"description": notes[p.name]} if p.name in notes else {}
            if isinstance(p.default, FieldInfo):
                hint = Annotated[hint, p.default]
            elif p.default is not p.empty:
                details["default"] = p.default
            # By alias, so that an argument may be called `schema` or `json`.
            fields[f"argument_{index}"] = (hint, Field(alias=p.name, **details))
        model = create_model(function.__name__, __config__=ConfigDict(extra=extra), **fields)
        return model, compact(model.model_json_schema())
    except (PydanticUserError, NameError) as error:
        cause = str(error).split(". ")[0]
        raise UsageError(f"Tool {function.__name__}: {cause}. Use JSON types, or give @tool a schema.") from None


def spec_of(function: Callable[..., Any]) -> ToolSpec:
    """What `@tool` declared; for an undecorated function, what it would."""
    declared: ToolSpec | None = getattr(function, "__tool__", None)
    if declared:
        return replace(declared, function=function)
    plain = getattr(function, "__func__", function)
    return _declare(function, None, _declared_effects.get(plain, _WORST) if inspect.isfunction(plain) else _WORST)


def _declare(function: Callable[..., Any], schema: Schema | None, effects: Effect) -> ToolSpec:
    if not hasattr(function, "__name__"):
        raise UsageError(f"A tool must be a function or a method, not {function!r}. Wrap it in a function.")
    if not isinstance(schema, dict | None):
        raise UsageError(f"@tool takes a JSON Schema as a dict, or nothing, not {schema!r}.")
    summary = re.split(r"\n\s*\n|\n\s*(?:Args:|:param)", inspect.getdoc(function) or "")[0]
    given: Schema = {} if schema is None else schema.get("function", schema)
    # The arguments' schema may come alone or inside an OpenAI function.
    parameters = given.get("parameters", {"type": "object", "properties": {}} if "name" in given else schema)
    description = given.get("description") or " ".join(summary.split())
    return ToolSpec(given.get("name", function.__name__), description, function, parameters, effects)


def effects(declared: Effect) -> Callable[[Function], Function]:
    """Declares what a built-in tool does. The mark is not copied to a function that wraps this one."""

    def declare(function: Function) -> Function:
        _declared_effects[function] = declared
        return function

    return declare


declared_tools: dict[str, Callable[..., Any]] = {}  # every `@tool` function, for `edge_agent.run`


@overload
def tool(target: Function, /, *, read_only: bool = False) -> Function: ...
@overload
def tool(target: Schema | None = None, /, *, read_only: bool = False) -> Callable[[Function], Function]: ...
def tool(target: Any = None, /, *, read_only: bool = False) -> Any:
    """Declares a tool, from type hints and the docstring or from a JSON Schema. The function stays callable.

    A tool counts as one that may change things, and so needs consent, unless it is `read_only`.
    """

    scope = sys._getframe(1).f_locals

    def declare(function: Function) -> Function:
        spec = _declare(function, None if callable(target) else target, Effect.of(read_only=read_only))
        signature = inspect.signature(function)
        # A postponed annotation may name a type that is local to the caller.
        types = {name: scope[name] for name in re.findall(r"\w+", str(signature)) if name in scope}
        if inspect.ismethod(function):
            raise UsageError(f"Put @tool on the definition of {spec.name}, or pass the method in Tools(extra=[...]).")
        vars(function).update(__tool__=spec, __tool_scope__=types)
        if next(iter(signature.parameters), None) not in ("self", "cls"):
            declared_tools[spec.name] = function
        return function

    return declare(target) if callable(target) else declare

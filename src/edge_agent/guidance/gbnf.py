"""JSON Schemas as GBNF. What a grammar cannot say, such as a number's bounds, is left to validation."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..common.schemas import Schema, alternatives, resolve
from ..common.sequences import shared_start

_MAX_REPEATS = 1000  # llama.cpp refuses counts near 2,000

# Never `\x`: xgrammar takes every hex digit that follows as part of it.
_ESCAPES = str.maketrans({chr(code): f"\\u{code:04x}" for code in range(32)} | {"\n": "\\n", '"': '\\"', "\\": "\\\\"})

_BASIC = {
    "char": r'[^"\\\x00-\x1f] | "\\" (["\\nrt] | "u" [0-9a-fA-F]{4})',
    "string": r'"\"" char* "\""',
    "integer": '"-"? ("0" | [1-9] [0-9]{0,15})',
    "number": 'integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,2})?',
    "boolean": '"true" | "false"',
    "null": '"null"',
    "value": "string | number | boolean | null | object | array",
    "object": '"{" (string ": " value (", " string ": " value)*)? "}"',
    "array": '"[" (value (", " value)*)? "]"',
}


@dataclass(frozen=True)
class Expression:
    """GBNF source, as opposed to a `str`, which stands for itself."""

    source: str
    rules: tuple[tuple[str, str], ...] = ()  # that it refers to, by name


Sequence = list[str | Expression]


def source(parts: Iterable[str | Expression]) -> str:
    pieces = [part.source if isinstance(part, Expression) else _quoted(part) for part in _joined(parts)]
    return " ".join(pieces) or '""'


def either(choices: Iterable[Sequence]) -> Sequence:
    """One of the choices. What they all start with stays literal, so that it can be prefilled."""
    joined = [_joined(choice) for choice in choices]
    if len(joined) == 1:
        return joined[0]
    starts = [choice[0] if choice and isinstance(choice[0], str) else "" for choice in joined]
    shared = next(iter(starts), "")[: shared_start(*starts)]
    # Ending mid-word would force a token boundary that the model has never seen.
    shared = shared[: max(shared.rfind(mark) for mark in '":') + 1]
    rests = ([str(choice[0])[len(shared) :], *choice[1:]] if shared else choice for choice in joined)
    rules = tuple(rule for choice in joined for rule in _rules_of(choice))
    return [shared, Expression("(" + " | ".join(map(source, rests)) + ")", rules)]


def one_of_lines(groups: list[list[str]], most: int) -> Expression | None:
    """Up to `most` lines that follow each other in one of the groups. Margins and blank lines are free.

    A margin is no wider than the widest line's: denied the line that it wants, a model writes spaces instead.
    """
    worded = [(number, line.strip()) for number, group in enumerate(groups) for line in group if line.strip()]
    widest = max((len(line.rstrip()) - len(line.strip()) for group in groups for line in group), default=0) + 1
    name = f"lines-{zlib.crc32(repr((worded, most, widest)).encode(errors='replace'))}"
    runs = []
    for start, (group, _) in enumerate(worded):
        run = ""
        for at in reversed(range(start, min(start + most, len(worded)))):
            run = f"{name}-{at}" + (f" ({name}-break {run})?" if run else "") if worded[at][0] == group else ""
        runs.append(run)
    rules = [(f"{name}-{at}", _quoted(line)) for at, (_, line) in enumerate(worded)]
    margin = rf"[ \t]{{0,{widest}}}"
    rules += [(name, " | ".join(runs)), (f"{name}-break", rf'"\n" ({margin} "\n")? {margin}')]
    return Expression(f"{margin} {name}", tuple(rules)) if worded else None


def _rules_of(parts: Sequence) -> list[tuple[str, str]]:
    return [rule for part in parts if isinstance(part, Expression) for rule in part.rules]


def split_forced_start(parts: Sequence) -> tuple[str, Sequence]:
    first, *rest = _joined(parts)
    if not isinstance(first, str) or not rest:
        return "", parts
    forced = first.rstrip(" ")  # a space belongs to the token after it
    return forced, [first[len(forced) :], *rest]


class Grammar:
    def __init__(self) -> None:
        self._rules = dict(_BASIC)
        self._references: dict[int, str] = {}

    def render(self, root: Sequence) -> str:
        rules = {"root": source(root), **self._rules, **dict(_rules_of(root))}
        return "".join(f"{name} ::= {body}\n" for name, body in rules.items())

    def value(self, schema: Any, root: Schema) -> Sequence:
        if not isinstance(schema, dict):
            return [Expression("value")]
        if "$ref" in schema:
            return self._reference(resolve(schema, root), root)
        if "const" in schema or schema.get("enum"):
            values = schema.get("enum") or [schema["const"]]
            return either([json.dumps(value, ensure_ascii=False)] for value in values)
        if branches := alternatives(schema):
            shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
            return either(self.value({**shared, **b} if isinstance(b, dict) else b, root) for b in branches)
        kind = schema.get("type", "object" if "properties" in schema else "value")
        if kind == "object":
            return self._object(schema, root)
        if kind == "array" and "prefixItems" in schema:
            items = [part for item in schema["prefixItems"] for part in (", ", *self.value(item, root))]
            return ["[", *items[1:], "]"]
        if kind == "array":
            return self._array(schema, root)
        if kind == "string":
            return ['"', Expression("char" + _repeats(schema.get("minLength", 0), schema.get("maxLength"))), '"']
        return [Expression(kind if kind in _BASIC else "value")]

    def rule(self, parts: Sequence) -> str:
        name = f"rule-{len(self._rules)}"
        self._rules[name] = source(parts)
        return name

    def _reference(self, target: Schema, root: Schema) -> Sequence:
        if id(target) not in self._references:
            name = self._references[id(target)] = self.rule([])  # named first, since it may refer to itself
            self._rules[name] = source(self.value(target, root))
        return [Expression(self._references[id(target)])]

    def _array(self, schema: Schema, root: Schema) -> Sequence:
        least, most = schema.get("minItems", 0), schema.get("maxItems")
        if most == 0:
            return ["[]"]
        item = self.rule(self.value(schema.get("items"), root))
        items = f'{item} (", " {item})' + _repeats(max(least - 1, 0), most and most - 1)
        return ["[", Expression(items if least else f"({items})?"), "]"]

    def _object(self, schema: Schema, root: Schema) -> Sequence:
        required = schema.get("required", ())
        properties = schema.get("properties", {})
        members: list[tuple[bool, Sequence]] = [
            (name in required, [json.dumps(name, ensure_ascii=False) + ": ", *self.value(properties.get(name), root)])
            for name in dict.fromkeys([*properties, *required])
        ]
        members = [(needed, parts if needed else [Expression(self.rule(parts))]) for needed, parts in members]
        if others := _other_values(schema, root):
            pair = self.rule([Expression("string"), ": ", *self.value(others, root)])
            members.append((False, [Expression(self.rule([Expression(f'{pair} (", " {pair})*')]))]))

        def starting_at(first: int) -> Sequence:
            parts = list(members[first][1])
            for needed, member in members[first + 1 :]:
                parts += [", ", *member] if needed else [Expression(f'(", " {source(member)})?')]
            return parts

        first_required = next((index for index, (needed, _) in enumerate(members) if needed), None)
        starts = range(len(members) if first_required is None else first_required + 1)
        return ["{", *either([*map(starting_at, starts), *([[]] if first_required is None else [])]), "}"]


def _other_values(schema: Schema, root: Schema) -> Schema | bool:
    """What an object takes under keys that it does not list. One that is silent on this gets only those it lists."""
    if schema.get("patternProperties"):
        return True
    # At the top, an empty list is a tool without arguments. Further down, it is how some libraries write "any object".
    lists_keys = "properties" in schema if schema is root else bool(schema.get("properties"))
    others: Schema | bool = schema.get("additionalProperties", not lists_keys)
    return others == {} or others


def _repeats(least: int, most: int | None) -> str:
    most = None if most is None or most > _MAX_REPEATS else most
    return "*" if not least and most is None else f"{{{min(least, _MAX_REPEATS)},{'' if most is None else most}}}"


def _joined(parts: Iterable[str | Expression]) -> Sequence:
    joined: Sequence = []
    for part in filter(None, parts):
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(part)
    return joined


def _quoted(text: str) -> str:
    return '"' + text.translate(_ESCAPES) + '"'

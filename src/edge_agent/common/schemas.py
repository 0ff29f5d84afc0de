"""Small operations on JSON Schemas, shared by tools, typed answers and grammars."""

import json
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from ..errors import UsageError

Schema = dict[str, Any]

MAX_SCHEMA_DEPTH = 64  # levels of JSON, so about 30 nested objects
_SHORT_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
# The keywords that hold schemas: by name, and alone or in a list.
_HOLD_NAMED = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_HOLD_UNNAMED = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}


def check(schema: Any, what: str) -> None:
    """Refuses a schema that is invalid, too deep or refers outside itself."""
    if not isinstance(schema, dict):
        raise UsageError(f"{what} must be a JSON Schema object.")
    level: list[Any] = [schema]
    for _ in range(MAX_SCHEMA_DEPTH):
        for node in level:
            if isinstance(node, dict) and isinstance(node.get("$ref"), str):
                resolve(node, schema)
        containers = [node.values() if isinstance(node, dict) else node for node in level]
        level = [child for container in containers for child in container if isinstance(child, dict | list)]
    if level:
        raise UsageError(f"{what} is nested more than {MAX_SCHEMA_DEPTH} levels deep. Flatten it.")
    from .validation import fault_of

    if fault := fault_of(schema):
        raise UsageError(f"{what} is not a valid JSON Schema: {fault}")


def valid_part(root: Schema) -> Schema:
    """Without the keywords that are invalid or refer to nothing. It allows all that the schema could have meant."""
    from .validation import fault_of

    def is_valid(key: str, value: Any) -> bool:
        try:
            return not fault_of({"$schema": root.get("$schema", ""), key: value}) and (
                key != "$ref" or resolve({key: value}, root) is not None
            )
        except UsageError:
            return False

    def mended(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema if isinstance(schema, bool) else {}
        return {key: value for key, value in with_subschemas(schema, mended).items() if is_valid(key, value)}

    if not isinstance(root.get("$schema", ""), str):
        root = {key: value for key, value in root.items() if key != "$schema"}
    return dict(mended(root))


def first_violation(value: Any, schema: Schema) -> str | None:
    from .validation import violation_of

    try:
        return violation_of(value, schema)
    except RecursionError:
        return "it is nested too deeply, or its schema is defined by itself"


def resolve(schema: Any, root: Schema) -> Schema:
    """The schema behind a local `$ref`."""
    for _ in range(MAX_SCHEMA_DEPTH):
        if not isinstance(schema, dict):
            return {}
        if "$ref" not in schema:
            return schema
        schema = _target(schema["$ref"], root)
    raise UsageError("The schema's $ref leads back to itself. Point it at a definition.")


def _target(reference: str, root: Schema) -> Schema | bool:
    start, *parts = unquote(reference).split("/")
    node: Any = root if start == "#" else None
    for part in parts:
        node = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
        node = node.get(part.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    if not isinstance(node, dict | bool):
        raise UsageError(f"The schema's $ref {reference!r} points at nothing in it. Use '#/$defs/NAME'.")
    return node


def alternatives(schema: Schema) -> list[Any]:
    """The branches of a union, however it is spelled; empty for any other schema."""
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": kind} for kind in schema["type"]]
    return list(schema.get("anyOf") or schema.get("oneOf") or ())


def names_null(schema: Any, root: Schema, depth: int = 4) -> bool:
    """Whether null is among the values that a schema lists. One that says nothing of its type lists none."""
    schema = resolve(schema, root)
    if "enum" in schema or "const" in schema:
        return None in schema.get("enum", [schema.get("const")])
    branches = alternatives(schema) if depth else []
    return schema.get("type") == "null" or any(names_null(branch, root, depth - 1) for branch in branches)


def with_subschemas(schema: Schema, change: Callable[[Any], Any]) -> Schema:
    """A copy in which `change` has been applied to each schema directly inside."""
    changed = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_NAMED and isinstance(value, dict):
            changed[key] = {name: change(part) for name, part in value.items()}
        elif key in _HOLD_UNNAMED:
            changed[key] = [change(part) for part in value] if isinstance(value, list) else change(value)
    return changed


def compact(schema: Any) -> Any:
    """Without pydantic's titles, which cost tokens and say nothing."""
    if not isinstance(schema, dict):
        return schema
    return with_subschemas({key: value for key, value in schema.items() if key != "title"}, compact)


def sketch(schema: Any, root: Schema, depth: int = 4) -> str:
    """A schema in a few tokens, for a prompt."""
    schema = resolve(schema, root)
    if "enum" in schema or "const" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema.get("enum", [schema.get("const")]))
    if depth and (branches := alternatives(schema)):
        return "|".join(shape for branch in branches if (shape := sketch(branch, root, depth - 1)) != "null") or "null"
    if depth and schema.get("properties"):
        fields = (f'"{name}": {sketch(field, root, depth - 1)}' for name, field in schema["properties"].items())
        return "{" + ", ".join(fields) + "}"
    if depth and schema.get("type") == "array":
        return f"[{sketch(schema.get('items'), root, depth - 1)}]"
    kind = str(schema.get("type", "any"))
    return _SHORT_TYPES.get(kind, kind)


def descriptions(schema: Any, root: Schema, depth: int = 4) -> Iterator[tuple[str, str]]:
    """What a schema says of each of its fields, also of those inside lists, unions and other fields."""
    schema = resolve(schema, root) if depth else {}
    for name, field in schema.get("properties", {}).items():
        if isinstance(field, dict) and (text := field.get("description") or resolve(field, root).get("description")):
            yield name, text
        yield from ((f"{name}.{inner}", text) for inner, text in descriptions(field, root, depth - 1))
    for part in filter(None, (schema.get("items"), *alternatives(schema))):
        yield from descriptions(part, root, depth - 1)


def coerce(value: Any, schema: Any, root: Schema) -> Any:
    """Mends the types that models mix up: `"40"` for 40, 40 for `"40"`, a list written as a string."""
    schema = resolve(schema, root)
    branches = [resolve(branch, root) for branch in alternatives(schema)] or [schema]
    kinds = {str(branch.get("type")) for branch in branches}
    if kinds - {"null"} == {"string"}:
        return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and not kinds & {"string", "None"}:
        try:
            value = json.loads(value.lower() if "boolean" in kinds else value)
        except (ValueError, RecursionError):
            return value
    if isinstance(value, float) and value.is_integer() and "integer" in kinds:
        return int(value)
    shape, *others = [branch for branch in branches if branch.get("type") != "null"] or branches
    if isinstance(value, list) and "items" in shape and not others:
        return [coerce(item, shape["items"], root) for item in value]
    if isinstance(value, dict) and "properties" in shape and not others:
        return {name: coerce(item, shape["properties"].get(name), root) for name, item in value.items()}
    return value

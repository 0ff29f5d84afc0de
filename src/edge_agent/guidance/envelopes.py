"""The possible steps as one JSON Schema, for servers that take no grammar."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..common.schemas import Schema, resolve, with_subschemas

MOST_CALLS = 10  # in one step
# Definitions move to the top. A server refuses the whole request over one pattern that it cannot convert.
_LEFT_OUT = ("$defs", "definitions", "$id", "$schema", "pattern")


def envelopes(choices: Iterable[tuple[str, Schema]], *, thought: bool, several: Sequence[str] = ()) -> Schema:
    """Each choice is an action's name and the schema of its input. Those in `several` may also come as a list."""
    first = {"thought": {"type": "string", "maxLength": 400}} if thought else {}
    definitions: dict[str, Schema] = {}
    steps: list[Schema] = [
        {
            "type": "object",
            "properties": {**first, "action": {"const": name}, "action_input": _hoisted(schema, definitions)},
            "required": [*first, "action", "action_input"],
            "additionalProperties": False,
        }
        for name, schema in choices
    ]
    if listed := [step for step in steps if step["properties"]["action"]["const"] in several]:
        steps.append({"type": "array", "items": {"anyOf": listed}, "minItems": 2, "maxItems": MOST_CALLS})
    return {"anyOf": steps, **({"$defs": definitions} if definitions else {})}


def _hoisted(root: Schema, definitions: dict[str, Schema]) -> Any:
    """The schema with all that it refers to moved into `definitions`, under names that no other schema has."""
    names: dict[str, str] = {}

    def moved(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        kept = with_subschemas({key: value for key, value in schema.items() if key not in _LEFT_OUT}, moved)
        if reference := schema.get("$ref"):
            if reference not in names:
                name = names[reference] = f"type{len(definitions)}"
                definitions[name] = {}  # named first, since it may refer to itself
                definitions[name] = moved(resolve(schema, root))
            kept["$ref"] = f"#/$defs/{names[reference]}"
        return kept

    return moved(root)

"""An answer that must be a value of a given type."""

import json
import re
from typing import Any

from ..common import schemas
from .parsing import parse_arguments, strip_reasoning

_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*)\n```", re.DOTALL)


class AnswerType:
    """From a JSON Schema, or from a pydantic model or any other type that pydantic can validate."""

    def __init__(self, output: Any) -> None:
        self._adapter: Any = None
        if not isinstance(output, dict):
            from pydantic import TypeAdapter

            self._adapter = TypeAdapter(output)
            output = schemas.compact(self._adapter.json_schema())
        schemas.check(output, "The output schema")
        self.schema: schemas.Schema = output

    @property
    def instruction(self) -> str:
        fields = self.schema.get("properties", {}).items()
        notes = [f"\n{name}: {f['description']}" for name, f in fields if isinstance(f, dict) and "description" in f]
        return f"Give the final answer as JSON: {schemas.sketch(self.schema, self.schema)}{''.join(notes)}"

    def read(self, text: str) -> Any:
        """The JSON data in the text. Raises `ValueError`, in words for the model, unless it is of the type."""
        text = strip_reasoning(text).strip()
        body = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
        try:
            data = json.loads(body)
        except (ValueError, RecursionError):
            data = body if self.schema.get("type") == "string" else parse_arguments(body[max(body.find("{"), 0) :])
            if data is None:
                raise ValueError("it is not JSON") from None
        self.build(data)
        return data

    def build(self, data: Any) -> Any:
        """The value that the caller asked for."""
        if self._adapter is None:
            if violation := schemas.first_violation(data, self.schema):
                raise ValueError(violation)
            return data
        from pydantic import ValidationError

        try:
            return self._adapter.validate_json(json.dumps(data))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc'])) or 'value'}: {e['msg']}" for e in error.errors()[:3])
            raise ValueError("; ".join(problems)) from None

"""Mends a server's list of tools before the SDK reads it, since the SDK refuses the whole list over one tool."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from mcp.types import Tool
from pydantic import ValidationError

from ...common import schemas
from ...errors import UsageError


@asynccontextmanager
async def mending(transport: AbstractAsyncContextManager[Any], faults: dict[str, str]) -> AsyncIterator[Any]:
    """The same transport. `faults` gains, by a tool's name, what was wrong with it."""
    async with transport as (incoming, outgoing):
        yield _Incoming(incoming, faults), outgoing


class _Incoming:
    def __init__(self, stream: Any, faults: dict[str, str]) -> None:
        self._stream, self._faults = stream, faults

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> "_Incoming":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stream.aclose()

    def __aiter__(self) -> "_Incoming":
        return self

    async def __anext__(self) -> Any:
        item = await anext(self._stream)
        result = getattr(getattr(item, "message", None), "result", None)
        if isinstance(result, dict) and isinstance(result.get("tools"), list):
            result["tools"] = [tool for tool in map(self._usable, result["tools"]) if tool]
        return item

    def _usable(self, listed: Any) -> dict[str, Any] | None:
        # A result is shown as it comes, so a fault in the schema of results must not cost the call.
        fields = listed.items() if isinstance(listed, dict) else ()
        tool = {key: value for key, value in fields if key != "outputSchema"}
        name = str(tool.get("name"))
        try:
            tool["inputSchema"] = self._arguments(name, tool.get("inputSchema"))
            Tool.model_validate(tool, strict=True)
        except ValidationError as error:
            self._faults[name] = f"Its {error.errors()[0]['loc'][0]} is not valid."
        except (UsageError, RecursionError) as error:
            self._faults[name] = str(error)
        else:
            return tool
        return None

    def _arguments(self, name: str, given: Any) -> schemas.Schema:
        schema = given if isinstance(given, dict) else {}
        try:
            schemas.check(given, "Its schema")
        except UsageError as error:
            self._faults[name] = str(error)
            schema = schemas.valid_part(schema)
            schemas.check(schema, "Its schema")
        if schema.get("type") != "object":
            self._faults.setdefault(name, "Its schema does not have the type 'object'.")
        whole = {**schemas.resolve(schema, schema), **schema, "type": "object"}
        whole.pop("$ref", None)
        if "properties" in whole:  # the SDK takes no `true` for "anything"
            whole["properties"] = {key: {} if part is True else part for key, part in whole["properties"].items()}
        return whole

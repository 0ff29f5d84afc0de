"""An MCP server over stdio that sends what the SDK would not let it. A call's `reply` argument is its result."""

import json
import sys

WORD = {"type": "object", "properties": {"word": {"type": "string", "pattern": r"^\p{L}+$"}}}
SCHEMAS = {
    "sound": {
        "type": "object",
        "properties": {"reply": True, "limit": {"type": ["integer", "null"]}, "n": {"type": "integer"}},
    },
    "letters": WORD,
    "unknown_type": {"type": "object", "properties": {"a": {"type": "text"}, "n": {"type": "integer"}}},
    "dangling": {"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}}},
    "null_properties": {"type": "object", "properties": None, "required": None},
    "untyped": {"properties": {"a": {"type": "string"}}},
    "no_schema": None,
}
TOOLS = [{"name": name, "inputSchema": schema, "outputSchema": WORD} for name, schema in SCHEMAS.items()]
TOOLS += [{"name": "wordless", "description": 7, "inputSchema": {"type": "object"}}, "not a tool"]


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        return {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call":
        echo = {"result": {"content": [{"type": "text", "text": json.dumps(params["arguments"])}]}}
        return params["arguments"].get("reply", echo)
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], **answer(request["method"], request.get("params"))}
            print(json.dumps(reply), flush=True)

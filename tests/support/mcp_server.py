"""An MCP server made with the official SDK. Arguments: none for stdio, `many`, or `http SOCKET_DESCRIPTOR`."""

import os
import socket
import sys

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("example")
harmless = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=harmless)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool(name="notes.save")
def save(text: str) -> str:
    """Save a note."""
    if not text:
        raise ToolError("the note is empty")
    return f"saved {text}"


@server.tool(annotations=harmless)
def surroundings(context: Context) -> dict:
    authorization = (context.headers or {}).get("authorization", "")
    return {"variables": sorted(os.environ), "pid": os.getpid(), "folder": os.getcwd(), "sent": authorization[::-1]}


@server.tool(annotations=harmless)
def read_file() -> Image:
    return Image(data=b"png", format="png")


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:2] == ["http"]:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[2]))])
    else:
        for number in range(10 * (sys.argv[1:] == ["many"])):
            server.add_tool(add, name=f"add{number}")
        print("noise from the server", file=sys.stderr)
        server.run()

"""A lasting connection to one MCP server. The SDK is asynchronous, so it lives on a thread of its own."""

import asyncio
import atexit
import logging
import os
import tempfile
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager
from functools import cache
from typing import IO, Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Tool

from ...backends.wire import is_private
from ...common.keys import named_key, redact, stored_key
from ...errors import EdgeAgentError, ToolError, UsageError
from ...tools.limits import TOOL_SECONDS
from ..config import McpEntry
from .mcp_listing import mending
from .mcp_results import result_text

CONNECT_SECONDS = 60  # `npx` and `uvx` may have to fetch the server first
_CLOSE_SECONDS = 6
_PROBE_SECONDS = 10
_MAX_PAGES = 100

logging.getLogger("mcp").addHandler(logging.NullHandler())  # we report failures ourselves, without tracebacks


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="mcp", daemon=True).start()
    return loop


class Connection:
    """`folder` is where a command runs. A server that has gone is reached again at the next call."""

    def __init__(self, name: str, entry: McpEntry, folder: str) -> None:
        self.name, self.entry, self._folder = name, entry, folder
        self.tools: dict[str, Tool] = {}
        self.faults: dict[str, str] = {}  # by name: why a tool was mended, or is not in `tools`
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._open()

    def call(self, tool: str, arguments: dict[str, Any]) -> str:
        with self._lock:
            if self._ended.is_set():
                self._close()
            client = self._client or self._open()
        pending = asyncio.run_coroutine_threadsafe(client.call_tool(tool, arguments, TOOL_SECONDS), _loop())
        try:
            result = pending.result()
        except MCPError as error:
            # The codes do not tell: servers use the SDK's code for a lost connection for errors of their own.
            if _answers(client):
                raise ToolError(f"the MCP server {self.name} refused: {error}") from None
            with self._lock:
                if self._client is client:
                    self._close()
            # It is not sent again, since it may have taken effect.
            raise ToolError(f"the connection to the MCP server {self.name} was lost during the call.") from None
        finally:
            pending.cancel()  # after Ctrl-C or the time limit, this tells the server
        if result.is_error:
            raise ToolError(result_text(result))
        return result_text(result)

    def _open(self) -> Client:
        variables = dict(map(self._variable, self.entry.env))
        key = self.entry.api_key_env and named_key(self.entry.api_key_env, f"the MCP server {self.name}")
        ready: Future[Client] = Future()
        self._ended = threading.Event()
        self._holding = asyncio.run_coroutine_threadsafe(self._hold(ready, self._ended, variables, key), _loop())
        atexit.register(self._close)
        try:
            if not wait([ready], CONNECT_SECONDS).done:
                raise self._failure(f"no answer in {CONNECT_SECONDS} seconds")
            self._client = ready.result()
        except BaseException:
            self._close()
            raise
        return self._client

    def _close(self) -> None:
        atexit.unregister(self._close)
        self._client = None
        self._holding.cancel()
        self._ended.wait(_CLOSE_SECONDS)

    def _variable(self, setting: str) -> tuple[str, str]:
        name, is_given, value = setting.partition("=")
        if not (is_given or (value := stored_key(name) or "")):
            raise UsageError(f"The MCP server {self.name} needs {name}. Set it in the environment or ~/.env.local.")
        return name, value

    async def _hold(
        self, ready: "Future[Client]", ended: threading.Event, variables: dict[str, str], key: str | None
    ) -> None:
        """One task enters and leaves the SDK's contexts, as they require."""
        # What the server prints, or its HTTP refusals. The last line explains a failure to start.
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            try:
                if self.entry.command:
                    # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER.
                    command, args = os.path.expanduser(self.entry.command), list(self.entry.args)
                    launch = StdioServerParameters(command=command, args=args, env=variables, cwd=self._folder)
                    transport = stdio_client(launch, log)
                else:
                    transport = _http(str(self.entry.url), key, log)
                async with Client(mending(transport, self.faults)) as client:
                    self.tools = await _listed(client)
                    ready.set_result(client)
                    await asyncio.Future()
            except Exception as error:
                if not ready.done():
                    log.seek(0)
                    last_words = log.read(100_000).strip().splitlines()[-1:]
                    ready.set_exception(self._failure("; ".join([_cause(error), *last_words])))
            finally:
                ended.set()

    def _failure(self, cause: str) -> EdgeAgentError:
        what = "URL and key" if self.entry.url else "command"
        return EdgeAgentError(f"Cannot use the MCP server {self.name} ({redact(cause)[:400]}). Check its {what}.")


@asynccontextmanager
async def _http(url: str, key: str | None, log: IO[str]) -> AsyncIterator[Any]:
    async def note(response: httpx2.Response) -> None:
        if response.is_error:  # the SDK's error does not tell the status
            print("HTTP", response.status_code, file=log)

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    timeout = httpx2.Timeout(30, read=300)  # the SDK's own
    http = httpx2.AsyncClient(
        headers=headers,
        timeout=timeout,
        event_hooks={"response": [note]},
        trust_env=not is_private(httpx2.URL(url).host),
        verify=httpx2.create_ssl_context(),
    )
    async with http, streamable_http_client(url, http_client=http) as streams:
        yield streams


def _answers(client: Client) -> bool:
    async def ask() -> None:
        await asyncio.wait_for(client.session.list_tools(), _PROBE_SECONDS)

    return asyncio.run_coroutine_threadsafe(ask(), _loop()).exception() is None


async def _listed(client: Client) -> dict[str, Tool]:
    tools, cursor = {}, None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools.update({tool.name: tool for tool in page.tools})
        if (cursor := page.next_cursor) is None:
            break
    return tools


def _cause(error: BaseException) -> str:
    while grouped := getattr(error, "exceptions", None):
        error = grouped[0]
    return str(error) or type(error).__name__

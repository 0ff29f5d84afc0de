"""HTTP to a model server: JSON out, a stream of JSON objects back, and a way to hang up at any moment.

The providers' SDKs are not used: they cannot drop a connection that still waits for its headers, which is when a
local model reads the prompt, and they add keys and headers from the environment to requests for any URL.
"""

import ipaddress
import json
import queue
import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx2

from ..errors import BackendError, UsageError
from .failures import CHECK_THE_URL, BrokenReply, Unreachable, failure, one_line

Json = dict[str, Any]

STALL_SECONDS = 1800  # a long prompt on a small board, or a place in a queue, takes many minutes
METADATA_SECONDS = 10
LARGEST_RESPONSE = 64_000_000  # bytes: some 300,000 streamed tokens
TICK_SECONDS = 0.25
_CONNECT_SECONDS = 10


@cache
def _client(through_proxy: bool) -> httpx2.Client:
    # No connection is kept for reuse, so that each request owns a socket that it may shut.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx2.Client(limits=limits, trust_env=through_proxy, verify=httpx2.create_ssl_context())


class Server:
    """An address and its key. `api` is the OpenAI-style base URL; `root` is the same without its `/v1`."""

    def __init__(self, base_url: str, key: str | None = None) -> None:
        try:
            url = httpx2.URL(base_url.strip())
        except httpx2.InvalidURL:
            url = httpx2.URL()
        is_host = ":" in url.host or (url.host and "%" not in url.host)  # what no host name has comes back escaped
        if url.scheme not in ("http", "https") or not is_host or (url.port or 0) > 65535:
            raise UsageError("The base URL must look like http://localhost:8080/v1.")
        if url.userinfo or url.query or url.fragment:
            raise UsageError("The base URL takes no password, query or fragment. Give a key as the API key.")
        self.key = (key or "").strip() or None
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise UsageError("The API key holds a line break or a character outside ASCII. Copy it again.")
        self.api = str(url).rstrip("/").removesuffix("/chat/completions") + ("" if url.path.strip("/") else "/v1")
        self.root = self.api.removesuffix("/v1")
        self.private = is_private(url.host)
        self.headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.pending_url: str | None = None  # where a reply that was put off with HTTP 202 is asked for

    def ask(self, url: str, body: Json | None = None) -> Json:
        """The answer to a quick request."""
        with closing(self.events(url, body, METADATA_SECONDS)) as events:
            for event in events:
                if event is not None:
                    return event
        raise BrokenReply(f"{self.root} sent an empty answer. {CHECK_THE_URL}")

    def events(self, url: str, body: Json | None, patience: float | None = None) -> Generator[Json | None, None, None]:
        """The response's objects, with a None for every short silence. Closing the generator hangs up."""
        patience = patience or STALL_SECONDS
        exchange = _Exchange(self)
        threading.Thread(target=exchange.run, args=(url, body), daemon=True).start()
        heard = time.monotonic()
        try:
            while True:
                try:
                    item = exchange.inbox.get(timeout=TICK_SECONDS)
                except queue.Empty:
                    if time.monotonic() - heard > patience:
                        raise BackendError(
                            f"{self.root} sent nothing for {patience:g} seconds. Check the server, or restart it."
                        ) from None
                    yield None
                    continue
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
                heard = time.monotonic()
        finally:
            exchange.hang_up()


class _Exchange:
    """One request, read on a thread of its own so that the caller is never stuck in a socket."""

    def __init__(self, server: Server) -> None:
        self.inbox: queue.SimpleQueue[Json | Exception | None] = queue.SimpleQueue()
        self._server = server
        self._socket: socket.socket | None = None
        self._over = threading.Event()
        self._lock = threading.Lock()

    def hang_up(self) -> None:
        with self._lock:
            self._over.set()
            if self._socket:
                with suppress(OSError), self._socket:
                    self._socket.shutdown(socket.SHUT_RDWR)

    def run(self, url: str, body: Json | None) -> None:
        server = self._server
        try:
            with closing(self._response(url, body)) as response:
                if response.status_code >= 300:
                    text = b"\n".join(self._lines(response))
                    said = _parsed(text) or text.decode(errors="replace")
                    raise failure(server.root, response.status_code, said, response.headers, server.key)
                for event in self._objects(response):
                    if event.get("error") or event.get("object") == "error":
                        raise failure(server.root, response.status_code, event, {}, server.key)
                    self.inbox.put(event)
            self.inbox.put(None)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            advice = "Start the server, or check the base URL." if server.private else "Check the network and the URL."
            self.inbox.put(Unreachable(f"Cannot reach {server.root} ({self._cause(error)}). {advice}"))
        except BackendError as error:
            self.inbox.put(error)
        except Exception as error:  # whatever it is, the caller must not be left waiting
            self.inbox.put(BrokenReply(f"The reply from {server.root} broke off ({self._cause(error)}). See its log."))

    def _cause(self, error: Exception) -> str:
        return one_line(str(error), self._server.key).rstrip(".") or type(error).__name__

    def _response(self, url: str, body: Json | None) -> httpx2.Response:
        response = self._send(url, body)
        ticket = response.headers.get("nvcf-reqid")
        while response.status_code == 202 and ticket and self._server.pending_url and not self._over.wait(0.5):
            response.close()
            response = self._send(f"{self._server.pending_url}/{quote(ticket, safe='')}", None)
        return response

    def _send(self, url: str, body: Json | None) -> httpx2.Response:
        # Built apart from the shared client, so that one caller's cookies never travel with another's request.
        request = httpx2.Request(
            "GET" if body is None else "POST",
            url,
            headers={"Content-Type": "application/json", "User-Agent": "edge-agent", **self._server.headers},
            content=None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace"),
            extensions={"timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS).as_dict(), "trace": self._trace},
        )
        return _client(not self._server.private).send(request, stream=True)

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            with self._lock:
                if self._socket:
                    self._socket.close()
                # A duplicate, since TLS takes the original over.
                self._socket = info["return_value"].get_extra_info("socket").dup()
            if self._over.is_set():
                self.hang_up()

    def _lines(self, response: httpx2.Response) -> Iterator[bytes]:
        # Not `iter_lines`, which also splits at the Unicode line separators that JSON strings may hold.
        line, size = bytearray(), 0
        for chunk in response.iter_bytes():
            if (size := size + len(chunk)) > LARGEST_RESPONSE:
                raise BackendError(f"{self._server.root} sent more than {LARGEST_RESPONSE // 10**6} MB. See its log.")
            *ends, start = chunk.split(b"\n")
            for end in ends:
                yield bytes(line + end)
                line.clear()
            line += start
        yield bytes(line)

    def _objects(self, response: httpx2.Response) -> Iterator[Json]:
        """Server-sent events, JSON lines or one JSON document: servers do not always send what was asked for."""
        lines = self._lines(response)
        for line in lines:
            line = line.strip()
            if not line or line.startswith((b":", b"event:", b"id:", b"retry:")):
                continue
            if line.startswith(b"error:"):  # older llama-server
                yield {"error": _parsed(line[6:]) or line[6:].decode(errors="replace")}
                return
            data = line.removeprefix(b"data:").strip()
            if data == b"[DONE]":
                return
            event = _parsed(data)
            if event is None and line.startswith(b"{"):
                event = _parsed(b"\n".join([line, *lines]))
            if event is not None:
                yield event
            elif data:
                sample = one_line(data.decode(errors="replace"), self._server.key)[:80]
                raise BrokenReply(f"{self._server.root} sent {sample!r}, which is no model's reply. {CHECK_THE_URL}")


def _parsed(data: bytes) -> Json | None:
    try:
        value = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def is_private(host: str) -> bool:
    """Whether it is this machine or on its network, and so is reached without a proxy."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".lan", ".internal", ".home.arpa"))

"""A loopback model server with scripted replies.

    with StandIn("Final Answer: 42") as server:
        connect(base_url=server.url)
        ...
        server.completions[0]["messages"]

A reply is text, an assistant message (see `calls`), a `Raw` response, or a function from the request's body to one
of those. The last reply repeats. `routes` answers other paths, with JSON data, a `Raw` or such a function.
"""

import json
import re
import select
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()  # as a piece: say nothing more until the client hangs up
DIE = object()  # as a piece: drop the connection in the middle of the body


@dataclass
class Raw:
    """Each piece is bytes, text, JSON data, HANG or DIE. With HANG first, not even the headers are sent."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    method: str
    path: str
    headers: dict  # names in lower case
    body: dict | None


def calls(*pairs, content=None):
    """An assistant message with native calls, each given as (name, arguments)."""
    made = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments) in enumerate(pairs)
    ]
    return {"role": "assistant", "content": content, "tool_calls": made}


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def sse(*events):
    pieces = [f"data: {json.dumps(e, ensure_ascii=False)}\n\n" if isinstance(e, dict) else e for e in events]
    return Raw(pieces, headers={"Content-Type": "text/event-stream"})


def error(status, message, headers=None, **fields):
    return Raw([{"error": {"message": message, **fields}}], status, headers or {})


def completion(reply, stream):
    message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
    finish = "tool_calls" if message.get("tool_calls") else "stop"
    words = re.findall(r"\s*\S+|\s+", message.get("content") or "")
    usage = {"prompt_tokens": 10, "completion_tokens": len(words), "total_tokens": 10 + len(words)}
    if not stream:
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return Raw([{"object": "chat.completion", "choices": [choice], "usage": usage}])
    pieces = [chunk(content=word) for word in words]
    pieces += [chunk(tool_calls=[{"index": n, **call}]) for n, call in enumerate(message.get("tool_calls") or [])]
    return sse(*pieces, chunk(finish), {"choices": [], "usage": usage}, "data: [DONE]\n\n")


class StandIn(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, *replies, model="stand-in", routes=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.replies = list(replies)
        self.routes = {"/v1/models": {"object": "list", "data": [{"id": model}]}, **(routes or {})}
        self.requests = []  # every request, as a `Seen`
        self.completions = []  # the bodies of those that asked for a reply
        self.hanging = threading.Event()  # a response has reached its HANG
        self.hung_up = threading.Event()  # and its client has left
        self.closing = False
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing = True
        self.shutdown()
        self.server_close()

    def answer(self, seen):
        self.requests.append(seen)
        if seen.path in self.routes:
            route = self.routes[seen.path]
            route = route(seen.body) if callable(route) else route
            return route if isinstance(route, Raw) else Raw([route])
        if not seen.path.endswith(("/chat/completions", "/api/chat", "/messages")):
            return error(404, "not found")
        with self._lock:
            self.completions.append(seen.body)
            reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        reply = reply(seen.body) if callable(reply) else reply
        return reply if isinstance(reply, Raw) else completion(reply, seen.body.get("stream"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.close_connection = True
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.answer(Seen(self.command, self.path, headers, json.loads(data) if data else None))
        with suppress(ConnectionError):
            self._send(raw)

    do_POST = do_GET

    def _send(self, raw):
        if raw.pieces[:1] != [HANG]:
            self.send_response(raw.status)
            usual = {"Content-Type": "application/json", "Transfer-Encoding": "chunked", "Connection": "close"}
            for name, value in (usual | raw.headers).items():
                self.send_header(name, value)
            self.end_headers()
        for piece in raw.pieces:
            if piece is HANG:
                self._hang()
            if piece is HANG or piece is DIE:
                return
            text = piece if isinstance(piece, str | bytes) else json.dumps(piece) + "\n"
            data = text.encode() if isinstance(text, str) else text
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _hang(self):
        self.server.hanging.set()
        while not self.server.closing:
            if select.select([self.connection], [], [], 0.02)[0]:
                self.server.hung_up.set()
                return

    def log_message(self, *_):
        pass

"""Who may talk to the server at all: the checks of Host, Origin, token and body size."""

import hmac
import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .bodies import Refused
from .config import ServerConfig
from .responses import STATIC, refusal

MAX_BODY_BYTES = 2_000_000  # the longest task, with every character escaped
_SIGN_IN_SECONDS = 30 * 24 * 3600
_PAGES = ("/", "/agent", "/docs")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, config: ServerConfig) -> None:
        self._app, self._config = app, config
        self._on_network = not is_loopback(config.host)
        machine = socket.gethostname()
        own = (config.host, machine, f"{machine.partition('.')[0]}.local") if self._on_network else ()
        self._names = {host_name(name) for name in (*own, *config.allowed_hosts)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        try:
            self._check_sender(request)
            app = self._check_token(request) or self._app
            if request.method == "POST":
                receive = _replaying(await _limited_body(request), receive)
                # `curl -d` calls its body a form. A form on a web page was turned away above, by its Origin.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
        except Refused as refused:
            app = refusal(refused)
        except ClientDisconnect:
            return None
        return await app(scope, receive, send_with_headers)

    def _check_sender(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        name = host_name(host)
        # A web page can point a name of its own at this machine, but not an address.
        if not (is_loopback(name) or name in self._names or (self._on_network and _address(name))):
            raise Refused(403, f"The Host {name[:100]!r} is not this server's. Start it with --allow-host to add one.")
        origin = request.headers.get("origin")
        allowed = (f"http://{host}", f"https://{host}", *self._config.allowed_origins)
        if origin is not None and origin.lower() not in allowed:
            raise Refused(403, f"The Origin {origin[:100]!r} is not allowed. Start the server with --allow-origin.")

    def _check_token(self, request: Request) -> Response | None:
        """A response that takes the place of the route's, for a browser that has yet to sign in."""
        token, path = self._config.token, request.scope["path"]
        request.state.signed_in = token is None
        if token is None:
            return None

        def matches(given: str | None) -> bool:
            return hmac.compare_digest((given or "").strip().encode(errors="replace"), token.encode())

        cookie = cookie_name(request)
        if path in _PAGES and matches(request.query_params.get("token")):
            response = RedirectResponse(path, 303)
            response.set_cookie(cookie, token, _SIGN_IN_SECONDS, httponly=True, secure=request.url.scheme == "https")
            return response
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        request.state.signed_in = matches(bearer if scheme.lower() == "bearer" else request.cookies.get(cookie))
        if request.state.signed_in or path == "/health" or path.startswith("/static/"):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if path in _PAGES:
            return FileResponse(STATIC / "sign-in.html", 401, challenge)
        advice = "Send `Authorization: Bearer TOKEN`, or open the sign-in link that `edge-agent serve` printed."
        raise Refused(401, f"This server needs its token. {advice}", headers=challenge)


def cookie_name(request: Request) -> str:
    return f"edge-agent-{request.scope['server'][1]}"  # a browser shares cookies between a host's ports


def host_name(host: str) -> str:
    """A Host header or a name, in lower case and without its port. Empty if it is neither."""
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        if parts.netloc == host and "@" not in host:
            return (parts.hostname or "").rstrip(".")
    return ""


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


async def _limited_body(request: Request) -> bytes:
    too_large = Refused(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Put long material in a file, and name it.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay

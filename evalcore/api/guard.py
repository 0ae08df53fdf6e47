"""Who may reach the app, however it was started: this machine alone, or else only those with a token."""

from collections.abc import Callable
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import psutil
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evalcore.domain.tokens import Token

FindToken = Callable[[str], Token | None]

COOKIE = "evalcore_token"
SIGN_IN = "/sign-in"
_OPEN_PATHS = (SIGN_IN, "/_stcore/health")
_SENDING_PATHS = ("/api/v1/turns", "/api/v1/feedback", "/api/v1/traces", "/v1/traces")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_RESPONSE_HEADERS = {
    # Should any text ever be read as markup, it still cannot load or send anything.
    "Content-Security-Policy": (
        "default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: "
        "blob:; frame-ancestors 'none'; form-action 'self'"
    ),
    # With no referrer at all, a browser would give the sign-in form no origin.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Refusal(NamedTuple):
    status: int
    reason: str


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@cache
def _listens_beyond_loopback(port: int | None) -> bool:
    """Asks the process's own sockets, which no way of starting it can misstate."""
    sockets = [one for one in psutil.Process().net_connections() if one.status == psutil.CONN_LISTEN]
    addresses = [one.laddr.ip for one in sockets if one.laddr and one.laddr.port == port]
    return not (addresses and all(map(is_loopback, addresses)))


def _secret_of(connection: HTTPConnection) -> str | None:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" else None


def refusal(connection: HTTPConnection, find_token: FindToken) -> Refusal | None:
    headers, path = connection.headers, connection.scope["path"]
    host, origin = headers.get("host", ""), headers.get("origin")
    is_shared = (
        not is_loopback(connection.client.host if connection.client else "")
        or any(name in headers for name in _PROXY_HEADERS)
        or _listens_beyond_loopback((connection.scope.get("server") or (None, None))[1])
    )
    try:
        # A foreign name that resolves to this machine is how a web page would read the workspace.
        if "@" in host or not (is_shared or is_loopback(urlsplit(f"//{host}").hostname or "")):
            return Refusal(403, "Open Evalcore at localhost or 127.0.0.1.")
        if origin is not None and urlsplit(origin).netloc.lower() != host.lower():
            return Refusal(403, "Evalcore does not answer requests from other sites.")
    except ValueError:
        return Refusal(403, "The Host or Origin header is not valid.")
    secret = _secret_of(connection)
    if path in _OPEN_PATHS or (secret is None and not is_shared):
        return None
    if not (secret := secret or connection.cookies.get(COOKIE)):
        return Refusal(401, "This needs a token, as the header 'Authorization: Bearer TOKEN'.")
    if not (token := find_token(secret)):
        return Refusal(401, "The token is not known. It may have been revoked.")
    if token.only_turns and not (connection.scope.get("method") == "POST" and path in _SENDING_PATHS):
        return Refusal(403, "This token can only send turns.")
    return None


def _answer(connection: HTTPConnection, refused: Refusal) -> Response:
    path = connection.scope["path"]
    if refused.status == 401 and "text/html" in connection.headers.get("accept", ""):
        return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': f'{path}?{connection.url.query}'})}", 303)
    headers = {"WWW-Authenticate": "Bearer"} if refused.status == 401 else None
    if path.startswith(("/api/", "/v1/")):
        return JSONResponse({"error": refused.reason}, refused.status, headers)
    return PlainTextResponse(refused.reason, refused.status, headers)


class AccessGuard:
    def __init__(self, app: ASGIApp, find_token: FindToken) -> None:
        self._app = app
        self._find_token = find_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        connection, is_socket = HTTPConnection(scope), scope["type"] == "websocket"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        async def receive_while_allowed() -> Message:
            """A page that is already open must not outlive its token."""
            message = await receive()
            if message["type"] == "websocket.receive" and refusal(connection, self._find_token):
                await send({"type": "websocket.close", "code": 1008})
                return {"type": "websocket.disconnect", "code": 1008}
            return message

        if not (refused := refusal(connection, self._find_token)):
            await self._app(scope, receive_while_allowed if is_socket else receive, send_with_headers)
        elif is_socket:
            await send({"type": "websocket.close", "code": 1008})
        else:
            await _answer(connection, refused)(scope, receive, send_with_headers)

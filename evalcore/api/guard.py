"""Keeps the app to this machine and this origin, however it was started."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_RESPONSE_HEADERS = {
    # Should any text ever be read as markup, it still cannot load or send anything.
    "Content-Security-Policy": (
        "default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: "
        "blob:; frame-ancestors 'none'; form-action 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def refusal(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    if not is_loopback((scope.get("client") or [""])[0]):
        return "Evalcore answers only on the machine it runs on."
    try:
        # A foreign name that resolves to this machine is how a web page would read the workspace.
        if "@" in host or not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return "Open Evalcore at localhost or 127.0.0.1."
        if origin is not None and urlsplit(origin).netloc.lower() != host.lower():
            return "Evalcore does not answer requests from other sites."
    except ValueError:
        return "The Host or Origin header is not valid."
    return None


class AccessGuard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        reason = None if scope["type"] == "lifespan" else refusal(scope)
        if reason is None:
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse(reason, status_code=403)(scope, receive, send)

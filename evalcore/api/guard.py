"""Turning away whoever is not admitted, and telling pages and routes who acts."""

from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evalcore.api.admission import SIGN_IN, Admission, Refusal
from evalcore.api.sign_in import no_access_page, onward
from evalcore.domain.team.members import Role
from evalcore.workspace.served import ACTOR_HEADER

# A page whose connection was closed loads again if this has changed.
_ROLE_HEADER = "X-Evalcore-Role"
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


def _answer(connection: HTTPConnection, refused: Refusal) -> Response:
    path = connection.scope["path"]
    if refused.status == 401 and "text/html" in connection.headers.get("accept", ""):
        return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': f'{path}?{connection.url.query}'})}", 303)
    if refused.is_signed_in and "text/html" in connection.headers.get("accept", ""):
        return no_access_page(refused.reason)
    headers = {"WWW-Authenticate": "Bearer"} if refused.status == 401 else None
    if path.startswith(("/api/", "/v1/")):
        return JSONResponse({"error": refused.reason}, refused.status, headers)
    return PlainTextResponse(refused.reason, refused.status, headers)


class AccessGuard:
    def __init__(self, app: ASGIApp, admission: Admission) -> None:
        self._app = app
        self._admission = admission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        connection, is_socket = HTTPConnection(scope), scope["type"] == "websocket"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS | {_ROLE_HEADER: role or ""})
            await send(message)

        async def receive_while_allowed() -> Message:
            """A page that is already open must not outlive its sign-in, its token or its person's role."""
            message = await receive()
            if message["type"] == "websocket.receive" and self._actor_and_role(connection) != (actor, role):
                await send({"type": "websocket.close", "code": 1008})
                return {"type": "websocket.disconnect", "code": 1008}
            return message

        actor, role = self._actor_and_role(connection)
        if isinstance(actor, Refusal):
            if is_socket:
                await send({"type": "websocket.close", "code": 1008})
            else:
                await _answer(connection, actor)(scope, receive, send_with_headers)
        elif actor and (redirect := onward(connection)):
            await redirect(scope, receive, send_with_headers)
        else:
            MutableHeaders(scope=scope)[ACTOR_HEADER] = actor or ""
            await self._app(scope, receive_while_allowed if is_socket else receive, send_with_headers)

    def _actor_and_role(self, connection: HTTPConnection) -> tuple[Refusal | str | None, Role | None]:
        actor = self._admission.of(connection)
        return actor, self._admission.role_of(actor) if isinstance(actor, str) else None

"""Signing in to the pages with a token."""

import re
from pathlib import Path

from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from evalcore.api.bodies import BodyLimit
from evalcore.api.guard import COOKIE, SIGN_IN, FindToken

_PAGE = Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8")
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_SIGNED_IN_SECONDS = 30 * 24 * 3600
_FORM_BYTES = 4096


def sign_in_route(find_token: FindToken) -> Route:
    async def sign_in(request: Request) -> Response:
        if request.method == "GET":
            return HTMLResponse(_PAGE.replace("{problem}", ""))
        async with request.form(max_files=0, max_fields=2, max_part_size=_FORM_BYTES) as form:
            secret = str(form.get("token", "")).strip()
        if not (token := find_token(secret)) or token.only_turns:
            problem = "This token can only send turns." if token else "This token is not known."
            return HTMLResponse(_PAGE.replace("{problem}", problem), 401)
        wanted = request.query_params.get("next", "")
        response = RedirectResponse(wanted if _OWN_PATH.fullmatch(wanted) else "/", 303)
        response.set_cookie(
            COOKIE, secret, _SIGNED_IN_SECONDS, httponly=True, secure=request.url.scheme == "https"
        )
        return response

    return Route(
        SIGN_IN, sign_in, methods=["GET", "POST"], middleware=[Middleware(BodyLimit, most=_FORM_BYTES)]
    )

"""Signing in to the pages: through an OpenID provider if there is one, and otherwise with a token."""

import re
from pathlib import Path
from urllib.parse import quote, unquote, urlencode

from jinja2 import Template
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from evalcore.api.admission import SIGN_IN, Admission, Refusal
from evalcore.api.bodies import BodyLimit
from evalcore.workspace.served import COOKIE, SIGN_OUT
from evalcore.workspace.team.sign_ins import SIGNED_IN_FOR

_PAGE = Template(Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8"), autoescape=True)
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_FORM_BYTES = 4096
# Streamlit ends every sign-in at the first page, so the link that was opened waits here.
_NEXT_COOKIE = "evalcore_next"
_NEXT_SECONDS = 600
_UNFINISHED = "The sign-in was not completed. If that happens again, the server's log has the cause."


def _own(path: str) -> str:
    return path if _OWN_PATH.fullmatch(path) else "/"


def no_access_page(reason: str) -> Response:
    return HTMLResponse(_PAGE.render(note=reason, link=SIGN_OUT, action="Use another account"), 403)


def onward(connection: HTTPConnection) -> Response | None:
    """Takes someone who has just signed in to the link that they opened."""
    if connection.scope["path"] != "/" or _NEXT_COOKIE not in connection.cookies:
        return None
    response = RedirectResponse(_own(unquote(connection.cookies[_NEXT_COOKIE])), 303)
    response.delete_cookie(_NEXT_COOKIE)
    return response


def sign_in_routes(admission: Admission) -> list[Route]:
    async def sign_in(request: Request) -> Response:
        wanted = _own(request.query_params.get("next", ""))
        if admission.openid and "go" in request.query_params:
            response = RedirectResponse(admission.openid.login_url(), 303)
            response.set_cookie(_NEXT_COOKIE, quote(wanted, safe=""), _NEXT_SECONDS, httponly=True)
            return response
        if admission.openid:
            link = f"{SIGN_IN}?{urlencode({'go': 1, 'next': wanted})}"
            note = _UNFINISHED if _NEXT_COOKIE in request.cookies else "Use your work account."
            return HTMLResponse(_PAGE.render(note=note, link=link, action="Sign in"))
        if request.method == "GET":
            return HTMLResponse(_PAGE.render())
        async with request.form(max_files=0, max_fields=2, max_part_size=_FORM_BYTES) as form:
            token = admission.workspace().tokens.find(str(form.get("token", "")))
        if isinstance(refused := admission.by_token(token), Refusal):
            return HTMLResponse(_PAGE.render(problem=refused.reason), 401)
        assert token, "an unknown one is refused"
        secret = await run_in_threadpool(admission.sign_ins.begin, token)
        response = RedirectResponse(wanted, 303)
        seconds = int(SIGNED_IN_FOR.total_seconds())
        response.set_cookie(COOKIE, secret, seconds, httponly=True, secure=request.url.scheme == "https")
        return response

    def sign_out(request: Request) -> Response:
        admission.sign_out(request.cookies)
        response = RedirectResponse("/auth/logout" if admission.openid else SIGN_IN, 303)
        response.delete_cookie(COOKIE)
        return response

    limit = Middleware(BodyLimit, most=_FORM_BYTES)
    return [Route(SIGN_IN, sign_in, methods=["GET", "POST"], middleware=[limit]), Route(SIGN_OUT, sign_out)]

"""Streamlit's OpenID Connect support, for the access guard.

`st.user` exists only inside a page, but downloads, uploads and the API need the person too. So this reads the
same cookie with Streamlit's own functions, which is why the team extra holds Streamlit to one minor version.
"""

import json
from collections.abc import Mapping
from typing import Any

from streamlit.user_info import generate_login_redirect_url
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from evalcore.workspace.environment import SignIn


class StreamlitOpenId:
    def __init__(self, settings: SignIn, cookie_secret: str) -> None:
        self._app_url = settings.app_url
        self.secrets: dict[str, Any] = {
            "auth": {
                "redirect_uri": f"{settings.app_url}/oauth2callback",
                "cookie_secret": cookie_secret,
                "client_id": settings.client_id,
                "client_secret": settings.client_secret,
                "server_metadata_url": f"{settings.issuer}/.well-known/openid-configuration",
            }
        }

    def claims(self, cookies: Mapping[str, str]) -> Mapping[str, Any]:
        cookie = _get_signed_cookie_with_chunks(dict(cookies), USER_COOKIE_NAME)
        return dict(json.loads(cookie)) if cookie else {}

    def login_url(self) -> str:
        return self._app_url + generate_login_redirect_url("default")

"""The settings that turn one analyst's workspace into a team's. All are environment variables."""

import importlib.util
import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from evalcore.domain.errors import InputError
from evalcore.domain.team.members import valid_email

DATABASE_URL, BROKER_URL, ADMIN = "EVALCORE_DATABASE_URL", "EVALCORE_BROKER_URL", "EVALCORE_ADMIN"
_APP_URL, _ISSUER = "EVALCORE_URL", "EVALCORE_OIDC_ISSUER"
_OF_PROVIDER = (_ISSUER, "EVALCORE_OIDC_CLIENT_ID", "EVALCORE_OIDC_CLIENT_SECRET")
_LIBRARIES = {DATABASE_URL: "psycopg", BROKER_URL: "celery", _ISSUER: "authlib"}


class SignIn(NamedTuple):
    app_url: str
    issuer: str
    client_id: str
    client_secret: str


def setting(name: str) -> str | None:
    value = os.environ.get(name, "").strip()
    if value and name in _LIBRARIES and not importlib.util.find_spec(_LIBRARIES[name]):
        raise InputError(f'{name} needs Evalcore\'s team extra. In its folder, run: pip install ".[team]"')
    return value or None


def first_admin() -> str | None:
    try:
        return valid_email(email) if (email := setting(ADMIN)) else None
    except InputError as error:
        raise InputError(f"{ADMIN}: {error}") from None


def sign_in() -> SignIn | None:
    """Half a set-up is refused, as the app would be open to people whom it was meant to keep out."""
    if not (first_admin() or any(map(setting, _OF_PROVIDER))):
        return None
    if missing := [name for name in (ADMIN, _APP_URL, *_OF_PROVIDER) if not setting(name)]:
        raise InputError(f"Sign-in also needs {', '.join(missing)}.")
    app_url, issuer, client_id, client_secret = (setting(name) or "" for name in (_APP_URL, *_OF_PROVIDER))
    for name, url in ((_APP_URL, app_url), (_ISSUER, issuer)):
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{name} is an address that starts with https:// or http://.")
    if urlsplit(app_url).path.strip("/"):
        raise InputError(f"{_APP_URL} has no path, as in https://evalcore.example.com.")
    if re.search(r"microsoftonline\.\w+/(common|organizations|consumers)\b", issuer, re.I):
        raise InputError(
            f"{_ISSUER} would let any Microsoft tenant claim a member's address. Use your own tenant."
        )
    issuer = issuer.rstrip("/").removesuffix("/.well-known/openid-configuration")
    return SignIn(app_url.rstrip("/").lower(), issuer, client_id, client_secret)

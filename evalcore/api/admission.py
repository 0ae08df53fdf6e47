"""Who a request comes from: this machine's one analyst, the holder of a token, or a member who signed in."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

import psutil
from starlette.requests import HTTPConnection

from evalcore.domain.errors import InputError, StorageError
from evalcore.domain.team.members import Role, valid_email
from evalcore.domain.team.tokens import Token
from evalcore.workspace import Workspace
from evalcore.workspace.served import COOKIE, EVERYTHING, SIGN_OUT
from evalcore.workspace.team.sign_ins import SignIns

SIGN_IN = "/sign-in"
_OPEN_PATHS = (SIGN_IN, SIGN_OUT, "/_stcore/health")
_OPENID_PATHS = ("/auth/login", "/auth/logout", "/oauth2callback")
_SENDING_PATHS = ("/api/v1/turns", "/api/v1/feedback", "/api/v1/traces", "/v1/traces")
# Entra's tenants in which people make their own accounts. The last is that of personal Microsoft accounts.
_OF_CUSTOMERS = re.compile(r"ciamlogin|b2clogin|9188040d-6c67-4c5b-b112-36a304b66dad")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class OpenId(Protocol):
    def claims(self, cookies: Mapping[str, str]) -> Mapping[str, Any]:
        """What the provider said of the person, if they have signed in."""

    def login_url(self) -> str: ...


class Refusal(NamedTuple):
    status: int
    reason: str
    is_signed_in: bool = False


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@cache
def _listens_beyond_loopback(port: int | None) -> bool:
    """Asks the process's own sockets, which no way of starting it can misstate."""
    sockets = [
        net_connection
        for net_connection in psutil.Process().net_connections()
        if net_connection.status == psutil.CONN_LISTEN
    ]
    addresses = [socket.laddr.ip for socket in sockets if socket.laddr and socket.laddr.port == port]
    return not (addresses and all(map(is_loopback, addresses)))


def _secret_of(connection: HTTPConnection) -> str | None:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" else None


def _is_entra(claims: Mapping[str, Any]) -> bool:
    return "tid" in claims and f"/{claims['tid']}/" in f"{claims.get('iss')}/"


def _entra_name(claims: Mapping[str, Any]) -> object:
    """The sign-in name of a tenant's own account, which only its admins set. Elsewhere, users pick theirs."""
    # A guest's comes from another tenant, which the claim `idp` then names.
    is_guest = f"/{claims['tid']}" not in str(claims.get("idp", claims["iss"]))
    if is_guest or _OF_CUSTOMERS.search(claims["iss"]):
        return None
    return claims.get("upn") or claims.get("preferred_username")


@dataclass(frozen=True)
class Admission:
    workspace: Callable[[], Workspace]
    openid: OpenId | None = None

    def of(self, connection: HTTPConnection) -> Refusal | str | None:
        """A member's address, `EVERYTHING`, or None for a path that is open to all and acts for nobody."""
        headers, path = connection.headers, connection.scope["path"]
        host, origin = headers.get("host", ""), headers.get("origin")
        is_shared = (
            self.openid is not None
            or not is_loopback(connection.client.host if connection.client else "")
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
        if path in _OPEN_PATHS or (self.openid and path in _OPENID_PATHS):
            return None
        if (secret := _secret_of(connection)) is None and not is_shared:
            return EVERYTHING
        try:
            if not secret:
                return self._by_cookie(connection.cookies)
            is_sending = connection.scope.get("method") == "POST" and path in _SENDING_PATHS
            return self.by_token(self.workspace().tokens.find(secret), is_sending=is_sending)
        except StorageError:
            return Refusal(503, "The database cannot be reached. Try again in a moment.")

    @property
    def sign_ins(self) -> SignIns:
        return SignIns(self.workspace().home)

    def role_of(self, actor: str) -> Role | None:
        return "admin" if actor == EVERYTHING else self.workspace().access.role_of(actor)

    def sign_out(self, cookies: Mapping[str, str]) -> None:
        if self.openid and (claims := self.openid.claims(cookies)):
            self.sign_ins.withdraw(claims)
        elif COOKIE in cookies:
            self.sign_ins.end(cookies[COOKIE])

    def _by_cookie(self, cookies: Mapping[str, str]) -> Refusal | str:
        if self.openid:
            if (claims := self.openid.claims(cookies)) and not self.sign_ins.is_withdrawn(claims):
                return self._signed_in(claims)
        elif COOKIE in cookies and (token := self.sign_ins.token_of(cookies[COOKIE])):
            return self.by_token(token)
        return Refusal(401, "This needs a token, as the header 'Authorization: Bearer TOKEN'.")

    def by_token(self, token: Token | None, *, is_sending: bool = False) -> Refusal | str:
        if token is None:
            return Refusal(401, "The token is not known. It may have been revoked.")
        if token.only_turns and not is_sending:
            return Refusal(403, "This token can only send turns.")
        if token.owner and not self.workspace().access.role_of(token.owner):
            return Refusal(403, "This token's owner is no longer a member.")
        # From before sign-in, when tokens were handed to people.
        if self.openid and not (token.owner or token.only_turns):
            return Refusal(403, "This token has no owner, which sign-in needs. Ask an admin for a new one.")
        return token.owner or EVERYTHING

    def _signed_in(self, claims: Mapping[str, Any]) -> Refusal | str:
        stated = claims.get("email")
        is_verified = str(claims.get("email_verified")).lower() != "false"
        remedy = (
            "mark the address as verified in your account there, or have it send you a verification e-mail"
        )
        if _is_entra(claims):
            # Entra checks no address unless this claim says so.
            is_verified = bool(stated) and str(claims.get("xms_edov")).lower() in ("true", "1")
            remedy = "add the optional claim 'xms_edov' to Evalcore's ID token in Entra"
            if not is_verified and (own_name := _entra_name(claims)):
                stated, is_verified = own_name, True
        try:
            email = valid_email(str(stated or ""))
        except InputError:
            return Refusal(
                403,
                "Your sign-in provider gave no e-mail address, by which members are known. "
                "An admin can add the claim 'email' to Evalcore's ID token at the provider.",
                True,
            )
        if not is_verified:
            said = (
                f"Your sign-in provider has not verified {email}. An admin can {remedy}. Then sign in again."
            )
            return Refusal(403, said, True)
        if not self.workspace().access.role_of(email):
            return Refusal(403, f"{email} is not a member of this workspace. Ask an admin to add you.", True)
        return email

"""Who is signed in to the pages. It is kept here, so that signing out ends every tab and copied cookie."""

import json
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from evalcore.domain.team.tokens import Token, digest_of
from evalcore.store import sign_ins, tokens
from evalcore.workspace.home import Home

SIGNED_IN_FOR = timedelta(days=30)


class SignIns:
    def __init__(self, home: Home) -> None:
        self._database = home.database

    def begin(self, token: Token) -> str:
        """The secret for the browser's cookie, which never holds the token itself."""
        with self._database.write() as db:
            sign_ins.put(db, digest_of(secret := secrets.token_urlsafe(32)), token.id)
        return secret

    def token_of(self, secret: str) -> Token | None:
        with self._database.read() as db:
            token_id = sign_ins.token_id(db, digest_of(secret), datetime.now(UTC) - SIGNED_IN_FOR)
            return tokens.get(db, token_id) if token_id else None

    def end(self, secret: str) -> None:
        with self._database.write() as db:
            sign_ins.delete(db, digest_of(secret))

    def withdraw(self, claims: Mapping[str, object]) -> None:
        """An OpenID provider's claims differ with each sign-in, by their nonce."""
        with self._database.write() as db:
            sign_ins.put(db, _digest(claims), None)

    def is_withdrawn(self, claims: Mapping[str, object]) -> bool:
        with self._database.read() as db:
            return sign_ins.has(db, _digest(claims))


def _digest(claims: Mapping[str, object]) -> str:
    return digest_of(json.dumps(dict(claims), sort_keys=True))

"""Access tokens for the API, and for the pages beyond loopback."""

import hashlib
import secrets

from evalcore.domain.errors import NotFoundError
from evalcore.domain.tokens import Token
from evalcore.store import tokens
from evalcore.workspace.home import Home, valid_name


class Tokens:
    def __init__(self, home: Home) -> None:
        self._database = home.database

    def all(self) -> list[Token]:
        with self._database.read() as db:
            return tokens.listed(db)

    def create(self, name: str, *, only_turns: bool = False) -> str:
        """The token itself, which cannot be read again."""
        secret = f"evc_{secrets.token_urlsafe(32)}"
        with self._database.write() as db:
            tokens.add(db, valid_name(name), _digest(secret), only_turns)
        return secret

    def find(self, secret: str) -> Token | None:
        with self._database.read() as db:
            return tokens.find(db, _digest(secret))

    def revoke(self, name: str) -> None:
        with self._database.write() as db:
            if not tokens.delete(db, name):
                raise NotFoundError(f"There is no token '{name}'.")


def _digest(secret: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()

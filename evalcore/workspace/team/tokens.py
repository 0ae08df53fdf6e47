"""Access tokens for the API, and for the pages beyond loopback."""

import secrets

from evalcore.domain.errors import NotFoundError
from evalcore.domain.team.members import valid_email
from evalcore.domain.team.tokens import Token, digest_of
from evalcore.domain.value import valid_name
from evalcore.store import tokens
from evalcore.workspace.home import Home
from evalcore.workspace.team.access import needs


@needs("admin")
class Tokens:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def all(self) -> list[Token]:
        with self._database.read() as db:
            return tokens.listed(db)

    def create(self, name: str, *, only_turns: bool = False, owner: str | None = None) -> str:
        """The token itself, which cannot be read again. In a team, it is its maker's unless told."""
        access, secret = self._home.access, f"evc_{secrets.token_urlsafe(32)}"
        owner = (access.email or access.first_admin) if owner is None else valid_email(owner)
        with self._database.write() as db:
            if owner and not access.role_of(owner):
                raise NotFoundError(f"{owner} is not a member. Add them first.")
            tokens.add(db, valid_name(name), digest_of(secret), only_turns, owner)
        return secret

    def find(self, secret: str) -> Token | None:
        with self._database.read() as db:
            return tokens.find(db, digest_of(secret))

    def revoke(self, name: str) -> None:
        with self._database.write() as db:
            if not tokens.delete(db, name):
                raise NotFoundError(f"There is no token '{name}'.")

"""The people of a team, their roles, and whose a track is."""

import re
from typing import Literal, NamedTuple

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt

Role = Literal["viewer", "editor", "admin"]

# Each includes the ones before it.
ROLES: dict[Role, str] = {
    "viewer": "Sees runs, comparisons and reports",
    "editor": "Also sets up, runs and reviews",
    "admin": "Also manages connections, tokens and members",
}
# ASCII alone, as some other letters turn into ASCII ones in lower case.
_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)


class Member(NamedTuple):
    email: str
    role: Role


class Sharing(NamedTuple):
    """With no owner, a track is the admins' alone."""

    owner: str | None = None
    co_editors: tuple[str, ...] = ()
    # Whether other editors can try its draft in the Playground.
    draft_is_open: bool = False

    @property
    def people(self) -> tuple[str, ...]:
        return (self.owner, *self.co_editors) if self.owner else self.co_editors

    def without(self, email: str) -> Sharing:
        others = tuple(co_editor for co_editor in self.co_editors if co_editor != email)
        return Sharing(None if self.owner == email else self.owner, others, self.draft_is_open)


def includes(held: Role, needed: Role) -> bool:
    return list(ROLES).index(held) >= list(ROLES).index(needed)


def valid_email(email: str) -> str:
    if len(email := email.strip()) > limits.NAME_LENGTH or not _EMAIL.fullmatch(email):
        raise InputError(f"'{excerpt(email)}' is not an e-mail address.")
    return email.lower()

"""The members of a team, and their roles."""

from evalcore.domain.errors import ConflictError, InputError, NotFoundError
from evalcore.domain.team.members import ROLES, Member, Role, valid_email
from evalcore.domain.text import quoted
from evalcore.store import members, tokens, tracks
from evalcore.workspace.environment import ADMIN
from evalcore.workspace.home import Home
from evalcore.workspace.team.access import needs


@needs("admin", editor=("all",))
class Members:
    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> list[Member]:
        first = self._home.access.first_admin
        with self._home.database.read() as db:
            others = [member for member in members.listed(db) if member.email != first]
        return [Member(first, "admin"), *others] if first else others

    def add(self, email: str, role: Role) -> Member:
        """Refused for someone who is a member already, whose role it would change."""
        if held := self._home.access.role_of(email := valid_email(email)):
            raise ConflictError(f"{email} is already a member, as {held}. Click them to change their role.")
        return self.set(email, role)

    def set(self, email: str, role: Role) -> Member:
        """Add a member, or change their role."""
        if role not in ROLES:
            raise InputError(f"A role is one of {quoted(ROLES)}.")
        member = Member(self._changeable(email), role)
        with self._home.database.write() as db:
            members.put(db, member)
        return member

    def remove(self, email: str) -> None:
        """Their tokens are revoked, and their tracks are left to co-editors and admins."""
        email = self._changeable(email)
        with self._home.database.write() as db:
            if not members.delete(db, email):
                raise NotFoundError(f"{email} is not a member.")
            tokens.delete_owned(db, email)
            for track in tracks.listed(db):
                if email in track.sharing.people:
                    tracks.share(db, track.id, track.sharing.without(email))

    def _changeable(self, email: str) -> str:
        if (email := valid_email(email)) == self._home.access.first_admin:
            raise InputError(f"{email} is an admin for as long as {ADMIN} names them.")
        return email

"""The members of a team."""

from sqlalchemy import Connection, select

from evalcore.domain.team.members import Member, Role
from evalcore.store.tables import members


def listed(db: Connection) -> list[Member]:
    return sorted(Member(row.email, row.role) for row in db.execute(select(members)))


def role_of(db: Connection, email: str) -> Role | None:
    role: Role | None = db.scalar(select(members.c.role).where(members.c.email == email))
    return role


def put(db: Connection, member: Member) -> None:
    delete(db, member.email)
    db.execute(members.insert().values(member._asdict()))


def delete(db: Connection, email: str) -> bool:
    return bool(db.execute(members.delete().where(members.c.email == email)).rowcount)

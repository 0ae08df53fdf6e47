"""Access tokens."""

from sqlalchemy import ColumnElement, Connection, select

from evalcore.domain.errors import ConflictError
from evalcore.domain.team.tokens import Token
from evalcore.store.inserting import insert_row
from evalcore.store.tables import now, tokens


def listed(db: Connection, *conditions: ColumnElement[bool]) -> list[Token]:
    query = select(*(tokens.c[name] for name in Token._fields)).where(*conditions).order_by(tokens.c.id)
    return [Token(*row) for row in db.execute(query)]


def find(db: Connection, digest: str) -> Token | None:
    return next(iter(listed(db, tokens.c.digest == digest)), None)


def get(db: Connection, token_id: int) -> Token:
    return listed(db, tokens.c.id == token_id)[0]


def add(db: Connection, name: str, digest: str, only_turns: bool, owner: str | None) -> None:
    if listed(db, tokens.c.name == name):
        raise ConflictError(f"A token named '{name}' already exists. Choose another name.")
    insert_row(db, tokens, name=name, digest=digest, only_turns=only_turns, owner=owner, created_at=now())


def delete(db: Connection, name: str) -> bool:
    return bool(db.execute(tokens.delete().where(tokens.c.name == name)).rowcount)


def delete_owned(db: Connection, owner: str) -> None:
    db.execute(tokens.delete().where(tokens.c.owner == owner))

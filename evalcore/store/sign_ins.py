"""Browsers' sign-ins, by a hash. One made with a token names it; one without a token has been ended."""

from datetime import datetime

from sqlalchemy import Connection, exists, select

from evalcore.store.tables import now, sign_ins


def put(db: Connection, digest: str, token_id: int | None) -> None:
    delete(db, digest)
    db.execute(sign_ins.insert().values(digest=digest, token_id=token_id, created_at=now()))


def delete(db: Connection, digest: str) -> None:
    db.execute(sign_ins.delete().where(sign_ins.c.digest == digest))


def token_id(db: Connection, digest: str, since: datetime) -> int | None:
    query = select(sign_ins.c.token_id).where(sign_ins.c.digest == digest, sign_ins.c.created_at > since)
    found: int | None = db.scalar(query)
    return found


def has(db: Connection, digest: str) -> bool:
    return bool(db.scalar(select(exists().where(sign_ins.c.digest == digest))))

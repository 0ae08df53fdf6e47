"""The queue of short jobs between the app and its worker."""

from sqlalchemy import Connection, exists, select

from evalcore.store.inserting import insert_row
from evalcore.store.tables import jobs


def submit(db: Connection, request: str) -> int:
    return insert_row(db, jobs, request=request, taken=False)


def any_waiting(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(~jobs.c.taken))))


def take_waiting(db: Connection) -> dict[int, str]:
    statement = jobs.update().where(~jobs.c.taken).values(taken=True)
    return {row.id: row.request for row in db.execute(statement.returning(jobs.c.id, jobs.c.request))}


def finish(db: Connection, job_id: int, outcome: str) -> None:
    db.execute(jobs.update().where(jobs.c.id == job_id).values(outcome=outcome))


def outcome(db: Connection, job_id: int) -> str | None:
    found: str | None = db.scalar(select(jobs.c.outcome).where(jobs.c.id == job_id))
    return found


def delete(db: Connection, job_id: int) -> None:
    db.execute(jobs.delete().where(jobs.c.id == job_id))

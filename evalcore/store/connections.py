"""Saved connections. Their keys are kept apart, in `secrets`."""

from sqlalchemy import select

from evalcore.domain.tracks.connections import Connection
from evalcore.store.database import Transaction
from evalcore.store.tables import connections


def by_name(db: Transaction) -> dict[str, Connection]:
    rows = db.execute(select(connections).order_by(connections.c.name))
    return {row.name: Connection.model_validate_json(row.body) for row in rows}


def put(db: Transaction, connection: Connection) -> None:
    delete(db, connection.name)
    db.execute(connections.insert().values(name=connection.name, body=connection.stored()))


def delete(db: Transaction, name: str) -> None:
    db.execute(connections.delete().where(connections.c.name == name))

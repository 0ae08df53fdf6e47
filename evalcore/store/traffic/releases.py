"""When each version of an agent went live. It outlasts the turns, so deleting old ones keeps the order."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from evalcore.store.inserting import insert_rows
from evalcore.store.tables import releases


class StoredRelease(NamedTuple):
    agent: str
    version: str
    first_live: int


def listed(db: Connection) -> list[StoredRelease]:
    query = select(*(releases.c[name] for name in StoredRelease._fields))
    return [StoredRelease(*row) for row in db.execute(query.order_by(releases.c.first_live))]


def note(db: Connection, turns: Iterable[Mapping[str, Any]]) -> None:
    """Logs may come in any order, so a start can move back."""
    starts: dict[tuple[str, str], int] = {}
    for turn in turns:
        if turn.get("version") and not turn["is_draft"]:
            key = turn["agent"], turn["version"]
            starts[key] = min(turn["time"], starts.get(key, turn["time"]))
    for agent, version, first_live in listed(db) if starts else ():
        if (start := starts.pop((agent, version), first_live)) < first_live:
            db.execute(releases.update().filter_by(agent=agent, version=version).values(first_live=start))
    insert_rows(db, releases, (StoredRelease(*key, start)._asdict() for key, start in starts.items()))


def drop(db: Connection, agent: str) -> None:
    db.execute(releases.delete().where(releases.c.agent == agent))

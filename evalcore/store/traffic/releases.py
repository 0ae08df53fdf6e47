"""When each version of an agent went live. It outlasts the turns, so deleting old ones keeps the order."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from evalcore.store.inserting import insert_rows
from evalcore.store.tables import releases, traffic_turns


class StoredRelease(NamedTuple):
    agent: str
    version: str
    first_live: int
    is_dismissed: bool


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
    for agent, version, first_live, _ in listed(db) if starts else ():
        if (start := starts.pop((agent, version), first_live)) < first_live:
            _update(db, agent, version, first_live=start)
    insert_rows(db, releases, (StoredRelease(*key, start, False)._asdict() for key, start in starts.items()))


def dismiss(db: Connection, agent: str, version: str) -> bool:
    return _update(db, agent, version, is_dismissed=True)


def drop_without_turns(db: Connection) -> None:
    """Those of agents that have no turn left."""
    db.execute(releases.delete().where(releases.c.agent.not_in(select(traffic_turns.c.agent).distinct())))


def _update(db: Connection, agent: str, version: str, **values: object) -> bool:
    own = releases.update().where(releases.c.agent == agent, releases.c.version == version)
    return bool(db.execute(own.values(values)).rowcount)

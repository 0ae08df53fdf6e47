"""How each agent's turns are scored, and daily notes on what became of what was sent."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from evalcore.domain.traffic.signals import DAY
from evalcore.domain.traffic.watching import NoteKind, Watch
from evalcore.store.tables import now, traffic_agents, traffic_notes, watches


class Note(NamedTuple):
    agent: str
    kind: NoteKind
    name: str = ""


def by_agent(db: Connection) -> dict[str, Watch]:
    return {row.agent: Watch.model_validate_json(row.settings) for row in db.execute(select(watches))}


def save(db: Connection, agent: str, watch: Watch) -> None:
    db.execute(watches.delete().where(watches.c.agent == agent))
    db.execute(watches.insert().values(agent=agent, settings=watch.stored()))
    # Which way a score is worse may have changed.
    own = traffic_agents.update().where(traffic_agents.c.agent == agent)
    db.execute(own.values(changes=traffic_agents.c.changes + 1))


def today() -> int:
    """In days since 1970, in UTC."""
    return int(now().timestamp() * 1000) // DAY


def add_notes(db: Connection, amounts: Mapping[Note, float]) -> None:
    for note, amount in amounts.items():
        key = note._asdict() | {"day": today()}
        own = traffic_notes.update().filter_by(**key).values(amount=traffic_notes.c.amount + amount)
        if amount and not db.execute(own).rowcount:
            db.execute(traffic_notes.insert().values(amount=amount, **key))


def notes(db: Connection, only: Collection[str] | None, start: int) -> dict[Note, float]:
    """Since the day that `start`, in milliseconds, falls on."""
    keys = [traffic_notes.c[name] for name in Note._fields]
    query = select(func.sum(traffic_notes.c.amount), *keys).where(traffic_notes.c.day >= start // DAY)
    found = {Note(*key): amount for amount, *key in db.execute(query.group_by(*keys))}
    return {
        note: amount for note, amount in found.items() if amount > 0 and (only is None or note.agent in only)
    }


def drop_notes(db: Connection, agent: str) -> None:
    db.execute(traffic_notes.delete().where(traffic_notes.c.agent == agent))

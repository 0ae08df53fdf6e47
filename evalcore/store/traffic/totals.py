"""Reading the totals of real traffic. Times are from `start` up to `end`."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

import orjson
from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Table,
    case,
    cast,
    func,
    literal,
    select,
)

from evalcore.domain.traffic.signals import DAY, Level, Signal
from evalcore.store.tables import traffic_agents, traffic_slots, traffic_totals
from evalcore.store.traffic.slots import COUNTED

# None is every agent.
type Agents = Collection[str] | None


class Agent(NamedTuple):
    """One that has traffic."""

    agent: str
    is_sample: bool
    # How often its turns were written to.
    changes: int
    # That count, and the hour since 1970, when it was last looked at for alerts.
    changes_seen: int
    hour_seen: int
    # In seconds since 1970. See `hold_looks`.
    held_until: int


class DayTotal(NamedTuple):
    """Of a version on a day, which is given by its place among the days that were asked for."""

    agent: str
    day: int
    version: str
    is_draft: bool
    turns: int
    errors: int
    priced: int
    cost: float
    latencies: bytes
    users: bytes
    failing_users: bytes
    levels: Mapping[Signal, Level]


class SignalTotal(NamedTuple):
    start: int
    version: str
    turns: int
    total: float
    people: int
    people_total: float
    people_squares: float
    tested_total: float
    tested_squares: float


def agents(db: Connection, only: Agents) -> list[Agent]:
    every = map(Agent._make, db.execute(select(traffic_agents)))
    return [own for own in every if only is None or own.agent in only]


def to_look_at(db: Connection, now: datetime) -> list[Agent]:
    """Time alone can end an alert, or reach turns that were dated ahead."""
    free = (own for own in agents(db, None) if own.held_until <= now.timestamp())
    return [own for own in free if (own.changes_seen, own.hour_seen) != (own.changes, _hour(now))]


def hold_looks(db: Connection, only: Collection[str], until: datetime | None) -> None:
    """While a long log is stored, as its first part alone would raise alerts. None lifts the hold."""
    held = traffic_agents.update().where(traffic_agents.c.agent.in_(only))
    db.execute(held.values(held_until=int(until.timestamp()) if until else 0))


def note_seen(db: Connection, agent: Agent, now: datetime) -> bool:
    """False if the agent is gone or held, or another process has looked meanwhile."""
    own = traffic_agents.update().filter_by(
        agent=agent.agent,
        changes_seen=agent.changes_seen,
        hour_seen=agent.hour_seen,
        held_until=agent.held_until,
    )
    return bool(db.execute(own.values(changes_seen=agent.changes, hour_seen=_hour(now))).rowcount)


def _hour(moment: datetime) -> int:
    return int(moment.timestamp()) // 3600


def _within(table: Table, only: Agents, start: int, end: int) -> ColumnElement[bool]:
    # The agents are always named, as the table's key begins with them.
    named = table.c.agent.in_(select(traffic_agents.c.agent) if only is None else only)
    return named & table.c.start.between(start, end - 1)


def _day_of(start: ColumnElement[int], midnights: Sequence[int]) -> ColumnElement[int]:
    """Counted afresh from each day that is not 24 hours long, as when the clocks change."""
    is_odd = [later - earlier != DAY for earlier, later in pairwise(midnights)]
    ways = [
        (start >= midnights[at], literal(at) if is_odd[at] else at + (start - midnights[at]) // DAY)
        for at in reversed(range(len(is_odd)))
        if at == 0 or is_odd[at] or is_odd[at - 1]
    ]
    return cast(case(*ways), Integer).label("day")


def _joined(db: Connection, lists: ColumnElement[bytes]) -> ColumnElement[bytes]:
    if db.dialect.name == "sqlite":
        return cast(func.group_concat(lists, ""), LargeBinary)
    return func.string_agg(lists, b"", type_=LargeBinary)


def by_day(db: Connection, only: Agents, midnights: Sequence[int]) -> list[DayTotal]:
    own = traffic_slots.c
    keys = [own.agent, _day_of(own.start, midnights), own.version, own.is_draft]
    sums = [func.sum(own[name]) for name in ("turns", "errors", "priced", "cost")]
    lists = [func.coalesce(_joined(db, own[name]), b"") for name in ("latencies", "users", "failing_users")]
    query = select(*keys, *sums, *lists).where(_within(traffic_slots, only, midnights[0], midnights[-1]))
    levels = _levels(db, only, midnights)
    rows = db.execute(query.group_by(*keys).execution_options(has_bytes=True))
    return [DayTotal._make((*row, levels.get(row[:4], {}))) for row in rows]


def _levels(
    db: Connection, only: Agents, midnights: Sequence[int]
) -> dict[tuple[Any, ...], dict[Signal, Level]]:
    """Of feedback, scores and tool errors, by the first four fields of a `DayTotal`."""
    own = traffic_totals.c
    keys = [own.kind, own.name, own.agent, _day_of(own.start, midnights), own.version, own.is_draft]
    query = select(func.sum(own.turns), func.sum(own.total), *keys).where(
        _within(traffic_totals, only, midnights[0], midnights[-1]),
        own.kind.in_(("feedback", "score", "tool_errors")),
    )
    found: dict[tuple[Any, ...], dict[Signal, Level]] = {}
    for turns, total, kind, name, *key in db.execute(query.group_by(*keys)):
        found.setdefault(tuple(key), {})[Signal(kind, name)] = Level(turns, total)
    return found


def counts(
    db: Connection, only: Agents, start: int, end: int, versions: Collection[str] | None = None
) -> dict[str, list[Any]]:
    """For each kind that is counted, the parts of each name and its count. The commonest come first."""
    own = traffic_totals.c
    query = select(own.kind, own.name, func.sum(own.turns)).group_by(own.kind, own.name)
    query = query.where(_within(traffic_totals, only, start, end), own.kind.in_(COUNTED))
    rows = db.execute(query if versions is None else query.where(own.version.in_(versions), ~own.is_draft))
    spellings: dict[str, str] = {}
    sums: Counter[tuple[str, str]] = Counter()
    for kind, name, times in sorted(rows, key=lambda row: (-row[2], row[1])):
        # People type reasons, so those that differ only in letter case count under the commonest spelling.
        sums[kind, spellings.setdefault(name.casefold(), name) if kind == "reason" else name] += times
    found = sorted((-times, orjson.loads(name), kind) for (kind, name), times in sums.items())
    return {wanted: [(*name, -times) for times, name, kind in found if kind == wanted] for wanted in COUNTED}


def signals(db: Connection, agent: str, start: int, end: int) -> dict[Signal, list[SignalTotal]]:
    """Of its live turns, in the order of time."""
    own = traffic_totals.c
    query = select(own.kind, own.name, *(own[name] for name in SignalTotal._fields)).where(
        _within(traffic_totals, [agent], start, end), own.kind.not_in(COUNTED), ~own.is_draft
    )
    found: dict[tuple[Any, str], list[SignalTotal]] = {}
    for row in db.execute(query).all():
        found.setdefault(row[:2], []).append(SignalTotal._make(row[2:]))
    return {Signal(*key): sorted(rows) for key, rows in sorted(found.items())}

"""Storing and deleting real traffic, and the spans that its traces are still being made of."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, exists, func, select

from evalcore.domain.traffic.signals import HOUR, Signal
from evalcore.domain.traffic.traces import Span
from evalcore.store import alerts
from evalcore.store.inserting import chunks, insert_rows
from evalcore.store.tables import IS_TROUBLED, now, traffic_spans, traffic_turns
from evalcore.store.traffic import releases, slots, watches

# How long after its last span a trace can still get more.
_OPEN_FOR = timedelta(hours=24)
_HELD_IN = {
    "error_rate": "id",
    "feedback": "feedback",
    "score": "scores",
    "latency": "latency_ms",
    "cost": "cost",
}


def rows_of(db: Connection, turn_ids: Iterable[str]) -> defaultdict[str, dict[str, int]]:
    """For each of these ids, the row of each agent that has such a turn."""
    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for chunk in chunks(turn_ids):
        query = select(traffic_turns.c.turn_id, traffic_turns.c.agent, traffic_turns.c.id)
        for turn_id, agent, row_id in db.execute(query.where(traffic_turns.c.turn_id.in_(chunk))):
            found[turn_id][agent] = row_id
    return found


def rated(db: Connection, row_ids: Iterable[int]) -> set[int]:
    return _with_value(db, row_ids, "feedback")


def failed(db: Connection, row_ids: Iterable[int]) -> set[int]:
    return _with_value(db, row_ids, "error_code")


def _with_value(db: Connection, row_ids: Iterable[int], column: str) -> set[int]:
    query = select(traffic_turns.c.id).where(traffic_turns.c[column].is_not(None))
    return {
        row_id
        for chunk in chunks(row_ids)
        for row_id in db.scalars(query.where(traffic_turns.c.id.in_(chunk)))
    }


def has_users(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(traffic_turns.c.user.is_not(None)))))


def scores_of(db: Connection, row_ids: Iterable[int]) -> dict[int, dict[str, float]]:
    query = select(traffic_turns.c.id, traffic_turns.c.scores).where(traffic_turns.c.scores.is_not(None))
    rows = (
        row for chunk in chunks(row_ids) for row in db.execute(query.where(traffic_turns.c.id.in_(chunk)))
    )
    return {row.id: orjson.loads(row.scores) for row in rows}


def write(db: Connection, added: Sequence[dict[str, Any]], changed: Mapping[int, dict[str, Any]]) -> None:
    """Scores join those that a turn has."""
    held = scores_of(db, (row_id for row_id, values in changed.items() if "scores" in values))
    insert_rows(db, traffic_turns, (row | {"scores": _scores(row["scores"])} for row in added))
    moved = [values for values in changed.values() if "time" in values]
    releases.note(db, [*added, *moved])
    query = select(traffic_turns.c.agent, traffic_turns.c.time)
    earlier = [
        row._asdict()
        for chunk in chunks(changed)
        for row in db.execute(query.where(traffic_turns.c.id.in_(chunk)))
    ]
    for row_id, values in changed.items():
        joined = {"scores": _scores(held.get(row_id, {}) | values["scores"])} if "scores" in values else {}
        db.execute(traffic_turns.update().where(traffic_turns.c.id == row_id).values(values | joined))
    samples = {row["agent"] for row in added if row["is_sample"]}
    slots.mark_stale(db, slots.hours_of([*added, *moved, *earlier]), samples)
    # A trace's turn can move to another agent when its first span arrives.
    if moved:
        _forget_agents_without_turns(db, {row["agent"] for row in earlier})


def _scores(scores: Mapping[str, float]) -> str | None:
    return orjson.dumps(scores).decode() if scores else None


def _forget_agents_without_turns(db: Connection, agents: Collection[str]) -> None:
    for agent in slots.forget_agents_without_turns(db, agents):
        releases.drop(db, agent)
        watches.drop_notes(db, agent)
        alerts.drop_of_agent(db, agent)


class Stretch(NamedTuple):
    """An agent's turns from `start` up to `end`. With `versions`, only the live ones of those."""

    agent: str
    start: int
    end: int
    versions: Collection[str] | None = None

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        own = traffic_turns.c
        chosen = [] if self.versions is None else [own.version.in_(self.versions), ~own.is_draft]
        return [own.agent == self.agent, own.time.between(self.start, self.end - 1), *chosen]

    def newest(self, db: Connection, most: int, having: Any) -> list[tuple[slots.Turn, str]]:
        """With their senders' ids."""
        query = select(*slots.TURN_COLUMNS, traffic_turns.c.turn_id).where(*self.conditions, having)
        rows = db.execute(query.order_by(traffic_turns.c.time.desc()).limit(most)).all()
        return [(slots.Turn(*values), turn_id) for *values, turn_id in rows]


def first_time(db: Connection, stretch: Stretch) -> int | None:
    time: int | None = db.scalar(select(func.min(traffic_turns.c.time)).where(*stretch.conditions))
    return time


def troubled(db: Connection, stretch: Stretch, most: int) -> list[tuple[slots.Turn, str]]:
    """The newest with an error, a failed tool call or thumbs down."""
    return stretch.newest(db, most, IS_TROUBLED)


def having(db: Connection, stretch: Stretch, signal: Signal, most: int) -> list[tuple[slots.Turn, str]]:
    """The newest that may have this signal."""
    column = traffic_turns.c[_HELD_IN[signal.kind]]
    return stretch.newest(db, most, column.is_not(None))


class Chosen(NamedTuple):
    """The turns that meet every condition given."""

    agent: str | None
    user: int | None
    before: int | None
    sample: bool

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = [traffic_turns.c.is_sample] if self.sample else []
        conditions += [] if self.agent is None else [traffic_turns.c.agent == self.agent]
        conditions += [] if self.user is None else [traffic_turns.c.user == self.user]
        return conditions + ([] if self.before is None else [traffic_turns.c.time < self.before])


def count(db: Connection, chosen: Chosen) -> int:
    return db.execute(select(func.count()).select_from(traffic_turns).where(*chosen.conditions)).scalar_one()


def delete(db: Connection, chosen: Chosen) -> int:
    conditions = chosen.conditions
    hours = select(traffic_turns.c.agent, traffic_turns.c.time // HOUR).distinct().where(*conditions)
    stale = [(agent, int(hour)) for agent, hour in db.execute(hours)]
    db.execute(
        traffic_spans.delete().where(
            traffic_spans.c.trace_id.in_(select(traffic_turns.c.turn_id).where(*conditions))
        )
    )
    deleted = db.execute(traffic_turns.delete().where(*conditions)).rowcount
    slots.mark_stale(db, stale)
    _forget_agents_without_turns(db, {agent for agent, _ in stale})
    return deleted


def add_spans(
    db: Connection, traces: Mapping[str, Sequence[Span]], closed: Collection[str]
) -> dict[str, tuple[list[Span], list[Span]]]:
    """Each grown trace's earlier and new spans. A `closed` one has a turn, and expires for good."""
    is_recent = traffic_spans.c.received_at >= now() - _OPEN_FOR
    db.execute(traffic_spans.delete().where(~is_recent))
    held: defaultdict[str, dict[str, Span]] = defaultdict(dict)
    for chunk in chunks(traces):
        for row in db.execute(select(traffic_spans).where(traffic_spans.c.trace_id.in_(chunk))):
            held[row.trace_id][row.span_id] = Span(**orjson.loads(row.body))
    rows, grown = [], {}
    for trace_id, spans in traces.items():
        new = {span.id: span for span in spans if span.id not in held[trace_id]}
        if new and (held[trace_id] or trace_id not in closed):
            rows += [
                {"trace_id": trace_id, "span_id": span.id, "received_at": now(), "body": _stored(span)}
                for span in new.values()
            ]
            grown[trace_id] = [*held[trace_id].values()], [*new.values()]
    # A trace's spans expire together, or a late one would be joined with only some of them.
    for chunk in chunks(trace_id for trace_id in grown if held[trace_id]):
        db.execute(
            traffic_spans.update().where(traffic_spans.c.trace_id.in_(chunk)).values(received_at=now())
        )
    insert_rows(db, traffic_spans, rows)
    return grown


def _stored(span: Span) -> str:
    return orjson.dumps({name: value for name, value in span._asdict().items() if value is not None}).decode()

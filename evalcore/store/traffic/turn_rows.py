"""Storing and deleting real traffic, and the spans that its traces are still being made of."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, exists, func, select

from evalcore.domain.traffic.traces import Span
from evalcore.store.inserting import chunks, insert_rows
from evalcore.store.tables import now, traffic_spans, traffic_turns
from evalcore.store.traffic import blocks, releases

# How long after its last span a trace can still get more.
_OPEN_FOR = timedelta(hours=24)


def rows_of(db: Connection, turn_ids: Iterable[str]) -> defaultdict[str, dict[str, int]]:
    """For each of these ids, the row of each agent that has such a turn."""
    found: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for chunk in chunks(turn_ids):
        query = select(traffic_turns.c.turn_id, traffic_turns.c.agent, traffic_turns.c.id)
        for turn_id, agent, row_id in db.execute(query.where(traffic_turns.c.turn_id.in_(chunk))):
            found[turn_id][agent] = row_id
    return found


def rated(db: Connection, row_ids: Iterable[int]) -> set[int]:
    query = select(traffic_turns.c.id).where(traffic_turns.c.feedback.is_not(None))
    return {
        row_id
        for chunk in chunks(row_ids)
        for row_id in db.scalars(query.where(traffic_turns.c.id.in_(chunk)))
    }


def has_users(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(traffic_turns.c.user.is_not(None)))))


def turn_ids(db: Connection, row_ids: Sequence[int]) -> dict[int, str]:
    rows = db.execute(
        select(traffic_turns.c.id, traffic_turns.c.turn_id).where(traffic_turns.c.id.in_(row_ids))
    )
    return {row.id: row.turn_id for row in rows}


def write(db: Connection, added: Sequence[dict[str, Any]], changed: Mapping[int, dict[str, Any]]) -> None:
    insert_rows(db, traffic_turns, added)
    releases.note(db, [*added, *changed.values()])
    for row_id, values in changed.items():
        db.execute(traffic_turns.update().where(traffic_turns.c.id == row_id).values(values))
    blocks.refresh(db, {row_id // blocks.SIZE for row_id in changed})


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
    stale = set(db.scalars(select(traffic_turns.c.id // blocks.SIZE).distinct().where(*conditions)))
    db.execute(
        traffic_spans.delete().where(
            traffic_spans.c.trace_id.in_(select(traffic_turns.c.turn_id).where(*conditions))
        )
    )
    deleted = db.execute(traffic_turns.delete().where(*conditions)).rowcount
    blocks.refresh(db, stale)
    releases.drop_without_turns(db)
    return deleted


def add_spans(
    db: Connection, traces: Mapping[str, Sequence[Span]], closed: Collection[str]
) -> dict[str, list[Span]]:
    """All spans of each trace that got a new one. A `closed` one has a turn, and expires for good."""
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
            grown[trace_id] = [*held[trace_id].values(), *new.values()]
    # A trace's spans expire together, or a late one would be joined with only some of them.
    for chunk in chunks(trace_id for trace_id in grown if held[trace_id]):
        db.execute(
            traffic_spans.update().where(traffic_spans.c.trace_id.in_(chunk)).values(received_at=now())
        )
    insert_rows(db, traffic_spans, rows)
    return grown


def _stored(span: Span) -> str:
    return orjson.dumps({name: value for name, value in span._asdict().items() if value is not None}).decode()

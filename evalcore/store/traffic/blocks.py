"""Real traffic as arrays. Each full block of rows is also kept packed, which is far quicker to read."""

from collections.abc import Collection
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from evalcore.store.tables import traffic_blocks, traffic_turns

SIZE = 8192
# Texts are places in a list of labels, whose first is the empty text. A change here needs a migration.
_TEXTS = ("agent", "version", "error_code", "failed_calls", "feedback", "feedback_reason")
_NUMBERS = {"id": "<i8", "time": "<i8", "user": "<i8", "cost": "<f8", "latency_ms": "<f8", "is_draft": "?"}
_LAYOUT = np.dtype([*_NUMBERS.items(), *((name, "<i4") for name in _TEXTS)])

Columns = dict[str, NDArray[Any]]


class Seen(NamedTuple):
    """An agent that has traffic."""

    agent: str
    is_sample: bool


class Traffic(NamedTuple):
    columns: Columns
    labels: list[str]
    # Of all stored turns, not only those in the range.
    seen: list[Seen]


class _Block(NamedTuple):
    turns: NDArray[Any]
    labels: list[str]
    seen: list[Seen]


def refresh(db: Connection, stale: Collection[int]) -> None:
    """Pack the blocks that have changed or filled up. An empty one is kept too, so none is missing."""
    last = db.scalar(select(func.max(traffic_turns.c.id))) or 0
    packed: int | None = db.scalar(select(func.max(traffic_blocks.c.number)))
    filled = range(0 if packed is None else packed + 1, last // SIZE)
    for number in sorted({*filled, *(stale_number for stale_number in stale if stale_number < filled.start)}):
        turns, labels, seen = _read(db, number)
        db.execute(traffic_blocks.delete().where(traffic_blocks.c.number == number))
        first, final = (int(turns["time"].min()), int(turns["time"].max())) if len(turns) else (0, 0)
        texts = {
            "agents": orjson.dumps(list(map(list, seen))).decode(),
            "labels": orjson.dumps(labels).decode(),
        }
        db.execute(
            traffic_blocks.insert().values(
                number=number, first_time=first, last_time=final, data=turns.tobytes(), **texts
            )
        )


def between(db: Connection, start: int, end: int, agents: Collection[str] | None) -> Traffic:
    """The turns from `start` up to `end`, in milliseconds since 1970: of these agents, or else of all."""
    known = db.execute(
        select(traffic_blocks.c.number, traffic_blocks.c.agents).order_by(traffic_blocks.c.number)
    ).all()
    rest = _read(db, known[-1].number + 1 if known else 0)
    overlaps = (traffic_blocks.c.last_time >= start) & (traffic_blocks.c.first_time < end)
    packed = db.execute(
        select(traffic_blocks.c.data, traffic_blocks.c.labels)
        .where(overlaps)
        .order_by(traffic_blocks.c.number)
    )
    blocks = chain(
        ((np.frombuffer(data, _LAYOUT), orjson.loads(labels)) for data, labels in packed), [rest[:2]]
    )
    # Filled a block at a time, as getting fresh memory takes longer than anything else here.
    columns = {
        name: np.empty(len(known) * SIZE + len(rest.turns), _LAYOUT[name]) for name in (*_NUMBERS, *_TEXTS)
    }
    places, count = {"": 0}, 0
    for turns, labels in blocks:
        is_within = (turns["time"] >= start) & (turns["time"] < end)
        if agents is not None:
            is_within &= np.array([label in agents for label in labels]).take(turns["agent"])
        wanted = turns if is_within.all() else turns.compress(is_within)
        moved = np.array([places.setdefault(label, len(places)) for label in labels], np.int32)
        for name, column in columns.items():
            column[count : count + len(wanted)] = moved.take(wanted[name]) if name in _TEXTS else wanted[name]
        count += len(wanted)
    seen = [*(Seen(*stored) for row in known for stored in orjson.loads(row.agents)), *rest.seen]
    seen = [sighting for sighting in seen if agents is None or sighting.agent in agents]
    return Traffic(
        {name: column[:count] for name, column in columns.items()}, list(places), sorted(set(seen))
    )


def _read(db: Connection, number: int) -> _Block:
    names = (*_NUMBERS, *_TEXTS, "is_sample")
    query = select(*(traffic_turns.c[name] for name in names)).where(
        traffic_turns.c.id.between(number * SIZE, (number + 1) * SIZE - 1)
    )
    rows = db.execute(query.order_by(traffic_turns.c.id)).all()
    turns, places = np.zeros(len(rows), _LAYOUT), {"": 0}
    if not rows:
        return _Block(turns, [""], [])
    columns: dict[str, Any] = dict(zip(names, zip(*rows, strict=True), strict=True))
    for name in _TEXTS:
        turns[name] = [places.setdefault(text or "", len(places)) for text in columns[name]]
    for name, kind in _NUMBERS.items():
        turns[name] = np.array(
            [user or 0 for user in columns[name]] if name == "user" else columns[name], kind
        )
    seen = set(zip(columns["agent"], columns["is_sample"], strict=True))
    return _Block(turns, list(places), [Seen(*sighting) for sighting in sorted(seen)])

"""Keeping the totals of each slot of time. A write only marks hours as stale, so that senders never wait."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, get_args

import orjson
from sqlalchemy import Connection, exists, select

from evalcore.domain.traffic.signals import ERRORS, HOUR, THUMBS_DOWN, Kind, Signal, slot_start
from evalcore.store.inserting import chunks, insert_rows
from evalcore.store.tables import stale_hours, traffic_agents, traffic_slots, traffic_totals, traffic_turns

# Beside the signals, these are counted: by code, by tool and code, and by thumb and reason.
COUNTED = ("error_code", "failed_call", "reason")
_KINDS = (*get_args(Kind), *COUNTED)
_HOURS_AT_ONCE = 48
_LATENCY, _COST = Signal("latency"), Signal("cost")


class Turn(NamedTuple):
    """As much of a stored turn as its totals need."""

    id: int
    time: int
    version: str
    is_draft: bool
    user: int | None
    cost: float | None
    latency_ms: float | None
    error_code: str | None
    failed_calls: str | None
    feedback: str | None
    feedback_reason: str | None
    scores: str | None

    @property
    def person(self) -> int:
        """A turn with no user stands alone."""
        return self.user or -self.id

    @property
    def failed_tools(self) -> set[str]:
        return {tool for tool, _ in orjson.loads(self.failed_calls or "[]")}


TURN_COLUMNS = [traffic_turns.c[name] for name in Turn._fields]


def values_of(turns: Sequence[Turn]) -> dict[Signal, list[tuple[int, float]]]:
    """Each signal's values, with their people."""
    people = list(zip((turn.person for turn in turns), turns, strict=True))
    found: dict[Signal, list[tuple[int, float]]] = {
        ERRORS: [(person, float(bool(turn.error_code))) for person, turn in people],
        THUMBS_DOWN: [(person, float(turn.feedback == "down")) for person, turn in people if turn.feedback],
        _LATENCY: [(person, turn.latency_ms) for person, turn in people if turn.latency_ms is not None],
        _COST: [(person, turn.cost) for person, turn in people if turn.cost is not None],
    }
    for person, turn in people:
        for name, value in orjson.loads(turn.scores).items() if turn.scores else ():
            found.setdefault(Signal("score", name), []).append((person, value))
        for tool in turn.failed_tools if turn.failed_calls else ():
            found.setdefault(Signal("tool_errors", tool), []).append((person, 1.0))
    return {signal: values for signal, values in found.items() if values}


def mark_stale(db: Connection, hours: Iterable[tuple[str, int]], sample_agents: Collection[str] = ()) -> None:
    """`hours` are agents, each with an hour since 1970."""
    by_agent: defaultdict[str, set[int]] = defaultdict(set)
    for agent, hour in hours:
        by_agent[agent].add(hour)
    for agent, own in by_agent.items():
        marked = select(stale_hours.c.hour).where(
            stale_hours.c.agent == agent, stale_hours.c.hour.between(min(own), max(own))
        )
        insert_rows(db, stale_hours, ({"agent": agent, "hour": hour} for hour in own - {*db.scalars(marked)}))
        values: dict[str, Any] = {"is_sample": True} if agent in sample_agents else {}
        known = traffic_agents.update().where(traffic_agents.c.agent == agent)
        if not db.execute(known.values(changes=traffic_agents.c.changes + 1, **values)).rowcount:
            new = {
                "agent": agent,
                "is_sample": False,
                "changes": 1,
                "changes_seen": 0,
                "hour_seen": 0,
            } | values
            db.execute(traffic_agents.insert().values(new))


def stale_runs(db: Connection) -> list[tuple[str, int, int]]:
    """Each agent's stale hours as short runs, from a first hour to a last."""
    runs: list[tuple[str, int, int]] = []
    for agent, hour in db.execute(select(stale_hours).order_by(*stale_hours.primary_key)):
        if runs and runs[-1][::2] == (agent, hour - 1) and hour - runs[-1][1] < _HOURS_AT_ONCE:
            runs[-1] = (agent, runs[-1][1], hour)
        else:
            runs.append((agent, hour, hour))
    return runs


def refresh(db: Connection, agent: str, first_hour: int, last_hour: int) -> int:
    """Returns how many turns it read."""
    marks = (stale_hours.c.agent == agent) & stale_hours.c.hour.between(first_hour, last_hour)
    # Another process may have been first.
    if not db.execute(stale_hours.delete().where(marks)).rowcount:
        return 0
    span = first_hour * HOUR, (last_hour + 1) * HOUR - 1
    query = select(*TURN_COLUMNS).where(traffic_turns.c.agent == agent, traffic_turns.c.time.between(*span))
    groups: defaultdict[tuple[int, str, bool], list[Turn]] = defaultdict(list)
    for turn in map(Turn._make, db.execute(query).all()):
        groups[slot_start(turn.time), turn.version, turn.is_draft].append(turn)
    slots, totals, places = [], list[dict[str, Any]](), count()
    for (start, version, is_draft), turns in groups.items():
        key = {"agent": agent, "start": start, "version": version, "is_draft": is_draft}
        slots.append(key | _slot(turns))
        totals += (key | total | {"place": next(places)} for total in _totals(turns))
    for table, rows in ((traffic_slots, slots), (traffic_totals, totals)):
        # Naming the kinds lets the database use the table's key.
        kinds = [table.c.kind.in_(_KINDS)] if table is traffic_totals else []
        db.execute(table.delete().where(table.c.agent == agent, table.c.start.between(*span), *kinds))
        insert_rows(db, table, rows)
    return sum(map(len, groups.values()))


def _slot(turns: Sequence[Turn]) -> dict[str, Any]:
    costs = [turn.cost for turn in turns if turn.cost is not None]
    failed = [turn for turn in turns if turn.error_code]
    return {
        "turns": len(turns),
        "errors": len(failed),
        "priced": len(costs),
        "cost": float(sum(costs)),
        "latencies": array("d", [turn.latency_ms for turn in turns if turn.latency_ms is not None]).tobytes(),
        "users": array("q", [turn.user for turn in turns if turn.user]).tobytes(),
        "failing_users": array("q", [turn.user for turn in failed if turn.user]).tobytes(),
    }


def _totals(turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    for signal, values in values_of(turns).items():
        tested = [(person, signal.as_tested(value)) for person, value in values]
        yield _total(*signal, len(values), sum(value for _, value in values), tested)
    counts = Counter(
        (kind, name)
        for turn in turns
        if turn.error_code or turn.failed_calls or turn.feedback
        for kind, name in _counted(turn)
    )
    yield from (_total(kind, name, times, 0, []) for (kind, name), times in counts.items())


def _total(
    kind: str, name: str, turns: int, total: float, tested: Sequence[tuple[int, float]]
) -> dict[str, Any]:
    by_person: defaultdict[int, list[float]] = defaultdict(list)
    for person, value in tested:
        by_person[person].append(value)
    means, values = [sum(own) / len(own) for own in by_person.values()], [value for _, value in tested]
    return {
        "kind": kind,
        "name": name,
        "turns": turns,
        "total": float(total),
        "people": len(means),
        "people_total": float(sum(means)),
        "people_squares": float(math.sumprod(means, means)),
        "tested_total": float(sum(values)),
        "tested_squares": float(math.sumprod(values, values)),
    }


def _counted(turn: Turn) -> Iterator[tuple[str, str]]:
    """Each name is a JSON list."""
    if turn.error_code:
        yield "error_code", orjson.dumps([turn.error_code]).decode()
    for call in orjson.loads(turn.failed_calls or "[]"):
        yield "failed_call", orjson.dumps(call).decode()
    if turn.feedback:
        yield "reason", orjson.dumps([turn.feedback, turn.feedback_reason or ""]).decode()


def hours_of(turns: Iterable[Mapping[str, Any]]) -> Iterator[tuple[str, int]]:
    return ((turn["agent"], turn["time"] // HOUR) for turn in turns)


def forget_agents_without_turns(db: Connection, agents: Collection[str]) -> list[str]:
    own = traffic_turns.c.agent == traffic_agents.c.agent
    gone: list[str] = []
    for chunk in chunks(agents):
        chosen = traffic_agents.c.agent.in_(chunk)
        gone += db.scalars(select(traffic_agents.c.agent).where(chosen, ~exists().where(own)))
        still_sample = exists().where(own, traffic_turns.c.is_sample)
        db.execute(
            traffic_agents.update().where(chosen, traffic_agents.c.is_sample).values(is_sample=still_sample)
        )
    for chunk in chunks(gone):
        for table in (traffic_agents, stale_hours, traffic_slots, traffic_totals):
            db.execute(table.delete().where(table.c.agent.in_(chunk)))
    return gone

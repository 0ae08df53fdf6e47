"""Looking at an agent's stored totals for alerts to open, follow and close."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from evalcore.analysis.alerts.changes import Watcher
from evalcore.analysis.alerts.evidence import Series
from evalcore.analysis.traffic.releases import publishes
from evalcore.domain.alerts.alerts import Alert, Change, Ending
from evalcore.domain.traffic.operations import version_number
from evalcore.domain.traffic.signals import COMPLAINTS, DAY, ERRORS, HOUR, THUMBS_DOWN, slot_start
from evalcore.domain.traffic.watching import Watch
from evalcore.store.database import Transaction
from evalcore.store.traffic import slots, totals, turn_rows, watches
from evalcore.store.traffic.totals import SignalTotal
from evalcore.store.traffic.turn_rows import Stretch

_DAYS_READ = 60
# With fewer, no change could be beyond chance.
_FEWEST_VALUES = 20
# Each tool that is watched makes every other test stricter.
_MOST_TOOLS, _FEWEST_FAILURES = 20, 8
# Of each side of a change, the newest so many single turns are read.
_MOST_TURNS = 20_000
# With this share of thumbs down, hardly anyone gives thumbs up, or there is no such button.
_NEARLY_ALL = 0.8


class Update(NamedTuple):
    # None for a new one.
    alert: Alert | None
    change: Change
    ending: Ending | None


def look_at(db: Transaction, agent: str, alerts: Sequence[Alert], now: datetime) -> list[Update]:
    """`alerts` are all that the agent has had."""
    end = round(now.timestamp() * 1000) + 1
    watch, signals = (
        watches.by_agent(db).get(agent, Watch()),
        totals.signals(db, agent, end - _DAYS_READ * DAY, end),
    )
    if _has_only_complaints(signals.get(THUMBS_DOWN, ())):
        signals[COMPLAINTS] = _among_all(signals[ERRORS], signals.pop(THUMBS_DOWN))
    of_tools = {signal: signals.pop(signal) for signal in [*signals] if signal.kind == "tool_errors"}
    failures = Counter({signal: sum(row.turns for row in rows) for signal, rows in of_tools.items()})
    for signal, count in failures.most_common(_MOST_TOOLS):
        if count >= _FEWEST_FAILURES:
            signals[signal] = _among_all(signals[ERRORS], of_tools[signal])
    signals = {
        signal: rows for signal, rows in signals.items() if sum(row.turns for row in rows) >= _FEWEST_VALUES
    }
    versions = [publish.version for publish in publishes(db, [agent], UTC).get(agent, ())]
    changes = [(alert, alert.finding) for alert in alerts if isinstance(alert.finding, Change)]
    updates = [
        Update(alert, own, "lapsed") for alert, own in changes if alert.is_open and own.signal not in signals
    ]
    for signal, rows in signals.items():
        is_lower_better = signal.kind != "score" or watch.is_lower_better(signal.name)
        watcher = Watcher(
            Series.of(signal, rows, is_lower_better=is_lower_better),
            versions,
            len(signals),
            partial(_turns_of, db, agent, rows, is_lower_better),
            Series.of(ERRORS, signals[ERRORS], is_lower_better=True) if signal == THUMBS_DOWN else None,
        )
        own = [(alert, change) for alert, change in changes if change.signal == signal]
        closed = [(change, alert.ending) for alert, change in own if alert.ending]
        new = None
        for alert, change in (entry for entry in own if entry[0].is_open):
            # Someone may have said since that this score is better the other way.
            is_turned = signal.kind == "score" and is_lower_better != change.is_rise
            followed, ending = (change, "lapsed") if is_turned else watcher.followed(change)
            if not ending and (new := watcher.worsening(followed)):
                followed, ending = change.but(until=new.since), "worsened"
            if ending or followed != change:
                updates.append(Update(alert, followed, ending))
            closed += [(followed, ending)] if ending else []
        if len(closed) == len(own) and (new := new or watcher.standing_change(closed)):
            spellings = {
                row.version for row in rows if version_number(row.version) == version_number(new.version)
            }
            first = (
                turn_rows.first_time(db, Stretch(agent, new.since, end, spellings)) if new.version else None
            )
            updates.append(Update(None, new.but(first_turn=first), None))
    return updates


def _has_only_complaints(rated: Sequence[SignalTotal]) -> bool:
    """Nearly all of the earliest ratings and most of the rest, so that a bad spell does not pass for it."""
    ratings = downs = 0.0
    for row in rated:
        ratings, downs = ratings + row.turns, downs + row.total
        if ratings >= _FEWEST_VALUES:
            break
    return downs >= _NEARLY_ALL * ratings and sum(2 * row.total - row.turns for row in rated) > 0


def _among_all(every: Sequence[SignalTotal], some: Sequence[SignalTotal]) -> list[SignalTotal]:
    """A turn that lacks the signal counts as fine."""
    bad = {(row.start, row.version): (row.total, row.people_total) for row in some}
    return [
        SignalTotal(row.start, row.version, row.turns, turns, row.people, people, people, turns, turns)
        for row in every
        for turns, people in [bad.get((row.start, row.version), (0, 0))]
    ]


def _turns_of(
    db: Transaction, agent: str, rows: Sequence[SignalTotal], is_lower_better: bool, part: Series
) -> list[tuple[int, float]]:
    held = set(zip(part.start.tolist(), part.version.tolist(), strict=True))
    spellings = {row.version: version_number(row.version) for row in rows}
    numbers = {number for _, number in held}
    wanted = [version for version, number in spellings.items() if number in numbers]
    stretch = Stretch(agent, int(part.start[0]), int(part.start[-1]) + HOUR, wanted)
    had = ERRORS if part.signal == COMPLAINTS or part.signal.kind == "tool_errors" else part.signal
    turns = [
        turn
        for turn, _ in turn_rows.having(db, stretch, had, _MOST_TURNS)
        if (slot_start(turn.time), spellings[turn.version]) in held
    ]
    if part.signal == COMPLAINTS:
        return [(turn.person, float(turn.feedback == "down")) for turn in turns]
    if part.signal.kind == "tool_errors":
        return [(turn.person, float(part.signal.name in turn.failed_tools)) for turn in turns]
    sign = 1 if is_lower_better else -1
    return [
        (person, sign * part.signal.as_tested(value))
        for person, value in slots.values_of(turns).get(part.signal, ())
    ]

"""Working out the figures of real traffic."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta, tzinfo
from typing import get_args
from zoneinfo import ZoneInfo

import orjson

from evalcore.analysis.traffic.figures import grouped, totals_of
from evalcore.analysis.traffic.releases import latest_releases, publishes
from evalcore.display.alerts import value_text
from evalcore.domain.alerts.alerts import Alert, Change
from evalcore.domain.runs.runs import Run
from evalcore.domain.traffic.operations import (
    RECENT_ISSUES,
    Day,
    Evaluation,
    Issue,
    Operations,
    Publish,
    Scope,
    Totals,
    Trouble,
    VersionTraffic,
    version_number,
)
from evalcore.domain.traffic.watching import Outcome, Scoring
from evalcore.store import runs
from evalcore.store.database import Transaction
from evalcore.store.traffic import releases, slots, totals, turn_rows, watches
from evalcore.store.traffic.totals import Agents, DayTotal
from evalcore.store.traffic.turn_rows import Stretch
from evalcore.store.traffic.watches import Note

# Of the turns that an alert is about, the worst are looked for among the newest so many.
_TURNS_SEARCHED = 2000


def operations(db: Transaction, scope: Scope, now: datetime, only: Agents, alerts: list[Alert]) -> Operations:
    """`only` leaves out every other agent."""
    zone = ZoneInfo(scope.time_zone)
    today = now.astimezone(zone).date()
    # The period before, the range, and tomorrow.
    dates = [today + timedelta(days=offset) for offset in range(1 - 2 * scope.days, 2)]
    # From each day's own midnight, as days are 23 or 25 hours long when the clocks change.
    bounds = [round(datetime.combine(day, time(), zone).timestamp() * 1000) for day in dates]
    start, end, shown = bounds[scope.days], bounds[-1], dates[scope.days : -1]
    chosen = only if scope.agent is None else [scope.agent]
    known = totals.agents(db, only)

    of_all, before = (
        totals.by_day(db, only, bounds[scope.days :]),
        totals.by_day(db, chosen, bounds[: scope.days + 1]),
    )
    parts = [part for part in of_all if scope.agent in (None, part.agent)]
    published = publishes(db, chosen, zone)
    every_run = [run for run in runs.listed(db, with_unlisted=True) if only is None or run.track in only]
    # Sorting and SQL let go of the interpreter's lock, so they can share the cores.
    with ThreadPoolExecutor(1) as beside:
        days, agents = beside.submit(_days, parts, shown), beside.submit(_agents, of_all)
        versions = beside.submit(_versions, parts, published, every_run)
        counted, notes = totals.counts(db, chosen, start, end), watches.notes(db, chosen, start)
        issues = _issues(db, [Stretch(agent, start, end) for agent in {part.agent for part in parts}], zone)
        overall = totals_of(parts)
    return Operations(
        scope=scope,
        known_agents=sorted((own.agent for own in known), key=str.casefold),
        sample_agents=sorted(own.agent for own in known if own.is_sample),
        totals=overall,
        previous=totals_of(before),
        previous_days=scope.days - min((part.day for part in before), default=scope.days),
        days=days.result(),
        publishes=[
            publish
            for own in published.values()
            for publish in own[1:]
            if shown[0] <= publish.time.date() <= today
        ],
        versions=versions.result(),
        releases=latest_releases(
            [*(part._replace(day=part.day - scope.days) for part in before), *parts],
            published,
            2 * scope.days,
        ),
        error_codes=counted["error_code"],
        failed_calls=counted["failed_call"],
        feedback=counted["reason"],
        issues=issues,
        agents=agents.result(),
        evaluation=_evaluation(every_run, scope, shown) if scope.with_evaluation else [],
        alerts=alerts,
        scoring=_scoring(notes),
        dropped_keys=_commonest(
            (note.name, times) for note, times in notes.items() if note.kind == "dropped_key"
        ),
        traces_without_turns=_commonest(
            (note.agent, times) for note, times in notes.items() if note.kind == "trace_without_turn"
        ),
    )


def trouble_in(db: Transaction, agent: str, change: Change, now: datetime, zone: tzinfo) -> Trouble:
    order = [version_number(publish.version) for publish in publishes(db, [agent], zone).get(agent, ())]
    first = version_number(change.version)
    numbers = order[order.index(first) :] if change.version and first in order else []
    if change.is_later_version_better:
        numbers = [number for number in numbers if number != version_number(change.later_version)]
    spellings = [
        release.version
        for release in releases.listed(db)
        if release.agent == agent and version_number(release.version) in numbers
    ]
    stretch = Stretch(
        agent, change.since, change.until or round(now.timestamp() * 1000) + 1, spellings or None
    )
    if (kind := change.signal.kind) == "error_rate" or kind == "tool_errors" or kind == "feedback":
        counted = totals.counts(db, [agent], *stretch[1:])
        calls = [
            own for own in counted["failed_call"] if kind != "tool_errors" or own[0] == change.signal.name
        ]
        return Trouble(counted["error_code"], calls, counted["reason"], _issues(db, [stretch], zone))
    usual, sign = change.before.mean or 0, 1 if change.is_rise else -1
    valued = [
        (value, turn, turn_id)
        for turn, turn_id in turn_rows.having(db, stretch, change.signal, _TURNS_SEARCHED)
        for _, value in slots.values_of([turn]).get(change.signal, ())
        if sign * value > sign * usual
    ]
    worst = [
        Issue(*_place(turn, turn_id, agent, zone), kind, "", value_text(change.signal, value))
        for value, turn, turn_id in sorted(valued, key=lambda own: -sign * own[0])[:RECENT_ISSUES]
    ]
    return Trouble([], [], [], worst)


def _place(turn: slots.Turn, turn_id: str, agent: str, zone: tzinfo) -> tuple[datetime, str, str, str]:
    return datetime.fromtimestamp(turn.time / 1000, zone), agent, turn.version, turn_id


def _days(parts: Sequence[DayTotal], shown: Sequence[date]) -> list[Day]:
    of_day = grouped(parts, lambda part: part.day)
    return [
        Day(day, totals_of(of_day[at]), sum(part.turns for part in of_day[at] if part.is_draft))
        for at, day in enumerate(shown)
    ]


def _agents(parts: Sequence[DayTotal]) -> dict[str, Totals]:
    """The busiest first."""
    agents = {agent: totals_of(own) for agent, own in grouped(parts, lambda part: part.agent).items()}
    return dict(sorted(agents.items(), key=lambda entry: (-entry[1].turns, entry[0])))


def _versions(
    parts: Sequence[DayTotal],
    published: Mapping[str, list[Publish]],
    every_run: Sequence[Run],
) -> list[VersionTraffic]:
    dates = {
        (publish.agent, version_number(publish.version)): publish.time
        for own in published.values()
        for publish in own
    }
    found = []
    for key, own in grouped(
        parts, lambda part: (part.agent, version_number(part.version), part.is_draft)
    ).items():
        (agent, number, is_draft), version = key, min(part.version for part in own)
        run_ids = tuple(
            run.id
            for run in every_run
            if run.track == agent
            and run.is_listed
            and version
            and (str(run.version) == number or run.label == version)
        )
        when, figures = None if is_draft else dates.get((agent, number)), totals_of(own)
        found.append(VersionTraffic(agent, version, "draft" if is_draft else "live", when, figures, run_ids))
    return sorted(
        found,
        key=lambda version: (
            version.agent.casefold(),
            version.stage == "draft",
            -(version.published_at.timestamp() if version.published_at else 0),
            version.version,
        ),
    )


def _issues(db: Transaction, stretches: Iterable[Stretch], zone: tzinfo) -> list[Issue]:
    troubled = [
        (turn, turn_id, stretch.agent)
        for stretch in stretches
        for turn, turn_id in turn_rows.troubled(db, stretch, RECENT_ISSUES)
    ]
    found: list[Issue] = []
    for turn, turn_id, agent in sorted(troubled, key=lambda own: (-own[0].time, own[0].id))[:RECENT_ISSUES]:
        place = _place(turn, turn_id, agent, zone)
        found += [Issue(*place, "error", "", turn.error_code)] if turn.error_code else []
        found += [
            Issue(*place, "failed tool call", *call) for call in orjson.loads(turn.failed_calls or "[]")
        ]
        found += [Issue(*place, "thumbs down", "", turn.feedback_reason or "")] * (turn.feedback == "down")
    return found[:RECENT_ISSUES]


def _scoring(notes: Mapping[Note, float]) -> dict[str, Scoring]:
    def of(agent: str, kind: str) -> dict[str, int]:
        return {note.name: round(times) for note, times in notes.items() if note[:2] == (agent, kind)}

    return {
        agent: Scoring(
            round(chosen),
            {outcome: sum(of(agent, outcome).values()) for outcome in get_args(Outcome)},
            notes.get(Note(agent, "cost"), 0.0),
            of(agent, "failed"),
        )
        for (agent, kind, _), chosen in sorted(notes.items())
        if kind == "chosen"
    }


def _commonest(amounts: Iterable[tuple[str, float]]) -> list[tuple[str, int]]:
    counts: Counter[str] = Counter()
    for name, amount in sorted(amounts):
        counts[name] += round(amount)
    return counts.most_common()


def _evaluation(every_run: Sequence[Run], scope: Scope, shown: Sequence[date]) -> list[Evaluation]:
    of_day: dict[date, list[Run]] = {day: [] for day in shown}
    for run in (run for run in every_run if scope.agent in (None, run.track)):
        of_day.get(run.created_at.astimezone(ZoneInfo(scope.time_zone)).date(), []).append(run)
    found = []
    for day, own in of_day.items():
        # Recorded answers, and those that were scored again, were not asked for.
        asked = [run for run in own if run.asks_track and run.summary.median_latency_ms is not None]
        costs = [run.summary.cost and run.summary.cost - run.summary.reused_cost for run in asked]
        unpriced = sum(
            run.evaluation_cost is None or (run in asked and run.summary.cost is None) for run in own
        )
        judging = sum(run.evaluation_cost or 0 for run in own)
        found.append(
            Evaluation(
                day,
                len(own),
                sum(max(0, run.summary.done - run.summary.reused) for run in asked),
                sum(filter(None, costs)),
                judging,
                unpriced,
            )
        )
    return found

"""Working out the figures of real traffic."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import orjson

from evalcore.analysis.statistics import Integers
from evalcore.analysis.traffic.releases import History
from evalcore.analysis.traffic.turns import Turns, grouped
from evalcore.domain.runs.runs import Run
from evalcore.domain.traffic.operations import (
    RECENT_ISSUES,
    Day,
    Evaluation,
    Issue,
    Operations,
    Publish,
    Release,
    Scope,
    Totals,
    VersionTraffic,
    version_number,
)
from evalcore.store import runs
from evalcore.store.database import Transaction
from evalcore.store.traffic import blocks, turn_rows

_THREADS = 2


def operations(db: Transaction, scope: Scope, now: datetime, only: Collection[str] | None) -> Operations:
    """`only` leaves out every other agent."""
    turns, dates, bounds = _loaded(db, scope, now, only)
    today = dates[-2]
    in_range, is_own = turns["time"] >= bounds[scope.days], turns.is_of(scope.agent)
    rows, shown = np.flatnonzero(in_range & is_own), dates[scope.days : -1]
    history = History(db, turns, only if scope.agent is None else [scope.agent])
    published = history.published
    every_run = [run for run in runs.listed(db, with_unlisted=True) if only is None or run.track in only]
    # NumPy lets go of the interpreter's lock, so the passes over the turns can share the cores.
    with ThreadPoolExecutor(_THREADS) as pool:
        versions = pool.submit(_versions, turns, rows, published, every_run)
        days = pool.submit(_days, turns, rows, shown, bounds[scope.days :])
        agents = pool.submit(_agents, turns, np.flatnonzero(in_range))
        releases = pool.submit(history.releases, 2 * scope.days)
        return Operations(
            scope=scope,
            known_agents=sorted({seen.agent for seen in turns.seen}, key=str.casefold),
            sample_agents=sorted({seen.agent for seen in turns.seen if seen.is_sample}),
            totals=turns.totals(rows),
            previous=turns.totals(np.flatnonzero(~in_range & is_own)),
            publishes=[
                publish
                for of_agent in published.values()
                for publish in of_agent[1:]
                if shown[0] <= publish.time.date() <= today
            ],
            error_codes=turns.error_codes(rows),
            failed_calls=turns.failed_calls(rows),
            feedback=turns.feedback(rows),
            issues=_issues(db, turns, rows),
            top_user_share=turns.top_user_share(rows),
            evaluation=_evaluation(every_run, scope, shown) if scope.with_evaluation else [],
            versions=versions.result(),
            days=days.result(),
            agents=agents.result(),
            releases=releases.result(),
            release_issues=_release_issues(db, turns, releases.result()) if scope.agent else [],
        )


def latest_releases(
    db: Transaction, scope: Scope, now: datetime, only: Collection[str] | None
) -> list[Release]:
    """As `operations` gives them, without the time that its other figures take."""
    turns, _, _ = _loaded(db, scope, now, only)
    return History(db, turns, only).releases(2 * scope.days)


def _loaded(
    db: Transaction, scope: Scope, now: datetime, only: Collection[str] | None
) -> tuple[Turns, list[date], Integers]:
    """The turns of the range and the period before it, their days and tomorrow, and when each begins."""
    zone = ZoneInfo(scope.time_zone)
    today = now.astimezone(zone).date()
    dates = [today + timedelta(days=offset) for offset in range(1 - 2 * scope.days, 2)]
    # From each day's own midnight, as days are 23 or 25 hours long when the clocks change.
    bounds = np.array([round(datetime.combine(day, time(), zone).timestamp() * 1000) for day in dates])
    return Turns(blocks.between(db, int(bounds[0]), int(bounds[-1]), only), zone), dates, bounds


def _days(turns: Turns, rows: Integers, shown: Sequence[date], midnights: Integers) -> list[Day]:
    # Looked up by the step that all midnights share, which is far quicker than a search for each time.
    step = np.gcd.reduce(np.diff(midnights))
    day_at = np.repeat(np.arange(len(shown), dtype=np.uint16), np.diff(midnights) // step)
    slots = turns["time"].take(rows)
    slots -= midnights[0]
    slots //= step
    of_day = dict(grouped(rows, day_at.take(slots)))
    return [
        Day(day, turns.totals(own), int(turns["is_draft"][own].sum()))
        for day, own in zip(shown, (of_day.get(at, rows[:0]) for at in range(len(shown))), strict=True)
    ]


def _agents(turns: Turns, rows: Integers) -> dict[str, Totals]:
    busiest_first = sorted(grouped(rows, turns["agent"].take(rows)), key=lambda entry: -len(entry[1]))
    return {turns.labels[code]: turns.totals(own) for code, own in busiest_first}


def _versions(
    turns: Turns, rows: Integers, published: dict[str, list[Publish]], every_run: Sequence[Run]
) -> list[VersionTraffic]:
    dates = {
        (publish.agent, version_number(publish.version)): publish.time
        for own in published.values()
        for publish in own
    }
    found = []
    for agent_code, of_agent in grouped(rows, turns["agent"][rows]):
        agent = turns.labels[agent_code]
        for version, is_draft, own in turns.by_version(of_agent):
            stage: Literal["live", "draft"] = "draft" if is_draft else "live"
            run_ids = tuple(
                run.id
                for run in every_run
                if run.track == agent
                and run.is_listed
                and version
                and (str(run.version) == version_number(version) or run.label == version)
            )
            when = dates.get((agent, version_number(version))) if stage == "live" else None
            found.append(VersionTraffic(agent, version, stage, when, turns.totals(own), run_ids))
    return sorted(
        found,
        key=lambda version: (
            version.agent.casefold(),
            version.stage == "draft",
            -(version.published_at.timestamp() if version.published_at else 0),
            version.version,
        ),
    )


def _issues(db: Transaction, turns: Turns, rows: Integers) -> list[Issue]:
    is_down = turns["feedback"][rows] == turns.codes.get("down", -1)
    troubled = rows[(turns["error_code"][rows] > 0) | (turns["failed_calls"][rows] > 0) | is_down]
    newest = troubled[np.argsort(-turns["time"][troubled])[:RECENT_ISSUES]].tolist()
    ids, found = turn_rows.turn_ids(db, turns["id"][newest].tolist()), []
    for row in newest:
        names = ("agent", "version", "error_code", "failed_calls", "feedback", "feedback_reason")
        agent, version, error_code, calls, thumb, reason = (turns.labels[turns[name][row]] for name in names)
        turn = (turns.moment(int(turns["time"][row])), agent, version, ids[int(turns["id"][row])])
        found += [Issue(*turn, "error", "", error_code)] if error_code else []
        found += [Issue(*turn, "failed tool call", tool, code) for tool, code in orjson.loads(calls or "[]")]
        found += [Issue(*turn, "thumbs down", "", reason)] if thumb == "down" else []
    return found[:RECENT_ISSUES]


def _release_issues(db: Transaction, turns: Turns, of_agent: Sequence[Release]) -> list[Issue]:
    if not of_agent:
        return []
    of_release = np.flatnonzero(turns.is_of(of_agent[0].agent) & ~turns["is_draft"])
    return _issues(db, turns, turns.by_number(of_release)[version_number(of_agent[0].version)])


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

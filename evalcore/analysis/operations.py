"""Working out the figures of real traffic."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
import orjson
from numpy.typing import NDArray

from evalcore.analysis.statistics import ALPHA, Integers, rate_change_p
from evalcore.domain.figures import quantile
from evalcore.domain.operations import (
    Day,
    Evaluation,
    Issue,
    Operations,
    Publish,
    Release,
    Scope,
    Totals,
    Version,
)
from evalcore.domain.runs import Run
from evalcore.store import runs, tracks, traffic, traffic_blocks
from evalcore.store.database import Transaction
from evalcore.store.traffic_blocks import Traffic

RECENT_ISSUES = 100


def operations(db: Transaction, scope: Scope, now: datetime) -> Operations:
    zone = ZoneInfo(scope.time_zone)
    today = now.astimezone(zone).date()
    dates = [today + timedelta(days=offset) for offset in range(1 - 2 * scope.days, 2)]
    # From each day's own midnight, as days are 23 or 25 hours long when the clocks change.
    bounds = np.array([round(datetime.combine(day, time(), zone).timestamp() * 1000) for day in dates])
    turns = _Turns(traffic_blocks.between(db, int(bounds[0]), int(bounds[-1])), zone)
    in_range, is_own = turns["time"] >= bounds[scope.days], turns.is_of(scope.agent)
    rows, shown = np.flatnonzero(in_range & is_own), dates[scope.days : -1]
    of_day = dict(_grouped(rows, _days_of(turns["time"][rows], bounds[scope.days :])))
    published = _published(db, turns, scope.agent)
    every_run = runs.listed(db, with_judging=True)
    by_agent = {
        turns.labels[code]: own for code, own in _grouped(np.flatnonzero(in_range), turns["agent"][in_range])
    }
    totals = turns.totals(rows)
    return Operations(
        scope=scope,
        known_agents=sorted({one.agent for one in turns.seen}, key=str.casefold),
        sample_agents=sorted({one.agent for one in turns.seen if one.is_sample}),
        totals=totals,
        previous=turns.totals(np.flatnonzero(~in_range & is_own)),
        days=[
            Day(day, turns.totals(own), int(turns["is_draft"][own].sum()))
            for day, own in zip(shown, (of_day.get(at, rows[:0]) for at in range(scope.days)), strict=True)
        ],
        publishes=[
            one
            for of_agent in published.values()
            for one in of_agent[1:]
            if shown[0] <= one.time.date() <= today
        ],
        versions=_versions(turns, rows, published, every_run),
        releases=_releases(turns, published, 2 * scope.days),
        failed_calls=turns.failed_calls(rows),
        feedback=turns.feedback(rows),
        issues=_issues(db, turns, rows),
        agents={
            name: turns.totals(own)
            for name, own in sorted(by_agent.items(), key=lambda entry: -len(entry[1]))
        },
        top_user_share=turns.top_user_share(rows),
        evaluation=_evaluation(every_run, scope, shown) if scope.with_evaluation else [],
    )


def _days_of(times: Integers, midnights: Integers) -> NDArray[np.uint16]:
    """Looked up by the step that all midnights share, which is far quicker than a search for each time."""
    step = np.gcd.reduce(np.diff(midnights))
    days = np.repeat(np.arange(len(midnights) - 1, dtype=np.uint16), np.diff(midnights) // step)
    slots: Integers = (times - midnights[0]) // step
    return days.take(slots)


def _grouped(rows: Integers, keys: NDArray[Any]) -> Iterator[tuple[int, Integers]]:
    # Small keys sort in linear time.
    order = np.argsort(keys.astype(np.uint16) if keys.max(initial=0) < 2**16 else keys, kind="stable")
    keys, rows = keys[order], rows[order]
    edges = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(rows)]
    return ((int(keys[start]), rows[start:end]) for start, end in pairwise(edges) if end)


class _Turns:
    """Its methods take the places of the turns to count."""

    def __init__(self, loaded: Traffic, zone: ZoneInfo) -> None:
        self._columns, self.labels, self.seen = loaded
        self.zone = zone
        self.codes = {label: code for code, label in enumerate(self.labels)}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def is_of(self, agent: str | None) -> NDArray[np.bool_]:
        return np.full(len(self["id"]), True) if agent is None else self["agent"] == self.codes.get(agent, -1)

    def moment(self, milliseconds: int) -> datetime:
        return datetime.fromtimestamp(milliseconds / 1000, self.zone)

    def totals(self, rows: Integers) -> Totals:
        costs, latencies, users = (self[name].take(rows) for name in ("cost", "latency_ms", "user"))
        is_priced = ~np.isnan(costs)
        # Unknown values sort last, and no user first.
        latencies.sort()
        users.sort()
        timed = latencies[: np.searchsorted(latencies, np.nan)]
        return Totals(
            len(rows),
            int(np.count_nonzero(users[1:] != users[:-1]) + users[:1].any()),
            int(np.count_nonzero(self["error_code"].take(rows))),
            int(np.count_nonzero(is_priced)),
            float(costs.sum(where=is_priced)),
            quantile(timed, 0.5),
            quantile(timed, 0.95),
        )

    def top_user_share(self, rows: Integers) -> float:
        users = self["user"].take(rows)
        return float(np.unique(users[users > 0], return_counts=True)[1].max(initial=0) / max(1, len(rows)))

    def failed_calls(self, rows: Integers) -> list[tuple[str, str, int]]:
        counts: Counter[tuple[str, str]] = Counter()
        sets = np.bincount(self["failed_calls"][rows], minlength=1)
        for code in np.flatnonzero(sets[1:]) + 1:
            for tool, error_code in orjson.loads(self.labels[code]):
                counts[tool, error_code] += int(sets[code])
        return _commonest(counts)

    def feedback(self, rows: Integers) -> list[tuple[str, str, int]]:
        rated = rows[self["feedback"][rows] > 0]
        counts = Counter(
            zip(self["feedback"][rated].tolist(), self["feedback_reason"][rated].tolist(), strict=True)
        )
        return _commonest(
            {(self.labels[thumb], self.labels[reason]): count for (thumb, reason), count in counts.items()}
        )

    def clustered(self, rows: Integers) -> tuple[Integers, Integers]:
        """Each user's errors and turns. A turn with no user stands alone."""
        users = np.where(self["user"][rows] == 0, -self["id"][rows], self["user"][rows])
        failing, counts = np.unique(users[self["error_code"][rows] > 0], return_counts=True)
        everyone, sizes = np.unique(users, return_counts=True)
        errors = np.zeros_like(sizes)
        errors[np.searchsorted(everyone, failing)] = counts
        return errors, sizes


def _commonest(counts: dict[tuple[str, str], int]) -> list[tuple[str, str, int]]:
    return [(*pair, count) for pair, count in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))]


def _number_of(version: str) -> str:
    return version.lower().removeprefix("v")


def _published(db: Transaction, turns: _Turns, only: str | None) -> dict[str, list[Publish]]:
    """Each agent's live versions in order. A track of its name knows when; else the first live turn tells."""
    dates = tracks.publish_dates(db)
    found: defaultdict[str, dict[str, Publish]] = defaultdict(dict)
    for agent, version, first_live, _ in turns.seen:
        if version and first_live and only in (None, agent):
            when = min(filter(None, [dates.get((agent, _number_of(version))), turns.moment(first_live)]))
            found[agent].setdefault(version, Publish(agent, version, when.astimezone(turns.zone)))
    return {agent: sorted(own.values(), key=lambda one: one.time) for agent, own in found.items()}


def _versions(
    turns: _Turns, rows: Integers, published: dict[str, list[Publish]], every_run: Sequence[Run]
) -> list[Version]:
    dates = {(one.agent, one.version): one.time for own in published.values() for one in own}
    found = []
    for agent_code, of_agent in _grouped(rows, turns["agent"][rows]):
        for key, own in _grouped(of_agent, turns["version"][of_agent] * 2 + turns["is_draft"][of_agent]):
            agent, version = turns.labels[agent_code], turns.labels[key // 2]
            stage: Literal["live", "draft"] = "draft" if key % 2 else "live"
            run_ids = tuple(
                run.id
                for run in every_run
                if run.track == agent
                and not run.is_judging
                and version
                and (str(run.version) == _number_of(version) or run.label == version)
            )
            when = dates.get((agent, version)) if stage == "live" else None
            found.append(Version(agent, version, stage, when, turns.totals(own), run_ids))
    return sorted(
        found,
        key=lambda one: (
            one.agent.casefold(),
            one.stage == "draft",
            -(one.published_at.timestamp() if one.published_at else 0),
            one.version,
        ),
    )


def _releases(turns: _Turns, published: dict[str, list[Publish]], days: int) -> list[Release]:
    found = []
    live = np.flatnonzero(~turns["is_draft"])
    for code, rows in _grouped(live, turns["agent"][live]):
        names = [one.version for one in published.get(turns.labels[code], [])[-2:]]
        sides = [rows[turns["version"][rows] == turns.codes.get(name, -1)] for name in names]
        if len(sides) == 2 and all(map(len, sides)):
            old, new = map(turns.totals, sides)
            p_value = rate_change_p(*map(turns.clustered, sides))
            is_higher = new.errors * old.turns > old.errors * new.turns
            outcome: Any = "no_clear_change" if p_value >= ALPHA else "rose" if is_higher else "fell"
            found.append(Release(turns.labels[code], names[1], names[0], new, old, days, p_value, outcome))
    return sorted(found, key=lambda one: (one.outcome != "rose", one.agent))


def _issues(db: Transaction, turns: _Turns, rows: Integers) -> list[Issue]:
    is_down = turns["feedback"][rows] == turns.codes.get("down", -1)
    troubled = rows[(turns["error_code"][rows] > 0) | (turns["failed_calls"][rows] > 0) | is_down]
    newest = troubled[np.argsort(-turns["time"][troubled])[:RECENT_ISSUES]].tolist()
    ids, found = traffic.turn_ids(db, turns["id"][newest].tolist()), []
    for row in newest:
        names = ("agent", "version", "error_code", "failed_calls", "feedback", "feedback_reason")
        agent, version, error_code, calls, thumb, reason = (turns.labels[turns[name][row]] for name in names)
        turn = (turns.moment(int(turns["time"][row])), agent, version, ids[int(turns["id"][row])])
        found += [Issue(*turn, "error", "", error_code)] if error_code else []
        found += [Issue(*turn, "failed tool call", tool, code) for tool, code in orjson.loads(calls or "[]")]
        found += [Issue(*turn, "thumbs down", "", reason)] if thumb == "down" else []
    return found[:RECENT_ISSUES]


def _evaluation(every_run: Sequence[Run], scope: Scope, shown: Sequence[date]) -> list[Evaluation]:
    of_day: dict[date, list[Run]] = {day: [] for day in shown}
    for run in (run for run in every_run if scope.agent in (None, run.track)):
        of_day.get(run.created_at.astimezone(ZoneInfo(scope.time_zone)).date(), []).append(run)
    found = []
    for day, own in of_day.items():
        # Recorded answers, and those that were scored again, were not asked for.
        asked = [run for run in own if not run.origin_id and run.summary.median_latency_ms is not None]
        costs = [run.summary.cost for run in asked]
        unpriced = sum(
            run.evaluation_cost is None or (run in asked and run.summary.cost is None) for run in own
        )
        judging = sum(run.evaluation_cost or 0 for run in own)
        found.append(
            Evaluation(
                day,
                len(own),
                sum(run.summary.done for run in asked),
                sum(filter(None, costs)),
                judging,
                unpriced,
            )
        )
    return found

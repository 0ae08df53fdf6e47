"""Judging a scheduled round: opening an alert where it is worse or failed, and closing those it ends."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime

from evalcore.display.counts import left_out
from evalcore.domain.alerts.alerts import BadRound, Ending
from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.figures import percent
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.schedules import Schedule
from evalcore.domain.text import count_of
from evalcore.store import alerts, runs, schedules, tasks
from evalcore.store.database import Transaction
from evalcore.workspace.comparing.comparing import Comparing
from evalcore.workspace.datasets.datasets import Datasets
from evalcore.workspace.home import Home
from evalcore.workspace.runs.runs import Runs

_MUCH_WORSE = 0.1


def judge_round(home: Home, schedule: Schedule) -> None:
    with home.database.read() as db:
        # A run whose worker has died is among these, as another will take it over.
        if tasks.with_workers(db).keys() & {*tasks.of_runs(db, runs.of_round(db, schedule.round_id or 0))}:
            return
        every = runs.listed(db, benchmark_id=schedule.benchmark_id)
    of_round = [run for run in every if run.round_id == schedule.round_id]
    if any(run.is_active for run in of_round):
        return
    # One that a person stopped says nothing either way.
    is_judged = bool(of_round) and not any(run.status == "stopped" for run in of_round)
    failure = _failure(schedule, of_round) if is_judged else None
    compared = list(_comparisons(home, schedule, of_round, every)) if is_judged else []
    # The first finding of each track.
    worse = {
        found.candidate.track_id: bad for found in compared[::-1] if (bad := _worsening(schedule, found))
    }
    with home.database.write() as db:
        if (held := schedules.listed(db).get(schedule.benchmark_id)) and held.round_id == schedule.round_id:
            schedules.update(db, schedule.benchmark_id, round_id=None)
            raised = [raise_alert(db, found) for found in (*reversed(worse.values()), failure) if found]
            # A round that failed does not show that the quality is back.
            if is_judged and not failure:
                unproven = _unproven(db, schedule.benchmark_id, compared, of_round)
                close_alerts(db, schedule.benchmark_id, "mended", but=[*raised, *unproven])


def _failure(schedule: Schedule, of_round: Sequence[Run]) -> BadRound | None:
    for run in of_round:
        if not run.is_complete:
            how = {"paused": "ran out of budget", "finished": "had errors"}.get(run.status, "failed")
            rest = left_out(run) or "not finished"
            sentence = f"The scheduled round of {run.benchmark} {how}: {run.name} has {rest}."
            return BadRound(benchmark_id=schedule.benchmark_id, sentence=sentence, cause=run.message)
    return None


def baseline_for(run: Run, every: Sequence[Run], since: datetime) -> Run | None:
    """The pinned run. Otherwise its track's last whole run before the schedule, or else the first."""
    earlier = [other for other in every if other.round_id < run.round_id]
    pinned = next((other for other in earlier if other.is_pinned), None)
    tracks = {other.track_id for other in every if other.round_id == run.round_id}
    if pinned and (pinned.track_id == run.track_id or pinned.track_id not in tracks):
        return pinned
    own = [
        other
        for other in earlier
        if other.track_id == run.track_id and other.is_complete and not other.is_draft
    ]
    whole = [other for other in own if not other.plan.of_chosen_cases]
    return next((other for other in whole if other.created_at < since), whole[-1] if whole else None)


def _comparisons(
    home: Home, schedule: Schedule, of_round: Sequence[Run], every: Sequence[Run]
) -> Iterator[Comparison]:
    comparing = Comparing(home, Runs(home, Datasets(home)))
    for run in (run for run in of_round if run.status == "finished"):
        if not (baseline := baseline_for(run, every, schedule.created_at)):
            continue
        (found,) = comparing.analyse(baseline, run, by_metrics_alone=True).board.comparisons
        alike = [other for other in every if other.case_stamp == run.case_stamp and not other.is_pinned]
        yield found
        # Once most cases have been replaced, the first round on the new ones tells more.
        if _shares_few_cases(found) and (first := baseline_for(run, alike, schedule.created_at)):
            yield from comparing.analyse(first, run, by_metrics_alone=True).board.comparisons


def _shares_few_cases(found: Comparison) -> bool:
    """Under half of the baseline's."""
    baseline = found.baseline
    return found.candidate.case_stamp != baseline.case_stamp and 2 * found.paired < _cases_of(baseline)


def _cases_of(run: Run) -> int:
    return math.ceil(run.summary.done / run.plan.settings.iterations)


def _worsening(schedule: Schedule, found: Comparison) -> BadRound | None:
    baseline, run = found.baseline, found.candidate
    against = f"{'the pinned run' if baseline.is_pinned else 'run'} {baseline.id}"
    if found.outcome == "worse":
        against += " before its review" * bool(baseline.summary.decided_by_people)
        usual, now = found.baseline_rate or 0, found.candidate_rate or 0
        why = f"with {count_of(found.regressions, 'regression')}"
        if run.case_stamp != baseline.case_stamp:
            why += f" among the {count_of(found.paired, 'case')} that they share"
    elif _shares_few_cases(found) and _is_far_below(run, baseline):
        usual, now = baseline.summary.pass_rate or 0, run.summary.pass_rate or 0
        why = "though most of its cases have changed since"
    elif found.outcome == "incomplete" and baseline.is_pinned and run.is_complete:
        sentence = f"The scheduled round of {run.benchmark} cannot be compared with {against}."
        return BadRound(benchmark_id=schedule.benchmark_id, sentence=sentence, cause=found.sentence)
    else:
        return None
    return BadRound(
        benchmark_id=schedule.benchmark_id,
        sentence=f"The scheduled round of {run.benchmark} is worse: {run.name} passes "
        f"{percent(now)} against {percent(usual)} in {against}, {why}.",
        run_ids=(baseline.id, run.id),
        track_id=run.track_id,
        usual=usual,
        fall=usual - now,
    )


def _is_far_below(run: Run, baseline: Run) -> bool:
    """Beyond chance, with no cases to pair."""
    from evalcore.analysis.statistics import wilson

    own, usual = (
        side.summary.pass_rate is not None and wilson(side.summary.pass_rate, _cases_of(side))
        for side in (run, baseline)
    )
    return bool(own and usual and own[1] < usual[0])


def _unproven(
    db: Transaction,
    benchmark_id: int,
    compared: Sequence[Comparison],
    of_round: Sequence[Run],
) -> list[int]:
    """The alerts of a worse round that this one does not end. No clear difference is no recovery."""

    def is_still_bad(bad: BadRound, run: Run) -> bool:
        for found in (found for found in compared if found.candidate.id == run.id):
            is_same_baseline = found.baseline.id == bad.run_ids[0]
            # Pinning another run accepts its level.
            if found.baseline.is_pinned and not is_same_baseline:
                return False
            if is_same_baseline and not _shares_few_cases(found):
                return -(found.difference or 0) >= bad.fall / 2
        return bad.usual - (run.summary.pass_rate or 0) >= bad.fall / 2

    return [
        alert.id
        for alert in alerts.of_benchmark(db, benchmark_id)
        if isinstance(bad := alert.finding, BadRound)
        and bad.run_ids
        and any(run.track_id == bad.track_id and is_still_bad(bad, run) for run in of_round)
    ]


def raise_alert(db: Transaction, found: BadRound) -> int:
    """Returns its alert's id. A further round that is bad in the same way updates the open one, unless
    it is much worse, which people must be told.
    """
    for alert in alerts.of_benchmark(db, found.benchmark_id):
        if alert.is_open and isinstance(alert.finding, BadRound) and alert.finding.track_id == found.track_id:
            if found.fall < alert.finding.fall + _MUCH_WORSE:
                alerts.update(db, alert, found)
                return alert.id
            alerts.update(db, alert, alert.finding, "worsened")
    return alerts.add(db, None, found)


def close_alerts(db: Transaction, benchmark_id: int, ending: Ending, but: Sequence[int] = ()) -> None:
    for alert in alerts.of_benchmark(db, benchmark_id):
        if alert.id not in but:
            alerts.update(db, alert, alert.finding, ending)

"""A benchmark's pass rates over its rounds."""

from collections.abc import Sequence
from datetime import datetime

from evalcore.domain.comparing.leaderboards import Milestone
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.summaries import Summary
from evalcore.scorers.metric_set import MetricSet

# With a larger share, the pass rate is that of other cases.
_MOST_ERRORS = 0.1


def history_of(runs: Sequence[Run], baseline: Run) -> list[Milestone]:
    """One point for each set of answers: its newest scoring that is like the baseline's, if any is."""
    metric_set = MetricSet.of(baseline.plan)
    related = (
        run
        for run in runs
        if run.benchmark_id == baseline.benchmark_id
        and (run.benchmark_id or run.benchmark == baseline.benchmark)
    )
    points: dict[int, Milestone] = {}
    for run in sorted(related, key=lambda run: run.id):
        if run.status != "finished" or run.summary.pass_rate is None:
            continue
        shared = MetricSet.of(run.plan).shared_with(metric_set)
        is_scored_alike = len(shared) == len(metric_set.specs) == len(run.plan.metrics)
        is_whole = not run.not_asked and run.summary.errors <= _MOST_ERRORS * run.summary.total
        is_alike = is_scored_alike and is_whole and run.case_stamp == baseline.case_stamp
        first = points.get(run.answers_id)
        if first is None or is_alike or not first.is_alike:
            points[run.answers_id] = Milestone(run, first.answered_at if first else run.created_at, is_alike)
    return list(points.values())


def best_rates(history: Sequence[Milestone]) -> list[float]:
    """Of each round that had the same cases and metrics, oldest first."""
    rounds: dict[datetime, list[Summary]] = {}
    for point in sorted(history, key=lambda point: point.answered_at):
        if point.is_alike:
            rounds.setdefault(point.answered_at, []).append(point.run.summary)
    return [max(own, key=lambda summary: summary.least_rate).pass_rate or 0 for own in rounds.values()]

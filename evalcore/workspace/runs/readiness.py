"""Whether a run still speaks for its benchmark as that is now."""

from collections.abc import Mapping, Sequence

from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.runs.runs import Readiness, Run
from evalcore.domain.tracks.connections import Connection
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.scorers import are_alike
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import benchmarks, cases, connections, corrections, datasets, metrics, rounds, tracks
from evalcore.store.database import Transaction


def readiness_of(db: Transaction, runs: Sequence[Run]) -> list[Readiness]:
    saved = {benchmark.id: benchmark for benchmark in benchmarks.listed(db)}
    known = {track.id: track for track in tracks.listed(db)}
    servers = connections.by_name(db)
    stamps = {
        benchmark.id: cases.stamp(db, cases.Selection.of(db, benchmark.dataset_id, benchmark.settings))
        for benchmark in saved.values()
        if any(run.benchmark_id == benchmark.id for run in runs)
    }
    found = []
    for run in runs:
        changed = []
        # A draft is ahead of what is published, and a published version is not outdated by a draft.
        if (track := known.get(run.track_id or 0)) and run.spec not in (
            track.published.spec,
            track.latest.spec if run.is_draft else None,
        ):
            changed.append("track")
        if benchmark := saved.get(run.benchmark_id or 0):
            if (
                rounds.has_outdated_cases(db, run.round_id)
                if run.plan.of_chosen_cases
                else not _has_these_cases(db, run, stamps[benchmark.id])
            ):
                changed.append("dataset")
            now = sorted(metrics.of_benchmark(db, benchmark), key=lambda spec: spec.name)
            then = sorted(run.plan.metrics, key=lambda spec: spec.name)
            are_same = len(now) == len(then) and all(map(are_alike, now, then, strict=True))
            if not are_same or _has_retyped_fields(db, run):
                changed.append("metrics")
            if run.plan.settings.on_answers != benchmark.settings.on_answers:
                changed.append("settings")
            if _has_another_price(run, servers):
                changed.append("price")
        found.append(Readiness(run, tuple(changed)))
    return found


def _has_these_cases(db: Transaction, run: Run, stamp: str) -> bool:
    return stamp == run.case_stamp or corrections.has_these_cases(
        db, run.round_id, stamp, [run.spec], run.plan.layout
    )


def _has_another_price(run: Run, servers: Mapping[str, Connection]) -> bool:
    spec = run.spec
    if not isinstance(spec, ModelTrack) or spec.price or not (server := servers.get(spec.connection or "")):
        return False
    # Runs of an earlier release did not note theirs.
    return run.plan.price_for(spec) not in (None, server.prices.get(spec.model))


def supersedes(db: Transaction, again: Run, first: Run) -> bool:
    """Whether it scores that run's answers by the present metrics, expectations and price, and it did not."""
    was_outdated, is_outdated = ("metrics" in own.changed for own in readiness_of(db, [first, again]))
    is_corrected = again.case_stamp != first.case_stamp or bool(first.other_price_in(again))
    return not is_outdated and (was_outdated or is_corrected)


def retyped_layout(db: Transaction, run: Run) -> Layout:
    """The run's, with the types that its output fields have now. They say how answers are read."""
    layout = run.plan.layout
    if not (layout.fields.outputs and (now := datasets.find(db, datasets.behind_round(db, run.round_id)[0]))):
        return layout
    return layout.but(fields=layout.fields.with_types_of(now.layout.fields))


def _has_retyped_fields(db: Transaction, run: Run) -> bool:
    layout = retyped_layout(db, run)
    return layout != run.plan.layout and bool(MetricSet.of(run.plan).fields(layout, run.summary.metrics))

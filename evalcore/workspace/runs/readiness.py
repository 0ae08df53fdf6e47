"""Whether a run still speaks for its benchmark as that is now."""

from collections.abc import Sequence

from evalcore.domain.runs.runs import Readiness, Run
from evalcore.scorers import are_alike
from evalcore.store import benchmarks, cases, metrics, rounds, tracks
from evalcore.store.database import Transaction


def readiness_of(db: Transaction, runs: Sequence[Run]) -> list[Readiness]:
    saved = {benchmark.id: benchmark for benchmark in benchmarks.listed(db)}
    known = {track.id: track for track in tracks.listed(db)}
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
                else stamps[benchmark.id] != run.case_stamp
            ):
                changed.append("dataset")
            now = sorted(metrics.of_benchmark(db, benchmark), key=lambda spec: spec.name)
            then = sorted(run.plan.metrics, key=lambda spec: spec.name)
            if len(now) != len(then) or not all(map(are_alike, now, then, strict=True)):
                changed.append("metrics")
            if run.plan.settings.on_answers != benchmark.settings.on_answers:
                changed.append("settings")
        found.append(Readiness(run, tuple(changed)))
    return found

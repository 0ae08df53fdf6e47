"""Scoring stored answers again. It makes new runs, so the earlier scores stay as they were."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from evalcore.analysis.corrections import corrections_for
from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.metrics.metrics import MetricSpec, Reuse
from evalcore.domain.runs.benchmarks import Estimate, Plan
from evalcore.domain.runs.results import Conversation, ResultFilter
from evalcore.domain.runs.runs import Run
from evalcore.domain.value import Page
from evalcore.engine.estimate import estimate_scoring
from evalcore.scorers import parse_metrics
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import benchmarks, corrections, metrics, pricing, results, rounds, runs
from evalcore.store.corrections import Correction
from evalcore.store.database import Transaction
from evalcore.workspace.engine_bridge import runtime_of
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.metrics import MetricEntry, read_metrics
from evalcore.workspace.runs.readiness import retyped_layout, supersedes
from evalcore.workspace.runs.starting import check_scoring

_SAMPLED = 200


@dataclass(frozen=True)
class Rescoring:
    """Runs of one round, which stay together in the new one."""

    runs: list[Run]
    plan: Plan
    kept: list[str]
    corrected: list[Correction]
    estimates: list[Estimate]

    @property
    def to_check(self) -> Plan:
        """A kept metric's judge or function need not be at hand."""
        kept = [] if self.corrected else self.kept
        return self.plan.but(metrics=[spec for spec in self.plan.metrics if spec.name not in kept])


def planned(
    home: Home,
    db: Transaction,
    run_ids: Sequence[int],
    entries: Sequence[MetricEntry] | None,
    *,
    takes_corrections: bool = True,
) -> list[Rescoring]:
    by_round: dict[int, list[Run]] = {}
    for run in (runs.get(db, run_id) for run_id in sorted(set(run_ids))):
        by_round.setdefault(run.round_id, []).append(_at_rest(run))
    given = None
    if entries is not None:
        given = read_metrics(entries, Path.cwd()) if home.loads_code else parse_metrics(entries)
        home.access.require_allowed_destinations(
            *(given := list(map(partial(without_query_keys, home), given)))
        )
    rescorings = []
    for of_round in by_round.values():
        first = of_round[0]
        if not (specs := _benchmark_metrics(db, first) if given is None else given):
            raise InputError("Choose at least one metric to score with.")
        plan = first.plan.but(metrics=specs, layout=retyped_layout(db, first))
        kept = MetricSet.of(plan).kept_from(MetricSet.of(first.plan))
        paid = {reuse.metric for run in of_round for reuse in _reusable(plan, run)}
        new = [spec for spec in specs if spec.name not in (*kept, *paid)]
        estimates = [
            estimate_scoring(runtime_of(home), new, results.page(db, run, ResultFilter(), 0, _SAMPLED))
            for run in of_round
        ]
        corrected = list(corrections_for(db, of_round)) if takes_corrections else []
        for run in of_round if corrected else ():
            again = estimate_scoring(
                runtime_of(home), [spec for spec in specs if spec not in new], _sample_of(db, run, corrected)
            )
            estimates.append(replace(again, conversations=0))
        rescorings.append(one_round := Rescoring(of_round, plan, kept, corrected, estimates))
        check_scoring(plan, [run.spec for run in of_round], total([one_round]))
    return rescorings


def _sample_of(db: Transaction, run: Run, corrected: Sequence[Correction]) -> Page[Conversation]:
    after = {correction.position: correction.after for correction in corrected[:_SAMPLED]}
    sample = [replace(own, case=after[own.position]) for own in results.at_positions(db, run, [*after])]
    return Page(sample, round(len(sample) * len(corrected) / len(after)))


def total(rescorings: Sequence[Rescoring]) -> Estimate:
    parts = [estimate for one_round in rescorings for estimate in one_round.estimates]
    return Estimate(
        sum(part.conversations for part in parts),
        sum(part.calls for part in parts),
        all(part.is_exact or not part.calls for part in parts),
        sum(part.cost for part in parts),
        tuple(dict.fromkeys(name for part in parts for name in part.unpriced)),
    )


def queue(
    db: Transaction, one_round: Rescoring, executor: str | None, against: Run | None, by: str | None
) -> dict[int, int]:
    """The new run's id by the old one's."""
    sources = [_at_rest(runs.get(db, run.id)) for run in one_round.runs]
    new_ids = rounds.repeat(db, sources, one_round.plan, executor, by, "pairwise" if against else "rescoring")
    for source, run_id in zip(sources, new_ids, strict=True):
        rounds.take_answers(db, source, run_id, one_round.kept, against)
        pricing.take_corrected_price(db, source, run_id)
        rounds.reuse_scores(db, source, run_id, _reusable(one_round.plan, source))
    corrections.take(db, runs.get(db, new_ids[0]).round_id, new_ids, one_round.corrected)
    for source, run_id in zip(sources, new_ids, strict=True):
        if source.is_pinned and not against and supersedes(db, again := runs.get(db, run_id), source):
            runs.pin(db, again, True)
    return {source.id: run_id for source, run_id in zip(sources, new_ids, strict=True)}


def _reusable(plan: Plan, run: Run) -> list[Reuse]:
    return MetricSet(plan.metrics).reusable(MetricSet(run.plan.metrics), run.summary.metrics)


def _at_rest(run: Run) -> Run:
    if run.is_active:
        raise ConflictError(f"Run {run.id} is still running. Wait for it, or stop it.")
    return run


def _benchmark_metrics(db: Transaction, run: Run) -> list[MetricSpec]:
    if run.benchmark_id is None:
        raise InputError(f"The benchmark of run {run.id} was deleted, so name the metrics to score with.")
    return metrics.of_benchmark(db, benchmarks.get(db, run.benchmark_id))

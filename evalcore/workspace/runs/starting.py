"""Working out what a start of a benchmark would run, and whether it can."""

from collections.abc import Sequence

from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Benchmark, Estimate, Plan, Start
from evalcore.domain.text import count_of, quoted
from evalcore.domain.tracks.tracks import AgentTrack, FunctionTrack, ModelTrack, RecordedTrack, TrackSpec
from evalcore.engine.estimate import Answering, estimate
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import benchmarks, cases, datasets, documents, metrics, runs, tracks
from evalcore.store.cases import Selection
from evalcore.store.database import Transaction
from evalcore.store.rounds import NextRound
from evalcore.workspace.engine_bridge import runtime_of
from evalcore.workspace.home import Home


def as_it_starts(db: Transaction, wanted: Benchmark | int) -> Benchmark:
    """One from a file is taken as it was loaded, as another file may since have been saved under its name."""
    saved = benchmarks.get(db, wanted if isinstance(wanted, int) else wanted.id)
    return wanted if isinstance(wanted, Benchmark) and wanted.versions else saved


def next_round(home: Home, db: Transaction, wanted: Benchmark | int, start: Start) -> NextRound:
    may_edit, benchmark = home.access.editable(), as_it_starts(db, wanted)
    dataset, settings = datasets.get(db, benchmark.dataset_id), benchmark.settings
    chosen = [tracks.get(db, track_id) for track_id in start.track_ids or benchmark.track_ids]
    versions = [
        (track, version)
        for track in chosen
        for version in (
            benchmark.versions.get(track.id, track.published),
            track.draft if start.drafts and may_edit(track) else None,
        )
        if version
    ]
    plan = Plan(
        metrics=tuple(metrics.of_benchmark(db, benchmark)),
        settings=settings,
        layout=dataset.layout,
        live=start.live,
        of_chosen_cases=bool(start.case_ids),
    )
    # Cases that were picked by hand are run whatever the benchmark's filter says.
    selection = Selection(dataset.id, case_ids=start.case_ids) if start.case_ids else Selection.of(benchmark)
    return NextRound(benchmark, dataset, selection, plan, versions)


def named_specs(upcoming: NextRound) -> tuple[tuple[str, TrackSpec], ...]:
    return tuple((track.name, version.spec) for track, version in upcoming.versions)


def estimate_of(home: Home, db: Transaction, upcoming: NextRound) -> Estimate:
    return _estimate(home, db, upcoming, cases.workload(db, upcoming.selection))


def _estimate(home: Home, db: Transaction, upcoming: NextRound, work: cases.Workload) -> Estimate:
    answering = [
        Answering(track.name, version.spec, runs.usual_answer_tokens(db, track.id, version.spec))
        for track, version in upcoming.versions
    ]
    return estimate(runtime_of(home), upcoming.plan, answering, work)


def check_scoring(plan: Plan, specs: Sequence[TrackSpec], estimated: Estimate) -> None:
    if plan.settings.budget and (unpriced := estimated.unpriced):
        raise InputError(
            f"A budget needs a price for everything that is called, and {quoted(unpriced)} has none."
        )
    outputs = [name for spec in specs if isinstance(spec, AgentTrack) for name in spec.outputs]
    outputs += [field.name for field in plan.layout.fields.outputs]
    is_open = any(isinstance(spec, FunctionTrack) for spec in specs)
    MetricSet(plan.metrics).check(plan.layout, None if is_open else frozenset(outputs))


def checked_estimate(home: Home, db: Transaction, upcoming: NextRound) -> Estimate:
    """The estimate of a round whose cases can be run. Both come from one pass over the cases."""
    dataset, selection, settings = upcoming.dataset, upcoming.selection, upcoming.plan.settings
    if unknown := set(selection.case_ids) - cases.by_ids(db, dataset.id, selection.case_ids).keys():
        raise InputError(f"The dataset has no case {quoted(sorted(unknown))}.")
    work = cases.workload(db, selection)
    if not work.cases:
        cause = ": they are blocked, or left out by the benchmark's filter" if dataset.size else ""
        raise InputError(f"The dataset '{dataset.name}' has no cases to run{cause}.")
    estimated = _estimate(home, db, upcoming, work)
    check_scoring(upcoming.plan, [spec for _, spec in named_specs(upcoming)], estimated)
    answering = [spec for _, spec in named_specs(upcoming) if not isinstance(spec, RecordedTrack)]
    if answering and work.missions and not settings.simulator:
        raise InputError(
            f"The dataset has {count_of(work.missions, 'mission')}. "
            "Give the benchmark a simulator to play the user."
        )
    takes_images = all(isinstance(spec, ModelTrack) and not spec.is_local for spec in answering)
    for document in documents.by_ids(db, work.document_sizes).values() if answering else ():
        if document.is_blank:
            raise InputError(
                f"A track would get nothing from the attached document '{document.name}'. {document.note}"
            )
        if document.is_image and not takes_images:
            raise InputError(
                f"The image '{document.name}' is attached to a case. "
                "Embedded models, agents and functions take no images."
            )
    return estimated

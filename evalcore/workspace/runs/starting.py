"""Working out what a start of a benchmark would run and whether it can, and queueing it."""

from collections.abc import Callable, Sequence

from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.runs.benchmarks import Benchmark, Estimate, Plan, Settings, Start
from evalcore.domain.text import count_of, quoted
from evalcore.domain.tracks.tracks import AgentTrack, FunctionTrack, ModelTrack, RecordedTrack, TrackSpec
from evalcore.engine.estimate import Answering, estimate, price_of
from evalcore.engine.short_tasks import CheckTracks
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import (
    benchmarks,
    cases,
    connections,
    datasets,
    metrics,
    reuse,
    rounds,
    runs,
    tracks,
)
from evalcore.store.cases import Selection
from evalcore.store.database import Transaction
from evalcore.store.rounds import NextRound
from evalcore.workspace.datasets.datasets import Datasets
from evalcore.workspace.engine_bridge import perform, runtime_of
from evalcore.workspace.home import Home
from evalcore.workspace.runs.dispatch import Watcher, executor_for


def as_it_starts(db: Transaction, wanted: Benchmark | int) -> Benchmark:
    """One from a file is taken as it was loaded, as another file may since have been saved under its name."""
    saved = benchmarks.get(db, wanted if isinstance(wanted, int) else wanted.id)
    return wanted if isinstance(wanted, Benchmark) and wanted.versions else saved


def next_round(home: Home, db: Transaction, wanted: Benchmark | int, start: Start) -> NextRound:
    may_edit, benchmark = home.access.editable(), as_it_starts(db, wanted)
    dataset = datasets.get(db, benchmark.dataset_id)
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
    settings = _settings_of(benchmark.settings, start, len(versions))
    saved = connections.by_name(db)
    used = {version.spec.connection for _, version in versions if isinstance(version.spec, ModelTrack)}
    plan = Plan(
        metrics=tuple(metrics.of_benchmark(db, benchmark)),
        settings=settings,
        layout=dataset.layout,
        live=start.live,
        of_chosen_cases=bool(start.case_ids) or _draw_of(settings) != _draw_of(benchmark.settings),
        is_shuffled=bool(settings.decide or settings.budget),
        servers={name: saved[name].destination for name in saved if name in used},
        prices={name: saved[name].prices for name in saved if name in used and saved[name].prices},
    )
    # Cases that were picked by hand are run whatever the benchmark's filter says.
    selection = (
        Selection(dataset.id, case_ids=start.case_ids)
        if start.case_ids
        else Selection.of(db, dataset.id, settings)
    )
    return NextRound(benchmark, dataset, selection, plan, versions)


def _settings_of(saved: Settings, start: Start, run_count: int) -> Settings:
    settings = saved.but(**start.model_dump(include={"sample", "seed", "reuse"}, exclude_none=True))
    if start.case_ids:
        # Cases are chosen to be asked again, and they are no fair sample.
        return settings.but(sample=None, decide=None, reuse=bool(start.reuse))
    return settings.but(decide=None) if start.to_the_end or run_count < 2 else settings


def _draw_of(settings: Settings) -> tuple[int, int] | None:
    return (settings.sample, settings.seed) if settings.sample else None


def named_specs(upcoming: NextRound) -> tuple[tuple[str, TrackSpec], ...]:
    return tuple((track.name, version.spec) for track, version in upcoming.versions)


def estimate_of(home: Home, db: Transaction, upcoming: NextRound) -> Estimate:
    return _estimate(home, db, upcoming, cases.workload(db, upcoming.selection))


def _estimate(home: Home, db: Transaction, upcoming: NextRound, work: cases.Workload) -> Estimate:
    answering = [
        Answering(
            track.name,
            version.spec,
            runs.usual_answer_tokens(db, track.id, version.spec),
            [
                *zip(
                    reuse.counts(db, upcoming.selection, sources),
                    (own.kept * own.is_scored for own in sources),
                    strict=True,
                )
            ],
        )
        for (track, version), sources in zip(upcoming.versions, upcoming.sources(db), strict=True)
    ]
    return estimate(runtime_of(home), upcoming.plan, answering, work)


def check_scoring(plan: Plan, specs: Sequence[TrackSpec], estimated: Estimate) -> None:
    if plan.settings.budget and (unpriced := estimated.unpriced):
        raise InputError(
            f"A budget needs a price for everything that is called, and there is none for {quoted(unpriced)}."
        )
    if any(metric.type == "tool_calls" for metric in plan.metrics):
        for spec in specs:
            if isinstance(spec, AgentTrack) and spec.tool_calls is None and spec.sub_agents is None:
                raise InputError(
                    f"Tool calls cannot be checked, as the track of the {spec.summary} does not say "
                    "where its reply has them. Pick that field in the track, or take the metric out."
                )
    outputs = [name for spec in specs if isinstance(spec, AgentTrack) for name in spec.outputs]
    outputs += [field.name for field in plan.layout.fields.outputs]
    is_open = any(isinstance(spec, FunctionTrack) for spec in specs)
    MetricSet(plan.metrics).check(plan.layout, None if is_open else frozenset(outputs))


def _check_question(home: Home, upcoming: NextRound) -> None:
    if not (question := upcoming.plan.settings.decide):
        return
    if not MetricSet(upcoming.plan.metrics).gives_verdicts:
        raise InputError(
            "A question is settled by verdicts, so the benchmark needs a metric with a pass rule."
        )
    if question.goal != "cheapest":
        return
    # An agent or a function may state its own cost.
    unpriced = [
        name
        for name, spec in named_specs(upcoming)
        if isinstance(spec, RecordedTrack)
        or (isinstance(spec, ModelTrack) and not price_of(runtime_of(home), spec))
    ]
    if unpriced:
        raise InputError(
            f"Finding the cheapest needs a price for every track, and there is none for {quoted(unpriced)}."
        )


def _checked(home: Home, db: Transaction, upcoming: NextRound) -> tuple[Estimate, CheckTracks]:
    """The estimate of a round whose cases can be run, and what is left to check of its tracks."""
    dataset, selection, settings = upcoming.dataset, upcoming.selection, upcoming.plan.settings
    if unknown := set(selection.case_ids) - cases.by_ids(db, dataset.id, selection.case_ids).keys():
        raise InputError(f"The dataset has no case {quoted(sorted(unknown))}.")
    work = cases.workload(db, selection)
    if not work.cases:
        cause = ": they are blocked, or left out by the benchmark's filter" if dataset.size else ""
        raise InputError(f"The dataset '{dataset.name}' has no cases to run{cause}.")
    estimated = _estimate(home, db, upcoming, work)
    check_scoring(upcoming.plan, [spec for _, spec in named_specs(upcoming)], estimated)
    _check_question(home, upcoming)
    answering = [spec for _, spec in named_specs(upcoming) if not isinstance(spec, RecordedTrack)]
    if answering and work.missions and not settings.simulator:
        raise InputError(
            f"The dataset has {count_of(work.missions, 'mission')}. "
            "Give the benchmark a simulator to play the user."
        )
    kinds = {
        (own.media_type, own.pages, len(own.scans), bool(own.characters)): own
        for own in work.documents.values()
    }
    return estimated, CheckTracks(
        tracks=named_specs(upcoming), plan=upcoming.plan, documents=tuple(kinds.values())
    )


def queue_round(
    home: Home,
    all_datasets: Datasets,
    benchmark: Benchmark | int,
    start: Start,
    watcher: Watcher | None = None,
    *,
    for_worker: bool = False,
    shape: Callable[[NextRound], NextRound] = lambda upcoming: upcoming,
    admit: Callable[[Transaction], None] = lambda db: None,
    created: Callable[[Transaction, list[int]], None] = lambda db, run_ids: None,
    starter: str | None = None,
) -> tuple[list[int], str | None]:
    """The new runs, and who is to execute them. Their transaction calls `admit` and then `created`."""
    with home.database.read() as db:
        dataset_id = as_it_starts(db, benchmark).dataset_id
    all_datasets.refresh(dataset_id)
    with home.database.read() as db:
        upcoming = shape(next_round(home, db, benchmark, start))
        estimated, checks = _checked(home, db, upcoming)
    perform(home, checks)
    if watcher:
        watcher.estimated(estimated)
    with home.database.write() as db:
        current = shape(next_round(home, db, benchmark, start))
        if (current.plan, current.versions) != (upcoming.plan, upcoming.versions):
            raise ConflictError("The benchmark changed while it was starting. Start it again.")
        if current.dataset.revision != upcoming.dataset.revision:
            _checked(home, db, current)
        admit(db)
        specs = [spec for _, spec in named_specs(current)]
        executor = None if for_worker else executor_for(home, specs, [current.plan])
        created(db, run_ids := rounds.create(db, current, executor, starter or home.access.signature))
        return run_ids, executor

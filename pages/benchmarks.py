from functools import partial

import streamlit as st

from evalcore.display.counts import left_out
from evalcore.display.decisions import question_text
from evalcore.display.runs import cost_caveat
from evalcore.display.table import Cell, Column
from evalcore.domain import figures
from evalcore.domain.comparing.leaderboards import default_runs
from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.runs.benchmarks import Benchmark, Start
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of, listed
from evalcore.scorers import title_of
from evalcore.scorers.suggestion import CHECKED_BY, missing_metrics
from evalcore.ui.alerts.alerts import as_alerted, show_alerts
from evalcore.ui.common import text
from evalcore.ui.common.appearance import STATUSES
from evalcore.ui.common.session import (
    PAGE_SIZE,
    centred,
    confirm,
    done,
    go,
    go_to_comparison,
    header,
    linked,
    page_offset,
    pager,
    problems,
    workspace,
)
from evalcore.ui.common.table import record_table
from evalcore.ui.comparing.comparison import show_outcome
from evalcore.ui.datasets.dataset_detail import size_text
from evalcore.ui.runs.benchmark_form import show_benchmark_form
from evalcore.ui.runs.run_actions import raise_budget
from evalcore.ui.runs.run_list import auto_refresh, failures, round_in_progress
from evalcore.ui.runs.schedule_form import schedule_form, show_schedule
from evalcore.ui.runs.starting import estimate_tile, has_choices, reusable, start, start_form


def round_cell(runs: list[Run]) -> Cell:
    if not runs:
        return Cell("Not run yet")
    latest = workspace().runs.latest_round(runs)
    started = text.moment(latest[0].created_at)
    if open_ends := [run for run in latest if run.status != "finished"]:
        return Cell(STATUSES[open_ends[0].status][0], started, STATUSES[open_ends[0].status][1])
    if (decision := latest[0].decision) and decision.winner:
        return Cell(f"Chosen: {decision.winner.name}", started)
    rates = " · ".join(figures.percent(run.summary.pass_rate) + "*" * bool(left_out(run)) for run in latest)
    return Cell(rates, started + " · * not all decided" * any(left_out(run) for run in latest))


def show_list(benchmarks: list[Benchmark]) -> None:
    actions = header(
        "Benchmarks", "Saved recipes: a dataset, the tracks to test, and the metrics that score them."
    )
    if not benchmarks:
        text.empty_state(
            "No benchmarks yet",
            "A benchmark puts each track through every case, and can be started again after any change.",
        )
        actions = centred()
    if actions.button("New benchmark", icon=":material/add:", type="primary"):
        go("benchmarks", view="new")
    datasets = {dataset.id: Cell(dataset.name, size_text(dataset)) for dataset in workspace().datasets.all()}
    tracks = {track.id: track.name for track in workspace().tracks.all()}
    runs, scheduled = workspace().runs.all(), workspace().schedules.all()
    rows = {
        str(benchmark.id): [
            Cell(
                benchmark.name,
                " · ".join(filter(None, [benchmark.description, "Scheduled" * (benchmark.id in scheduled)])),
            ),
            datasets[benchmark.dataset_id],
            Cell(" · ".join(tracks[track] for track in benchmark.track_ids)),
            round_cell([run for run in runs if run.benchmark_id == benchmark.id]),
        ]
        for benchmark in benchmarks
    }
    if rows and (
        picked := record_table(
            "Benchmarks",
            [Column("Benchmark", 4), Column("Dataset", 2), Column("Tracks", 3), Column("Latest round", 2.4)],
            rows,
        )
    ):
        go("benchmarks", benchmark=picked)


def show_actions(benchmark: Benchmark, runs: list[Run]) -> None:
    active, schedule = [run for run in runs if run.is_active], workspace().schedules.all().get(benchmark.id)
    question = question_text(benchmark.settings.decide) if benchmark.settings.decide else ""
    with header(benchmark.name, " ".join(filter(None, [benchmark.description, question]))):
        if st.button("Edit", icon=":material/edit:"):
            go("benchmarks", benchmark=benchmark.id, view="edit")
        if st.button("Schedule", icon=":material/schedule:"):
            schedule_form(benchmark, schedule)
        if st.button("Delete", icon=":material/delete:"):
            consequence = "Its dataset, tracks, metrics and past runs stay."
            confirm(
                "Delete this benchmark?",
                consequence,
                partial(workspace().benchmarks.delete, benchmark),
                partial(go, "benchmarks", "Benchmark deleted."),
            )
        if runs and st.button(
            "Compare", icon=":material/compare_arrows:", type="primary" if runs[1:] else "secondary"
        ):
            go_to_comparison(as_alerted(default_runs(runs), runs))
        if active and st.button("Stop", icon=":material/stop:"):
            workspace().runs.stop(*active)
            done("Stopping. Answers already asked for are kept.")
        stopped = [run for run in runs if run.round_id == runs[0].round_id and run.status == "stopped"]
        is_resuming = not active and stopped and st.button("Resume", icon=":material/resume:")
        is_starting = not active and st.button(
            "Start", icon=":material/play_arrow:", type="secondary" if runs[1:] else "primary"
        )
    with st.container(), problems():
        show_schedule(schedule)
        if is_resuming:
            # A budget that was raised for the round holds, unless the benchmark's was edited since.
            is_edited = stopped[0].budget and benchmark.settings.budget != stopped[0].plan.settings.budget
            workspace().runs.resume(*stopped, budget=benchmark.settings.budget if is_edited else None)
            done("Going on with what is unfinished.")
        is_just_saved = st.session_state.pop("start benchmark", False)
        if is_starting or is_just_saved:
            # Nothing with a known price starts before its estimate has been on the screen.
            is_unseen = is_just_saved and workspace().runs.estimate(benchmark.id).cost
            if is_unseen or has_choices(benchmark) or reusable(benchmark, Start()):
                ask_how_to_start(benchmark)
            else:
                start(benchmark, Start())


@st.dialog("Start the benchmark")
def ask_how_to_start(benchmark: Benchmark) -> None:
    start_form([benchmark], Start())


def offer_missing_metrics(benchmark: Benchmark, dataset: Dataset) -> None:
    if benchmark.from_file:
        return
    if missing := missing_metrics(workspace().cases.sample(dataset), workspace().metrics.of(benchmark)):
        titles = listed([title_of(spec) for spec in missing])
        unchecked = listed([CHECKED_BY[spec.type] for spec in missing])
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"Some cases expect {unchecked}, which no metric checks.", "warn")
            if st.button(f"Add {titles}"):
                workspace().benchmarks.add_metrics(benchmark, missing)
                done("Benchmark saved.")


def offer_earlier_versions(latest: list[Run], runs: list[Run]) -> None:
    """A round of several tracks is compared within itself, which does not show what a change did."""
    with st.container(horizontal=True):
        for run in latest if latest[1:] else ():
            before = next((old for old in runs if old.track_id == run.track_id and old not in latest), None)
            is_changed = run.track_id and before and before.spec != run.spec and run.status == "finished"
            label = f"Compare {text.plain(run.track)} with its last run"
            if before and is_changed and st.button(label, f"earlier {run.id}", icon=":material/history:"):
                go_to_comparison([before, run])


def show_benchmark(benchmark: Benchmark) -> None:
    runs = workspace().runs.all(benchmark.id)
    show_actions(benchmark, runs)
    with st.container():
        show_alerts(workspace().alerts.of_benchmark(benchmark.id))
    dataset, settings = workspace().datasets.get(benchmark.dataset_id), benchmark.settings
    tracks = {track.id: track.name for track in workspace().tracks.all()}
    metrics = {metric.id: title_of(metric.spec) for metric in workspace().metrics.all()}
    only = ", ".join([*settings.categories, *settings.tags])
    sample = f"; a sample of {settings.sample:,}" if settings.sample else ""
    budget = f"Budget of a new round: {figures.dollars(settings.budget)}" if settings.budget else ""
    with problems():
        text.tiles(
            [
                ("Dataset", size_text(dataset), dataset.name + (only and f", only {only}") + sample),
                (
                    "Tracks",
                    str(len(benchmark.track_ids)),
                    " · ".join(tracks[track_id] for track_id in benchmark.track_ids),
                ),
                (
                    "Metrics",
                    str(len(benchmark.metric_ids)),
                    ", ".join(metrics[metric_id] for metric_id in benchmark.metric_ids)
                    or "Every case will need review",
                ),
                ("Each case is asked", count_of(settings.iterations, "time"), budget),
                estimate_tile(estimate := workspace().runs.estimate(benchmark.id)),
            ]
        )
        if cost_caveat(estimate):
            text.muted(cost_caveat(estimate))
    with st.container(), problems():
        offer_missing_metrics(benchmark, dataset)
    if not runs:
        text.empty_state("Not run yet", "Start it, and each track's run appears here.")
        return
    with st.container():
        latest = [run for run in runs if run.round_id == runs[0].round_id]
        failures(latest)
        raise_budget(latest)
        show_outcome(as_alerted(default_runs(runs), runs), with_decision=True)
        offer_earlier_versions(latest, runs)
    key = f"runs of {benchmark.id}"
    shown = runs[page_offset(key) :][:PAGE_SIZE]
    auto_refresh(shown, round_in_progress)
    pager(key, len(runs), "runs")


every = workspace().benchmarks.all()
chosen = linked("benchmark", every, "benchmark")
if st.query_params.get("view") in ("new", "edit"):
    show_benchmark_form(chosen)
elif chosen:
    show_benchmark(chosen)
else:
    show_list(every)

"""Runs as a table that keeps itself up to date."""

from collections.abc import Callable, Sequence

import streamlit as st

from evalcore.display.counts import counts_text
from evalcore.display.labels import track_colour
from evalcore.display.parts import bar
from evalcore.display.rankings import expense_text
from evalcore.display.table import Cell, Column
from evalcore.domain import figures
from evalcore.domain.errors import NotFoundError
from evalcore.domain.runs.runs import Readiness, Run
from evalcore.domain.text import distinct, listed
from evalcore.scorers.metric_set import MetricSet
from evalcore.ui.common import text
from evalcore.ui.common.appearance import GREEN, status_of
from evalcore.ui.common.session import go, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.common.ticker import keep_ticking
from evalcore.ui.runs.question import show_decision


def auto_refresh(current: list[Run], draw: Callable[[list[Run]], None]) -> None:
    """Draw runs again every second while any is under way, and the whole page when a status changes."""
    statuses = [run.status for run in current]
    first = [current]
    is_moving = any(run.is_active or run.status == "interrupted" for run in current)

    @st.fragment
    def refreshing() -> None:
        try:
            runs = first.pop() if first else [workspace().runs.get(run) for run in current]
        except NotFoundError:
            # It was deleted in another tab.
            st.rerun()
        draw(runs)
        if [run.status for run in runs] != statuses:
            st.rerun()
        if is_moving:
            keep_ticking(str([run.id for run in runs]))

    refreshing()


def round_in_progress(runs: Sequence[Run], *, key: str = "runs") -> None:
    """The table of runs, under the newest round's decision while that is being made."""
    if any(run.is_active and run.round_id == runs[0].round_id for run in runs):
        show_decision(runs)
    run_table(runs, key=key)


def run_table(runs: Sequence[Run], *, key: str = "runs", with_benchmark: bool = False) -> None:
    columns = [
        Column("Track", 4),
        Column("Status", 2),
        Column("Pass rate", 2.6),
        Column("Scores", 2.4),
        Column("Tokens", 1, numeric=True),
        Column("Cost per 1,000 cases", 1.2, numeric=True),
        Column("Typical time", 1.2, numeric=True),
        Column("Started", 1.7, numeric=True),
    ]
    if picked := record_table(
        "Runs",
        columns,
        {
            str(readiness.run.id): _cells(readiness, with_benchmark)
            for readiness in workspace().runs.readiness_of(runs)
        },
        key=key,
    ):
        go("runs", run=picked)


def run_labels(runs: Sequence[Run]) -> dict[int, str]:
    """For pickers, which need every label to differ."""
    oldest_first = sorted(runs, key=lambda run: run.id)
    labels = distinct(
        {run.id: f"{run.name} · {run.benchmark} · {text.moment(run.created_at)}" for run in oldest_first}
    )
    return {run.id: labels[run.id] for run in runs}


def failures(runs: Sequence[Run]) -> None:
    for message in dict.fromkeys(run.message for run in runs if run.status == "failed"):
        names = ", ".join(run.name for run in runs if run.message == message)
        text.notice(f"{names} could not go on. {message}", "bad")


def progress_text(run: Run) -> str:
    if run.status == "queued" and workspace().home.broker_url:
        return "Waiting for a worker"
    count = f"{run.summary.done:,} of {run.summary.total:,} done"
    if not (run.is_active and run.message):
        return count
    return f"{count}. {run.message}" if run.summary.done else run.message


def show_progress(runs: Sequence[Run]) -> None:
    st.progress(runs[0].summary.done / runs[0].summary.total, text.plain(progress_text(runs[0])))


def rate_text(run: Run) -> str:
    """Failures often take longest to score, so an early rate can be far too high."""
    is_early = run.summary.unfinished and run.summary.pass_rate is not None
    return figures.percent(run.summary.pass_rate) + " so far" * bool(is_early)


def _scores(run: Run) -> list[str]:
    """Means such as a judge's, which the pass rate does not already tell."""
    metric_set = MetricSet(run.plan.metrics)
    return [
        f"{metric_set.title_of(name)}: {figure.text}"
        for name, figure in run.summary.figures.items()
        if figure.is_headline
        and figure.unit == "number"
        and figure.value is not None
        and name.startswith(figure.metric)
    ]


def _cells(readiness: Readiness, with_benchmark: bool) -> list[Cell | str]:
    run = readiness.run
    summary, colour = run.summary, track_colour(run.colour)
    label, tone = GREEN if run.is_green and not readiness.changed else status_of(run)
    outdated = (
        f"{'Was green. ' if run.is_green else ''}Out of date: {listed(readiness.changed)} changed"
        if readiness.changed
        else "Chosen cases only"
        if run.plan.of_chosen_cases
        else f"{run.not_asked:,} not asked"
        if run.not_asked
        else f"{summary.reused:,} reused" * bool(summary.reused)
    )
    first, second, *_ = *_scores(run), "", ""
    cost = expense_text(summary.cost_of_one, "cost")
    usage: list[Cell | str] = [
        figures.whole(summary.tokens),
        Cell(cost, f"{figures.dollars(summary.cost)} in all" if summary.cost else ""),
        figures.duration(summary.median_latency_ms),
    ]
    spent = Cell("–", f"{figures.dollars(summary.cost)} in all" if summary.cost else "")
    return [
        Cell(run.name, run.benchmark if with_benchmark else run.spec.summary, dot=colour),
        Cell(
            label,
            progress_text(run) if summary.unfinished else outdated,
            tone,
            drawing=bar(summary.done / summary.total) if run.is_active else "",
        ),
        Cell(
            rate_text(run),
            counts_text(run),
            drawing=bar(summary.pass_rate or 0, colour),
        ),
        Cell(first, second),
        *(usage if summary.done else ["–", spent, "–"]),
        Cell(text.moment(run.created_at), (run.started_by or "").partition("@")[0]),
    ]

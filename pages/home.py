from functools import partial

import streamlit as st

from evalcore.analysis.comparing.history import best_rates, history_of
from evalcore.display.markup import html
from evalcore.display.parts import caption
from evalcore.display.table import Column
from evalcore.domain.comparing.leaderboards import comparison_of_round, default_runs
from evalcore.domain.figures import percent
from evalcore.domain.runs.runs import Run
from evalcore.ui.alerts.alerts import as_alerted, show_alerts
from evalcore.ui.common import text
from evalcore.ui.common.session import (
    PAGE_SIZE,
    go,
    go_to_comparison,
    has_role,
    header,
    page_offset,
    pager,
    time_zone,
    workspace,
)
from evalcore.ui.common.table import record_table
from evalcore.ui.comparing.comparison import show_outcome
from evalcore.ui.comparing.history import round_count, show_history
from evalcore.ui.datasets.drafting import offer_drafting
from evalcore.ui.datasets.quick_start import show_quick_start
from evalcore.ui.runs.run_list import auto_refresh, failures, round_in_progress, run_table

LATEST_BENCHMARKS = 3
TREND_HEIGHT, TREND_ROUNDS = 170, 6


def show_first_steps() -> None:
    steps = [
        (
            "datasets",
            "import",
            "Bring your cases",
            "A spreadsheet of inputs and expected answers is enough.",
            "Import a dataset",
            workspace().datasets.all(),
        ),
        (
            "tracks",
            "new",
            "Say what to test",
            "A track is a model with a prompt, or answers you already have.",
            "Add a track",
            workspace().tracks.all(),
        ),
        (
            "benchmarks",
            "new",
            "Run and compare",
            "A benchmark puts every track through every case and scores it.",
            "Create a benchmark",
            [],
        ),
    ]
    for number, (column, (page, view, title, explanation, action, existing)) in enumerate(
        zip(st.columns(3), steps, strict=True), 1
    ):
        with column.container(border=True, height="stretch"):
            st.subheader(
                f"{number}\\. {title}{' :green[:material/check_circle:]' if existing else ''}", anchor=False
            )
            st.caption(explanation)
            if st.button(action):
                go(page, view=view)
    st.caption("To look around with sample data first, start the app with `evalcore demo`.")


def show_latest(latest: list[Run], of_benchmark: list[Run]) -> None:
    compared = as_alerted(comparison_of_round(latest, of_benchmark), of_benchmark)
    if compared[0] not in latest:
        compared[:1] = workspace().runs.newer_scorings(compared[0]) or compared[:1]
    with st.container(horizontal=True, vertical_alignment="center"):
        text.show(html(t'<h2 class="ec-title">{latest[0].benchmark}</h2>'))
        if of_benchmark[0] not in latest and st.button("See it scored again", key=f"again {latest[0].id}"):
            open_result(default_runs(of_benchmark))
        label = "See what changed" if compared[1:] else "See the result"
        if st.button(label, icon=":material/compare_arrows:", type="primary", key=f"compare {latest[0].id}"):
            open_result(compared)
    with st.container():
        failures(latest)
        show_outcome(compared)
    auto_refresh(latest, partial(round_in_progress, key=f"runs {latest[0].id}"))
    history = history_of(of_benchmark, latest[0])
    if (rounds := round_count(history)) > 1:
        text.show(caption(f"Pass rate over {rounds:,} rounds"))
        show_history(history, TREND_HEIGHT, f"trend {latest[0].id}")


def open_result(compared: list[Run]) -> None:
    go_to_comparison(compared) if compared[1:] else go("runs", run=compared[0].id)


def show_earlier(benchmarks: list[list[Run]]) -> None:
    rows, compared = {}, {}
    for runs in benchmarks[page_offset("earlier") :][:PAGE_SIZE]:
        of_round = workspace().runs.latest_round(runs)
        latest = of_round[0]
        compared[str(latest.id)] = comparison_of_round(of_round, runs)
        rates = best_rates(history_of(runs, latest))
        trend = " → ".join(["…"] * (len(rates) > TREND_ROUNDS) + [*map(percent, rates[-TREND_ROUNDS:])])
        rows[str(latest.id)] = [latest.benchmark, trend, text.moment(latest.created_at)]
    st.subheader("Earlier benchmarks", anchor=False)
    columns = [
        Column("Benchmark", 3),
        Column("Best pass rate, round by round", 4),
        Column("Latest round", 2, True),
    ]
    if (picked := record_table("Earlier benchmarks", columns, rows)) in compared:
        open_result(as_alerted(compared[picked], [run for runs in benchmarks for run in runs]))
    pager("earlier", len(benchmarks), "benchmarks")


def show_overview(runs: list[Run]) -> None:
    by_benchmark: dict[str, list[Run]] = {}
    for run in runs:
        by_benchmark.setdefault(run.benchmark, []).append(run)
    benchmarks = list(by_benchmark.values())
    shown, earlier = benchmarks[:LATEST_BENCHMARKS], benchmarks[LATEST_BENCHMARKS:]
    latest = list(map(workspace().runs.latest_round, shown))
    rounds = {of_round[0].round_id for of_round in latest}
    if others := [run for run in runs if run.is_active and run.round_id not in rounds]:
        st.subheader("In progress", anchor=False)
        auto_refresh(others, partial(run_table, key="in progress", with_benchmark=True))
    for of_round, of_benchmark in zip(latest, shown, strict=True):
        show_latest(of_round, of_benchmark)
    if earlier:
        show_earlier(earlier)


with header("Home", "Is this model or prompt better than that one, and what broke?"):
    if has_role("editor"):
        offer_drafting()
alerts, every = st.container(), workspace().runs.all()
is_editor = has_role("editor")
if not (is_editor and show_quick_start(is_prominent=not every)):
    if every:
        show_overview(every)
    elif is_editor:
        st.caption("Or set it up step by step:")
        show_first_steps()
    else:
        text.empty_state("No results yet", "They appear here when an editor has run a benchmark.")
# Last, so that the results do not wait for the traffic to be read.
if is_editor:
    with alerts:
        show_alerts(workspace().alerts.open(time_zone()))

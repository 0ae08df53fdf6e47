from functools import partial

import streamlit as st

from evalcore.domain.boards import default_runs
from evalcore.domain.runs import Run
from evalcore.ui import text
from evalcore.ui.comparison import show_outcome
from evalcore.ui.quick_start import show_quick_start
from evalcore.ui.releases import show_alarms
from evalcore.ui.run_list import failures, live, run_table
from evalcore.ui.session import go, go_to_comparison, has_role, header, time_zone, workspace

LATEST_BENCHMARKS = 3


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


def show_latest(of_benchmark: list[Run]) -> None:
    latest = [run for run in of_benchmark if run.round_id == of_benchmark[0].round_id]
    compared = default_runs(of_benchmark)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(text.plain(latest[0].benchmark), anchor=False)
        label = "See what changed" if compared[1:] else "See the result"
        if st.button(label, icon=":material/compare_arrows:", type="primary", key=f"compare {latest[0].id}"):
            go_to_comparison(compared) if compared[1:] else go("runs", run=compared[0].id)
    with st.container():
        failures(latest)
        show_outcome(compared)
    live(latest, partial(run_table, key=f"runs {latest[0].id}"))


def show_overview(runs: list[Run]) -> None:
    by_benchmark: dict[str, list[Run]] = {}
    for run in runs:
        by_benchmark.setdefault(run.benchmark, []).append(run)
    shown = list(by_benchmark.values())[:LATEST_BENCHMARKS]
    rounds = {of_benchmark[0].round_id for of_benchmark in shown}
    if others := [run for run in runs if run.is_active and run.round_id not in rounds]:
        st.subheader("In progress", anchor=False)
        live(others, partial(run_table, key="in progress", with_benchmark=True))
    for of_benchmark in shown:
        show_latest(of_benchmark)
    if len(by_benchmark) > LATEST_BENCHMARKS:
        st.page_link("runs.py", label="All runs", icon=":material/list_alt:")


header("Home", "Is this model or prompt better than that one, and what broke?")
alarms, every = st.container(), workspace().runs.all()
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
    with alarms:
        show_alarms(workspace().traffic.bad_releases(time_zone()))

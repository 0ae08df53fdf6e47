from functools import partial

import streamlit as st

from evalcore.domain.runs import Run, default_pair
from evalcore.ui import text
from evalcore.ui.comparison import compared, show_verdict
from evalcore.ui.run_list import failures, live, run_table
from evalcore.ui.session import go, header, workspace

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
    upcoming = next(page for page, *_, existing in steps if not existing)
    for number, (column, (page, view, title, explanation, action, existing)) in enumerate(
        zip(st.columns(3), steps, strict=True), 1
    ):
        with column.container(border=True, height="stretch"):
            st.subheader(
                f"{number}\\. {title}{' :green[:material/check_circle:]' if existing else ''}", anchor=False
            )
            st.caption(explanation)
            if st.button(action, type="primary" if page == upcoming else "secondary"):
                go(page, view=view)
    st.caption("To look around with sample data first, start the app with `evalcore demo`.")


def show_latest(of_benchmark: list[Run]) -> None:
    latest = [run for run in of_benchmark if run.round_id == of_benchmark[0].round_id]
    pair = default_pair(of_benchmark)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(text.plain(latest[0].benchmark), anchor=False)
        if pair and st.button(
            "See what changed",
            icon=":material/compare_arrows:",
            type="primary",
            key=f"compare {latest[0].id}",
        ):
            go("compare", baseline=pair[0].id, candidate=pair[1].id)
    with st.container():
        failures(latest)
        if pair and all(run.status == "finished" for run in pair):
            show_verdict(compared(*pair))
    live(latest, partial(run_table, key=f"runs {latest[0].id}"))


header("Home", "Is this model or prompt better than that one, and what broke?")
by_benchmark: dict[str, list[Run]] = {}
for one in workspace().runs.all():
    by_benchmark.setdefault(one.benchmark, []).append(one)
for runs in list(by_benchmark.values())[:LATEST_BENCHMARKS]:
    show_latest(runs)
if len(by_benchmark) > LATEST_BENCHMARKS:
    st.page_link("runs.py", label="All runs", icon=":material/list_alt:")
if not by_benchmark:
    show_first_steps()

from functools import partial

import streamlit as st

from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_list, linked_page
from evalcore.ui.common.session import (
    PAGE_SIZE,
    centred,
    go,
    has_role,
    header,
    linked,
    page_offset,
    pager,
    workspace,
)
from evalcore.ui.runs.run_detail import show_run
from evalcore.ui.runs.run_list import auto_refresh, run_table


def show_list(runs: list[Run]) -> None:
    actions = header(
        "Runs", "Each track's pass through a benchmark, newest first. Click one to see its cases."
    )
    if not runs:
        text.empty_state("No runs yet", "Start a benchmark, and each of its tracks gets a run here.")
        if has_role("editor") and centred().button("Go to benchmarks", type="primary"):
            go("benchmarks")
        return
    with actions:
        names = {run.benchmark: run.benchmark for run in runs}
        name = linked_list("of", "Benchmark", names, placeholder="All benchmarks", width=280)
    matching = [run for run in runs if name in (None, run.benchmark)]
    key = linked_page()
    auto_refresh(matching[page_offset(key) :][:PAGE_SIZE], partial(run_table, with_benchmark=True))
    pager(key, len(matching), "runs")


every = workspace().runs.all()
if chosen := linked("run", every, "run"):
    show_run(chosen)
else:
    only = st.query_params.get("only")
    show_list([run for run in every if only is None or str(run.id) in only.split(",")])

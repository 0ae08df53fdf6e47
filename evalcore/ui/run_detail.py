"""One run: its figures and its cases."""

from collections.abc import Sequence

import streamlit as st

from evalcore.domain import figures
from evalcore.domain.results import Conversation, Run, Verdict
from evalcore.domain.text import count_of
from evalcore.domain.tracks import outline
from evalcore.ui import text
from evalcore.ui.appearance import VERDICTS, mean_text, options_text
from evalcore.ui.conversation import close_case, input_summary, show_answers, show_case
from evalcore.ui.run_actions import show_run_header
from evalcore.ui.run_list import counts_text, live, progress_text
from evalcore.ui.session import PAGE_SIZE, page_offset, pager, workspace
from evalcore.ui.table import Cell, Column, record_table

_FILTERS: dict[str, Verdict | None] = {
    "All": None,
    "Failed": "fail",
    "Passed": "pass",
    "Errors": "error",
    "Needs review": "needs_review",
}


def show_run(run: Run) -> None:
    show_run_header(run)
    live([run], _show_results)
    if case_id := st.query_params.get("case"):
        _case_drawer(run, case_id)


def _show_results(runs: Sequence[Run]) -> None:
    run = runs[0]
    summary = run.summary
    with st.container():
        if run.is_active:
            st.progress(summary.done / summary.total, text.plain(progress_text(run)))
        _show_trouble(run)
        if not summary.done:
            st.caption("Cases appear here as they are answered and scored.")
            return
        types = {metric.name: metric.type for metric in run.plan.metrics}
        split = (
            "" if summary.tokens is None else f"{summary.input_tokens:,} in, {summary.output_tokens:,} out"
        )
        helping = (
            ""
            if run.evaluation_cost == 0
            else f"judges and simulator: {figures.dollars(run.evaluation_cost)}"
        )
        text.tiles(
            [
                ("Pass rate", figures.percent(summary.pass_rate), counts_text(run)),
                *(
                    (name, mean_text(types.get(name), metric.mean), f"mean of {metric.scored:,} scored")
                    for name, metric in summary.metrics.items()
                ),
                ("Tokens", figures.whole(summary.tokens), split),
                ("Cost", figures.dollars(summary.cost), helping),
                ("Typical time", figures.duration(summary.median_latency_ms), "median for an answer"),
            ]
        )
    _show_cases(run)


def _show_trouble(run: Run) -> None:
    summary = run.summary
    if run.status == "failed":
        text.notice(run.message, "bad")
    elif summary.errors and (error := workspace().runs.first_error(run)):
        text.notice(
            f"Some cases got no answer and count as neither pass nor fail. The first: {error}", "warn"
        )
    for name, metric in summary.metrics.items():
        if metric.errors:
            text.notice(
                f"{name} could not score {count_of(metric.errors, 'answer')}. {metric.first_error}", "warn"
            )


def _show_cases(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = st.segmented_control(
            "Show", _FILTERS, default="All", required=True, label_visibility="collapsed"
        )
        search = st.text_input(
            "Search",
            placeholder="Search inputs and answers",
            icon=":material/search:",
            label_visibility="collapsed",
        )
        _show_set_up(run)
    key = f"results {run.id} {shown} {search}"
    page = workspace().runs.page(run, _FILTERS[shown], search, page_offset(key), PAGE_SIZE)
    columns = [Column("Verdict", 1.25), Column("Input", 3), Column("Expected", 2.4), Column("Answer", 4)]
    rows = {f"{one.iteration} {one.case.id}": _cells(one, run) for one in page.items}
    if not rows:
        st.caption("No case matches.")
    elif picked := record_table("Cases", columns, rows):
        st.query_params["case"] = picked.partition(" ")[2]
        st.rerun()
    pager(key, page.total, "results")
    if run.summary.cut_off:
        st.caption(f"The token limit cut off {count_of(run.summary.cut_off, 'answer')}.")


def _cells(conversation: Conversation, run: Run) -> list[Cell | str]:
    label, tone = VERDICTS[conversation.verdict]
    is_repeated = run.iterations_of(conversation.case.trial_count) > 1
    return [
        Cell(label, f"Iteration {conversation.iteration}" if is_repeated else "", tone),
        Cell(*input_summary(conversation.case)),
        conversation.case.steps[-1].expected.line,
        Cell(conversation.output or "", "" if conversation.verdict == "pass" else conversation.reason),
    ]


def _show_set_up(run: Run) -> None:
    with st.popover("What was run", icon=":material/info:"):
        text.block("Dataset", run.dataset)
        text.block("Track", "\n".join(outline(run.spec)))
        if settings := outline(run.plan.settings):
            text.block("Settings", "\n".join(settings))
        text.block(
            "Metrics",
            "\n".join(" · ".join(filter(None, [one.name, options_text(one)])) for one in run.plan.metrics),
        )


@st.dialog("Case", width="large", position="right", on_dismiss=close_case)
def _case_drawer(run: Run, case_id: str) -> None:
    conversations = workspace().runs.of_case(run, case_id)
    if conversations:
        show_case(conversations[0].case, run)
    show_answers(run, run.name, conversations)

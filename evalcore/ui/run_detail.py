"""One run: its figures and its cases."""

from collections.abc import Sequence

import streamlit as st

from evalcore.domain.results import Conversation, Verdict
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks import outline
from evalcore.ui import text
from evalcore.ui.appearance import VERDICTS, options_text
from evalcore.ui.conversation import chosen_iteration, close_case, input_summary, show_answers, show_case
from evalcore.ui.run_actions import show_run_header
from evalcore.ui.run_figures import show_all_figures, show_figures
from evalcore.ui.run_list import live, progress_text
from evalcore.ui.session import PAGE_SIZE, go, has_role, page_offset, pager, workspace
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
        if not run.is_active:
            _show_standing(run)
        show_figures(run)
    _show_cases(run)


def _show_standing(run: Run) -> None:
    (standing,) = workspace().runs.standings([run])
    check = workspace().reviews.sample(run)[0] if run.summary.blind_labels else None
    with st.container(horizontal=True, vertical_alignment="center"):
        tone: text.Tone = "warn" if standing.changed else "good" if run.is_green else "neutral"
        text.notice(f"{standing.sentence} {check.sentence}" if check else standing.sentence, tone)
        if (
            run.summary.needs_review
            and has_role("editor")
            and st.button(f"Review {run.summary.needs_review:,}", type="primary")
        ):
            go("review", run=run.id)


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
        if st.button("All figures", icon=":material/functions:", disabled=run.is_active):
            st.dialog("All figures", width="large", position="right")(show_all_figures)(run)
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
    notes = [
        f"iteration {conversation.iteration}" if is_repeated else "",
        conversation.review.verdict and f"by {conversation.review.verdict_by or 'a person'}",
    ]
    return [
        Cell(label, ", ".join(filter(None, notes)).capitalize(), tone),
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
    show_answers(run, run.name, chosen_iteration(run.name, conversations))
    for other in workspace().runs.same_answers(run):
        title = (
            f"{'Earlier' if other.id < run.id else 'Later'} scores: "
            f"{other.name}, {text.moment(other.created_at)}"
        )
        if (panel := st.expander(text.plain(title), key=f"scores {other.id}", on_change="rerun")).open:
            with panel:
                name = f"{other.name} (run {other.id})"
                show_answers(other, name, chosen_iteration(name, workspace().runs.of_case(other, case_id)))

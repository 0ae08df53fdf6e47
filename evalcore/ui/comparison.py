"""A comparison: the verdict, each metric's change, and the changed cases with regressions first."""

from collections.abc import Sequence

import streamlit as st

from evalcore.domain import figures
from evalcore.domain.comparisons import Change, Comparison, Outcome
from evalcore.domain.results import Conversation
from evalcore.domain.runs import Run
from evalcore.ui import text
from evalcore.ui.appearance import CHANGES
from evalcore.ui.charts import metric_changes
from evalcore.ui.conversation import close_case, input_summary, most_telling, show_answers, show_case
from evalcore.ui.session import PAGE_SIZE, page_offset, pager, workspace
from evalcore.ui.table import Cell, Column, record_table

_TONES: dict[Outcome, text.Tone] = {
    "better": "good",
    "worse": "bad",
    "no_clear_difference": "neutral",
    "incomplete": "warn",
}
_FILTERS: dict[Change, str] = {
    "regression": "Regressions",
    "error": "Now errors",
    "fix": "Fixes",
    "edited": "Edited",
}


@st.cache_resource(
    max_entries=8,
    show_spinner="Comparing",
    hash_funcs={Run: lambda run: (run.id, run.status, run.summary.stored())},
)
def compared(baseline: Run, candidate: Run) -> Comparison:
    return workspace().compare(baseline, candidate)[0]


def show_verdict(comparison: Comparison) -> None:
    details = [comparison.evidence] if comparison.difference is not None else []
    if comparison.left_out:
        details.append(f"Not compared: {comparison.left_out}.")
    if comparison.unlike_metrics:
        details.append(
            "The runs were not scored alike, which may explain changes: "
            f"{', '.join(comparison.unlike_metrics)}."
        )
    text.notice(" ".join(details), _TONES[comparison.outcome], lead=comparison.sentence)


def show_comparison(comparison: Comparison) -> None:
    show_verdict(comparison)
    if not (comparison.paired or comparison.metrics or comparison.cases):
        return
    chart, usage = st.columns([3, 2], gap="medium", vertical_alignment="center")
    with chart:
        metric_changes(comparison)
    with usage:
        before, after = comparison.baseline.summary, comparison.candidate.summary
        text.tiles(
            [
                ("Regressions", f"{comparison.regressions:,}", "pass to fail"),
                ("Fixes", f"{comparison.fixes:,}", "fail to pass"),
                ("Cost", figures.dollars(after.cost), f"baseline: {figures.dollars(before.cost)}"),
                (
                    "Typical time",
                    figures.duration(after.median_latency_ms),
                    f"baseline: {figures.duration(before.median_latency_ms)}",
                ),
            ],
            columns=2,
        )
    _show_changes(comparison)
    if case_id := st.query_params.get("case"):
        _case_drawer(comparison, case_id)


def _show_changes(comparison: Comparison) -> None:
    if not comparison.cases:
        st.caption("No case changed its verdict.")
        return
    labels = {"all": f"All changes {len(comparison.cases):,}"}
    labels |= {
        change: f"{label} {comparison.counts[change]:,}"
        for change, label in _FILTERS.items()
        if comparison.counts[change]
    }
    pair = f"{comparison.baseline.id} {comparison.candidate.id}"
    shown = st.segmented_control(
        "Show",
        labels,
        format_func=labels.__getitem__,
        default="all",
        required=True,
        label_visibility="collapsed",
        key=f"shown {pair}",
    )
    matching = [case for case in comparison.cases if shown in ("all", case.change)]
    key = f"changes {pair} {shown}"
    listed = matching[page_offset(key) :][:PAGE_SIZE]
    rows: dict[str, list[Cell | str]] = {}
    for changed, (before, after) in zip(listed, workspace().runs.of_changes(comparison, listed), strict=True):
        label, tone = CHANGES[changed.change]
        case = next((one.case for one in (*after, *before)), None)
        asked = (
            [Cell(*input_summary(case)), Cell(case.steps[-1].expected.line)]
            if case
            else [Cell(changed.case_id), Cell("")]
        )
        rows[changed.case_id] = [Cell(label, tone=tone), *asked, _answer(before), _answer(after)]
    baseline, candidate = comparison.names
    columns = [
        Column("Change", 1.45),
        Column("Input", 2.6),
        Column("Expected", 2.2),
        Column(baseline, 3),
        Column(candidate, 3),
    ]
    if picked := record_table("Changed cases", columns, rows):
        st.query_params["case"] = picked
    pager(key, len(matching), "changed cases")


def _answer(conversations: Sequence[Conversation]) -> Cell:
    if not conversations:
        return Cell("", "Not finished")
    shown = most_telling(conversations)
    passed = sum(one.verdict == "pass" for one in conversations)
    mark = {"pass": "✓", "fail": "✕", "error": "!", "needs_review": "?"}[shown.verdict]
    share = f"{passed} of {len(conversations)} passed. " if len(conversations) > 1 else ""
    return Cell(shown.output or "", f"{share}{mark} {shown.reason}")


@st.dialog("Case", width="large", position="right", on_dismiss=close_case)
def _case_drawer(comparison: Comparison, case_id: str) -> None:
    runs = (comparison.baseline, comparison.candidate)
    sides = [workspace().runs.of_case(run, case_id) for run in runs]
    is_edited = any(case.case_id == case_id and case.change == "edited" for case in comparison.cases)
    if is_edited:
        text.notice("This case was edited between the runs, so its answers are not compared.", "warn")
    elif answered := sides[1] or sides[0]:
        show_case(answered[0].case, runs[1] if sides[1] else runs[0])
    for column, run, name, conversations in zip(
        st.columns(2, gap="medium"), runs, comparison.names, sides, strict=True
    ):
        with column:
            if is_edited and conversations:
                show_case(conversations[0].case, run)
            show_answers(run, name, conversations)

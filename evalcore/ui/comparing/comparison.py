"""A comparison: the verdict, each figure's change, and the tabs with its cases and details."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from evalcore.analysis.comparing.leaderboard import Analysis
from evalcore.analysis.comparing.pairing import KINDS, Filter
from evalcore.display import parts, results
from evalcore.display.changes import distinct_figures
from evalcore.display.rankings import summary_of
from evalcore.display.runs import readiness_sentence, readiness_tone
from evalcore.display.trade_off import trade_offs
from evalcore.display.verdicts import verdict_of
from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.comparing.leaderboards import Leaderboard
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.session import (
    PAGE_SIZE,
    go,
    go_to_comparison,
    has_role,
    page_offset,
    pager,
    workspace,
)
from evalcore.ui.common.table import picked_row
from evalcore.ui.common.tabs import linked_tabs
from evalcore.ui.comparing.changed_cases import case_drawer, show_cases, show_page
from evalcore.ui.comparing.history import show_history
from evalcore.ui.comparing.pairwise import show_pairwise
from evalcore.ui.explaining.why import show_why
from evalcore.ui.metrics.metric_choice import offer_scoring, show_misfit
from evalcore.ui.runs.run_figures import show_figures
from evalcore.ui.runs.stepping import step_through
from evalcore.ui.tracks.versions import offer_publishing


def analysed(runs: Sequence[Run]) -> Analysis:
    return _analysed(tuple(run.id for run in runs), workspace().comparing.stamp(*runs))


@st.cache_resource(max_entries=8, show_spinner="Comparing")
def _analysed(run_ids: tuple[int, ...], stamp: object) -> Analysis:
    return workspace().comparing.analyse(*run_ids)


def show_verdict(comparison: Comparison) -> None:
    if comparison.misfit:
        show_misfit(comparison.misfit, [comparison.baseline, comparison.candidate])
        return
    text.show(parts.verdict(verdict_of(comparison)))


def show_summary(board: Leaderboard) -> None:
    if board.misfit:
        show_misfit(board.misfit, [entry.run for entry in board.entries])
    else:
        text.show(parts.verdict(summary_of(board)))


def show_outcome(compared: Sequence[Run], *, with_decision: bool = False) -> None:
    if any(run.is_active for run in compared):
        return
    is_decided = any(run.decision for run in compared)
    if compared[1:] and (is_decided or all(run.status == "finished" for run in compared)):
        board = analysed(compared).board
        show_summary(board)
        if with_decision and board.decision:
            text.show(results.leaderboard(board))


def show_comparison(analysis: Analysis, comparison: Comparison | None) -> None:
    board = analysis.board
    views: dict[str, Callable[[], None]] = {
        "Leaderboard": partial(_show_leaderboard, board, with_sentence=comparison is not None)
    }
    if comparison is None:
        show_summary(board)
        _offer_corrections(board)
        if not board.comparisons:
            show_figures(board.baseline)
    else:
        if board.decision:
            show_summary(board)
        show_verdict(comparison)
        with st.container():
            _offer_corrections(board)
            if comparison.candidate.is_draft and not comparison.candidate.is_active:
                _show_draft(comparison.candidate)
            if comparison.is_of_metrics:
                if has_role("editor") and st.button(
                    "See which agrees more with people", icon=":material/rate_review:"
                ):
                    go("review", run=comparison.candidate.id, mode="check")
            elif (
                comparison.unlike_metrics
                and has_role("editor")
                and st.button("Score them with the same metrics", icon=":material/balance:")
            ):
                offer_scoring([entry.run for entry in board.entries], is_comparing=True)
            # Among several metrics, it is of interest that two agree.
            figures = comparison.figures if comparison.metrics[1:] else distinct_figures(comparison)
            text.show(results.figure_rows(comparison, figures))
        views = {
            "Changed cases": partial(show_cases, analysis, comparison),
            "Why": partial(_show_why, analysis, comparison),
            "What changed": partial(_show_set_up, comparison),
            **views,
            "Pairwise judge": partial(show_pairwise, analysis, comparison),
        }
    views["History"] = partial(show_history, board.history)
    step_through(None)
    # With no verdicts there are no changed cases, and only a judge can tell the answers apart.
    is_open = (
        comparison
        and not (comparison.paired or comparison.cases)
        and comparison.candidate.summary.needs_review
    )
    linked_tabs(views, "Pairwise judge" if is_open else None)
    if comparison and (case_id := st.query_params.get("case")):
        case_drawer(comparison, case_id)


def _offer_corrections(board: Leaderboard) -> None:
    runs = [entry.run for entry in board.entries]
    if newer := workspace().runs.newer_scorings(*runs):
        if st.button("They were scored again since: open that", type="primary"):
            go_to_comparison(newer)
    elif (
        (board.has_corrections or board.has_old_price)
        and has_role("editor")
        and st.button("Score them again", type="primary")
    ):
        offer_scoring(runs, is_comparing=True)


def _show_draft(run: Run) -> None:
    (readiness,) = workspace().runs.readiness_of([run])
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(f"{run.name}: {readiness_sentence(readiness)}", readiness_tone(readiness))
        offer_publishing(run)


def _show_leaderboard(board: Leaderboard, *, with_sentence: bool) -> None:
    if with_sentence and len(board.comparisons) > 1 and not board.decision:
        show_summary(board)
    text.show(results.leaderboard(board), trade_offs(board), results.heat_maps(board))


def _show_set_up(comparison: Comparison) -> None:
    changes = workspace().comparing.set_up_changes(comparison)
    text.tiles(
        [
            ("Compared", f"{comparison.paired:,}", "the same in both runs, and decided"),
            ("Edited", f"{comparison.counts['edited']:,}", "input, context or expectation"),
            ("Added", f"{comparison.added:,}", "only in the candidate"),
            ("Removed", f"{comparison.removed:,}", "only in the baseline"),
            ("Undecided", f"{comparison.undecided:,}", "error, to review or unfinished"),
        ]
    )
    for title, lines in changes.items():
        text.muted(f"{title}: − is {comparison.names[0]}, + is {comparison.names[1]}")
        text.diff(lines)
    if not changes:
        st.caption("The track, the metrics and the settings are the same in both runs.")


def _show_why(analysis: Analysis, comparison: Comparison) -> None:
    def list_cases(case_ids: Sequence[str], size: int) -> None:
        show_page(analysis, comparison, Filter(KINDS, case_ids=frozenset(case_ids)), "No case.", size)

    def show_more() -> None:
        if analysis.board.fields:
            text.show(results.field_map(analysis.board))
        _show_groups(comparison)

    show_why(comparison.candidate, comparison.baseline, list_cases, show_more)


def _show_groups(comparison: Comparison) -> None:
    if not (groups := comparison.groups):
        return
    key = f"groups {comparison.baseline.id} {comparison.candidate.id}"
    with st.expander("Every category and tag"):
        st.caption("Small groups differ by chance alone.")
        shown = groups[page_offset(key) :][:PAGE_SIZE]
        if shown and (picked := picked_row(results.breakdown(shown), "groups")):
            kept = {name: st.query_params.get(name) for name in ("baseline", "candidate", "focus")}
            go("compare", **kept, group=picked)
        pager(key, len(groups), "groups")

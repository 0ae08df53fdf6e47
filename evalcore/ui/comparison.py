"""A comparison: the verdict, each figure's change, and the tabs with its cases and details."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from evalcore.analysis.board import Analysis
from evalcore.analysis.pairing import Filter
from evalcore.domain.boards import Board
from evalcore.domain.comparisons import Comparison
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of
from evalcore.ui import comparison_charts, text
from evalcore.ui.appearance import OUTCOME_TONES, standing_tone
from evalcore.ui.changed_cases import case_drawer, case_table, show_cases
from evalcore.ui.metric_choice import offer_scoring, show_misfit
from evalcore.ui.overview import show_history, show_leaderboard
from evalcore.ui.pairwise import show_pairwise
from evalcore.ui.run_figures import show_figures
from evalcore.ui.session import PAGE_SIZE, go, has_role, page_offset, pager, visit, workspace
from evalcore.ui.versions import offer_publishing

_PRESENTED_CASES = 3
_PRESENTED_SIZE = 20


def analysed(runs: Sequence[Run]) -> Analysis:
    return _analysed(tuple(run.id for run in runs), workspace().comparing.stamp(*runs))


@st.cache_resource(max_entries=8, show_spinner="Comparing")
def _analysed(run_ids: tuple[int, ...], stamp: object) -> Analysis:
    return workspace().comparing.analyse(*run_ids)


def show_verdict(comparison: Comparison) -> None:
    if comparison.misfit:
        show_misfit(comparison.misfit, [comparison.baseline, comparison.candidate])
        return
    tone = "neutral" if comparison.is_of_metrics else OUTCOME_TONES[comparison.leading_outcome]
    text.notice(" ".join(comparison.details), tone, lead=comparison.sentence)


def show_summary(board: Board) -> None:
    if len(board.comparisons) == 1:
        show_verdict(board.comparisons[0])
    elif board.misfit:
        show_misfit(board.misfit, [entry.run for entry in board.entries])
    else:
        text.notice(board.details, "info", lead=board.sentence)


def show_outcome(compared: Sequence[Run]) -> None:
    if compared[1:] and all(run.status == "finished" for run in compared):
        show_summary(analysed(compared).board)


def show_comparison(analysis: Analysis, comparison: Comparison | None) -> None:
    board = analysis.board
    views: dict[str, Callable[[], None]] = {
        "Leaderboard": partial(show_leaderboard, board, with_sentence=comparison is not None)
    }
    if comparison is None:
        show_summary(board)
        if not board.comparisons:
            show_figures(board.baseline)
    else:
        show_verdict(comparison)
        with st.container():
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
            comparison_charts.metric_changes(comparison)
        views = {
            "Changed cases": partial(show_cases, analysis, comparison),
            "What changed": partial(_show_set_up, comparison),
            "Breakdown": partial(_show_breakdown, comparison),
            **views,
            "Pairwise judge": partial(show_pairwise, analysis, comparison),
        }
    views["History"] = partial(show_history, board)
    wanted = st.query_params.get("view")
    key = f"view {visit()} {len(views)}"
    # With no verdicts there are no changed cases, and only a judge can tell the answers apart.
    is_open = (
        comparison
        and not (comparison.paired or comparison.cases)
        and comparison.candidate.summary.needs_review
    )
    usual = "Pairwise judge" if is_open else None
    start = st.session_state.setdefault(f"first {key} {usual}", wanted if wanted in views else usual)
    for (name, show), tab in zip(
        views.items(), st.tabs([*views], default=start, key=key, on_change="rerun"), strict=True
    ):
        if tab.open:
            if name != (wanted or next(iter(views))):
                st.query_params["view"] = name
            with tab:
                show()
    if comparison and (case_id := st.query_params.get("case")):
        case_drawer(comparison, case_id)


def _show_draft(run: Run) -> None:
    (standing,) = workspace().runs.standings([run])
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(f"{run.name}: {standing.sentence}", standing_tone(standing))
        offer_publishing(run)


def show_presentation(analysis: Analysis, comparison: Comparison | None) -> None:
    board = analysis.board
    text.heading(board.baseline.benchmark, board.baseline.dataset)
    if comparison is None:
        show_summary(board)
        comparison_charts.leaderboard(board, _PRESENTED_SIZE)
        return
    show_verdict(comparison)
    comparison_charts.metric_changes(comparison, _PRESENTED_SIZE)
    worst = workspace().comparing.cases(analysis, comparison, Filter(("regression",)), 0, _PRESENTED_CASES)
    if worst.items:
        text.muted(
            "Regressions"
            + f": the first {len(worst.items)} of {worst.total:,}" * (worst.total > len(worst.items))
        )
        case_table(comparison, worst.items, pickable=False)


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


def _show_breakdown(comparison: Comparison) -> None:
    if not (groups := comparison.groups):
        st.caption(
            "The compared cases have no categories or tags. "
            "Add some, and this shows where regressions gather."
        )
        return
    if (worst := groups[0]).regressions > 1 and groups[1:]:
        text.muted(
            f"{worst.title} has {worst.regressions:,} of the "
            f"{count_of(comparison.regressions, 'regression')}, in "
            f"{worst.cases:,} of the {comparison.paired:,} cases. Small groups differ by chance alone."
        )
    key = f"groups {comparison.baseline.id} {comparison.candidate.id}"
    if shown := groups[page_offset(key) :][:PAGE_SIZE]:
        comparison_charts.breakdown(shown)
    pager(key, len(groups), "groups")

"""A comparison's cases: the list with its filters, and one case side by side."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import streamlit as st

from evalcore.analysis.comparing.leaderboard import Analysis
from evalcore.analysis.comparing.pairing import KINDS, Filter
from evalcore.display.cases import changed_cases
from evalcore.display.verdicts import no_changes_text
from evalcore.domain.comparing.comparisons import Change, Comparison, Rest
from evalcore.domain.runs.results import Conversation
from evalcore.scorers.judges.pairwise import PREFERENCE
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_buttons, linked_list, linked_search
from evalcore.ui.common.session import PAGE_SIZE, page_offset, pager, workspace
from evalcore.ui.common.table import picked_row
from evalcore.ui.runs.case_actions import chosen_iteration, close_case, show_answers
from evalcore.ui.runs.conversation import beside_documents, named, show_case
from evalcore.ui.runs.stepping import Listing, page_of_cases, show_steps, step_through

_ALL, _STILL_FAILING, _FLAKY = "changes", "still_failing", "flaky"
# By what the address says.
_FILTERS: dict[str, tuple[str, tuple[Change | Rest, ...]]] = {
    _ALL: ("All changes", get_args(Change)),
    "regressions": ("Regressions", ("regression",)),
    "errors": ("Now errors", ("error",)),
    "score_drops": ("Score drops", ("score_drop",)),
    "fixes": ("Fixes", ("fix",)),
    "score_rises": ("Score rises", ("score_rise",)),
    "edited": ("Edited", ("edited",)),
    "unchanged": ("Unchanged", ("unchanged",)),
    "not_compared": ("Not compared", ("undecided", "not_asked", "added", "removed")),
    _STILL_FAILING: ("Still failing", KINDS),
    _FLAKY: ("Flaky", KINDS),
}
_OFFERED_GROUPS = 500


def show_cases(analysis: Analysis, comparison: Comparison) -> None:
    pairing = analysis.pairings[comparison.candidate.id]
    counts = {name: sum(map(pairing.count, kinds)) for name, (_, kinds) in _FILTERS.items()}
    counts |= {_FLAKY: int(pairing.is_flaky.sum()), _STILL_FAILING: int(pairing.still_fails.sum())}
    labels = {
        name: f"{_FILTERS[name][0]} {count:,}" for name, count in counts.items() if count or name == _ALL
    }
    is_unmended = comparison.candidate.is_draft and counts[_STILL_FAILING] and not counts[_ALL]
    groups = {f"{group.kind}:{group.name}": group for group in comparison.groups[:_OFFERED_GROUPS]}
    titles = {name: group.title for name, group in groups.items()}
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = linked_buttons("show", labels, _STILL_FAILING if is_unmended else _ALL)
        search = linked_search("Search all cases")
        group = linked_list("group", "Category or tag", titles, width=170) if groups else None
    # A search is for a case, whether it changed or not.
    kinds = KINDS if search.strip() and shown == _ALL else _FILTERS[shown][1]
    label = (groups[group].kind, groups[group].name) if group else None
    wanted = Filter(kinds, search, label, shown == _FLAKY, shown == _STILL_FAILING)
    if_empty = no_changes_text(comparison) if wanted == Filter() else "No case matches."
    show_page(analysis, comparison, wanted, if_empty)


def show_page(
    analysis: Analysis, comparison: Comparison, wanted: Filter, if_empty: str, size: int = PAGE_SIZE
) -> None:
    key, comparing = page_of_cases(), workspace().comparing
    listed, offset = partial(comparing.cases, analysis, comparison, wanted), page_offset(key, size)
    page = listed(offset, size)
    step_through(
        Listing(
            [case.case_id for case in page.items],
            offset,
            size,
            page.total,
            lambda place: [case.case_id for case in listed(place, 1).items],
        )
    )
    if not page.items:
        st.caption(if_empty)
    else:
        rows = changed_cases(comparison, comparing.answers(comparison, page.items), named)
        if picked := picked_row(rows, "Changed cases"):
            st.query_params["case"] = picked
    pager(key, page.total, "cases", size)


@st.dialog("Case", width="large", position="right", on_dismiss=close_case)
def case_drawer(comparison: Comparison, case_id: str) -> None:
    show_steps(case_id)
    runs = (comparison.baseline, comparison.candidate)
    sides = [workspace().runs.of_case(run, case_id) for run in runs]
    answered = sides[1] or sides[0]
    with beside_documents(answered[0].case if answered else None, runs[bool(sides[1])], 0.3):
        _show_sides(comparison, case_id, sides)


def _show_sides(comparison: Comparison, case_id: str, sides: Sequence[Sequence[Conversation]]) -> None:
    runs = (comparison.baseline, comparison.candidate)
    is_edited = any(case.case_id == case_id and case.change == "edited" for case in comparison.cases)
    if is_edited:
        text.notice("This case was edited between the runs, so its answers are not compared.", "warn")
    elif answered := sides[1] or sides[0]:
        show_case(answered[0].case, runs[1] if sides[1] else runs[0])
    if comparison.preference:
        _show_ruling(comparison, workspace().runs.of_case(comparison.preference.run, case_id))
    columns, shown = st.columns(2, gap="medium"), []
    for column, name, conversations in zip(columns, comparison.names, sides, strict=True):
        with column:
            shown.append(chosen_iteration(name, conversations))
    for column, run, name, own, other in zip(
        columns, runs, comparison.names, shown, shown[::-1], strict=True
    ):
        with column:
            if is_edited and own:
                show_case(own.case, run)
            show_answers(run, name, own, None if is_edited else other)


def _show_ruling(comparison: Comparison, judged: Sequence[Conversation]) -> None:
    leads = {
        0: f"The judge prefers {comparison.names[0]}",
        0.5: "A tie for the judge",
        1: f"The judge prefers {comparison.names[1]}",
    }
    for score in (
        score for conversation in judged for score in conversation.scores if score.name == PREFERENCE
    ):
        if score.status != "skipped":
            text.block(
                "The judge gave no ruling" if score.value is None else leads[score.value], score.reason
            )

"""A comparison's cases: the list with its filters, and one case side by side."""

from collections.abc import Sequence
from typing import get_args

import streamlit as st

from evalcore.analysis.board import Analysis
from evalcore.analysis.pairing import KINDS, Filter
from evalcore.domain.cases import own_id
from evalcore.domain.comparisons import CHANGE_WORDS, Change, ChangedCase, Comparison, Rest
from evalcore.domain.figures import in_unit
from evalcore.domain.focus import Focus
from evalcore.domain.results import Conversation, most_telling
from evalcore.scorers.pairwise import PREFERENCE
from evalcore.ui import text
from evalcore.ui.appearance import CHANGE_TONES, MARKS
from evalcore.ui.case_actions import chosen_iteration, close_case, show_answers
from evalcore.ui.conversation import asked_cells, show_case
from evalcore.ui.pickers import pick_one
from evalcore.ui.session import PAGE_SIZE, page_offset, pager, workspace
from evalcore.ui.table import Cell, Column, record_table

_FILTERS: dict[str, tuple[Change | Rest, ...]] = {
    "All changes": get_args(Change),
    "Regressions": ("regression",),
    "Now errors": ("error",),
    "Score drops": ("score_drop",),
    "Fixes": ("fix",),
    "Edited": ("edited",),
    "Unchanged": ("unchanged",),
    "Not compared": ("undecided", "added", "removed"),
    "Still failing": KINDS,
    "Flaky": KINDS,
}
_OFFERED_GROUPS = 500


def show_cases(analysis: Analysis, comparison: Comparison) -> None:
    pairing, pair = (
        analysis.pairings[comparison.candidate.id],
        f"{comparison.baseline.id} {comparison.candidate.id}",
    )
    counts = {name: sum(map(pairing.count, kinds)) for name, kinds in _FILTERS.items()}
    counts["Flaky"] = int(pairing.is_flaky.sum())
    counts["Still failing"] = int(pairing.still_fails.sum())
    is_unmended = comparison.candidate.is_draft and counts["Still failing"] and not counts["All changes"]
    groups = {(group.kind, group.name): group.title for group in comparison.groups[:_OFFERED_GROUPS]}
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = st.segmented_control(
            "Show",
            [name for name, count in counts.items() if count or name == "All changes"],
            format_func=lambda name: f"{name} {counts[name]:,}",
            default="Still failing" if is_unmended else "All changes",
            required=True,
            label_visibility="collapsed",
            key=f"shown {pair} {counts}",
        )
        search = st.text_input(
            "Search", placeholder="Search all cases", icon=":material/search:", label_visibility="collapsed"
        )
        group = (
            pick_one(
                "Category or tag",
                groups,
                None,
                f"group {pair}",
                is_optional=True,
                placeholder="Category or tag",
                label_visibility="collapsed",
                width=170,
            )
            if groups
            else None
        )
    # A search is for a case, whether it changed or not.
    kinds = KINDS if search.strip() and shown == "All changes" else _FILTERS[shown]
    wanted = Filter(kinds, search, group, shown == "Flaky", shown == "Still failing")
    show_page(
        analysis, comparison, wanted, comparison.no_changes_text if wanted == Filter() else "No case matches."
    )


def show_page(analysis: Analysis, comparison: Comparison, wanted: Filter, if_empty: str) -> None:
    key = f"changes {comparison.baseline.id} {comparison.candidate.id} {wanted}"
    page = workspace().comparing.cases(analysis, comparison, wanted, page_offset(key), PAGE_SIZE)
    if not page.items:
        st.caption(if_empty)
    elif picked := case_table(comparison, page.items):
        st.query_params["case"] = picked
    pager(key, page.total, "cases")


def case_table(comparison: Comparison, listed: Sequence[ChangedCase], *, pickable: bool = True) -> str | None:
    rows: dict[str, list[Cell | str]] = {}
    for changed, before, after in workspace().comparing.answers(comparison, listed):
        focus = Focus.of_pair((changed, before, after))
        asked = asked_cells(focus) if focus else [Cell(own_id(changed.case_id) or "Not finished"), Cell("")]
        change = Cell(
            CHANGE_WORDS[changed.change],
            "Flaky" * changed.is_flaky,
            CHANGE_TONES.get(changed.change, "neutral"),
        )
        answers = (
            _answer(side, focus, comparison if changed.change == "score_drop" else None)
            for side in (before, after)
        )
        rows[changed.case_id] = [change, *asked, *answers]
    columns = [
        Column("Change", 1.5),
        Column("Input", 2.7),
        Column("Expected", 2, is_optional=True),
        *(Column(name, 3) for name in comparison.names),
    ]
    return record_table("Changed cases", columns, rows, pickable=pickable)


def _answer(conversations: Sequence[Conversation], focus: Focus | None, scored_in: Comparison | None) -> Cell:
    """With `scored_in`, its scores stand in place of the reason."""
    if not (conversations and focus):
        return Cell("", "No result")
    shown = most_telling(conversations)
    passed = sum(one.verdict == "pass" for one in conversations)
    share, reason = f"{passed} of {len(conversations)} passed. " * (len(conversations) > 1), shown.reason
    if scored_in:
        values = [one.values for one in conversations]
        numbers = {
            one: [value for own in values if isinstance(value := own.get(one.name), int | float)]
            for one in scored_in.metrics
        }
        reason = ", ".join(
            f"{one.title} {in_unit(sum(own) / len(own), one.unit)}" for one, own in numbers.items() if own
        )
    return Cell(
        focus.answer_of(shown), f"{share}{MARKS[shown.verdict]} {'Unsure. ' * shown.is_unsure}{reason}"
    )


@st.dialog("Case", width="large", position="right", on_dismiss=close_case)
def case_drawer(comparison: Comparison, case_id: str) -> None:
    runs = (comparison.baseline, comparison.candidate)
    sides = [workspace().runs.of_case(run, case_id) for run in runs]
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
    for score in (score for one in judged for score in one.scores if score.name == PREFERENCE):
        if score.status != "skipped":
            text.block(
                "The judge gave no ruling" if score.value is None else leads[score.value], score.reason
            )

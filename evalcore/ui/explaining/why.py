"""Why: the causes of failures, where they gather, and the cases behind each count."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import streamlit as st

from evalcore.display import explanations, parts
from evalcore.display.markup import html
from evalcore.display.table import Column, Row
from evalcore.domain.explaining.explanations import BUILT_IN_CAUSES, CaseGroup, Cause, Explanation
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.ui.common import text
from evalcore.ui.common.address import linked_buttons, linked_choice
from evalcore.ui.common.errands import show_errand
from evalcore.ui.common.session import PAGE_SIZE, go, has_role, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.explaining.causes import offer_changes, offer_new_cause
from evalcore.ui.explaining.judging import ask_judge
from evalcore.ui.runs.stepping import listed_ids

# It is given the cases' ids and the size of a page.
type ListCases = Callable[[Sequence[str], int], None]

_MOST_ROUNDS = 6
# Few, as what is listed counts as seen, and a draft is checked on the rest.
_CASES_A_PAGE = 8


def explained(run: Run, baseline: Run | None) -> Explanation:
    sides = [side for side in (run, baseline) if side]
    held = _place(tuple(side.id for side in sides), workspace().explaining.stamp(*sides))
    # One that lacks its topics is tried again, once for each browser tab.
    if not held or (held[0].problem and "topics tried" not in st.session_state):
        st.session_state["topics tried"] = True
        bar = st.empty()
        held[:] = [
            workspace().explaining.explain(
                run, baseline, lambda said, share: bar.progress(share, text.plain(said))
            )
        ]
        bar.empty()
    return held[0]


@st.cache_resource(max_entries=8, show_spinner=False)
def _place(run_ids: tuple[int, ...], stamp: object) -> list[Explanation]:
    """It is filled outside, as Streamlit would replay the progress."""
    return []


def show_why(
    run: Run,
    baseline: Run | None,
    list_cases: ListCases,
    show_more: Callable[[], None] = lambda: None,
) -> None:
    if run.is_active or (baseline and baseline.is_active):
        st.caption("The causes are worked out when the answers are in.")
        return
    with st.container():
        found = explained(run, baseline)
    groups = found.opened_by_key
    key, opened = linked_choice("cases", tuple(sorted(groups)), None)
    named = [cause for cause in workspace().explaining.causes_of(run) if cause.name not in BUILT_IN_CAUSES]
    if opened:
        _show_group(found, groups[opened], named, key, list_cases)
        return
    if picked := _show_overview(found, named):
        st.session_state[key] = picked
        st.rerun()
    _show_rounds(run, named)
    show_more()


def _show_overview(found: Explanation, named: Sequence[Cause]) -> str | None:
    """Returns the key of what was just clicked."""
    text.show(parts.verdict(explanations.statement_of(found)))
    explaining = workspace().explaining
    is_judging = show_errand(
        partial(explaining.labelling, found.run), partial(explaining.stop_judge, found.run)
    )
    tables: dict[str, tuple[list[Column], Mapping[str, Row]]] = {
        "Causes": (explanations.group_columns(found), explanations.group_rows(found, found.causes)),
        "Slices": (explanations.slice_columns(found), explanations.slice_rows(found)),
    }
    for title, groups in found.choices.items():
        columns = explanations.group_columns(found, title, "Cases")
        tables[f"Choices of {title}"] = columns, explanations.group_rows(found, groups)
    picked = []
    for label, (columns, rows) in tables.items():
        # On a narrow screen a table has no heads that would say what it counts.
        if rows and label != "Causes":
            text.show(parts.caption(label))
        picked += [record_table(label, columns, rows)] if rows else []
    with st.container(horizontal=True, vertical_alignment="center"):
        text.muted(explanations.search_note(found))
        if found.causes and has_role("editor"):
            if st.button("Ask a judge", icon=":material/gavel:", disabled=is_judging):
                ask_judge(found.run, found.baseline, bool(named))
            offer_new_cause(found.run)
            _offer_fixing(found, None)
    return next(filter(None, picked), None)


def _show_group(
    found: Explanation,
    group: CaseGroup,
    named: Sequence[Cause],
    key: str,
    list_cases: ListCases,
) -> None:
    sides = {"regressions": group.case_ids, "baseline": group.in_baseline, "candidate": group.in_run}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "All causes", icon=":material/arrow_back:", on_click=st.session_state.update, args=({key: None},)
        )
        text.show(html(t"<div>{parts.caption(group.title)}{parts.note(group.description)}</div>"))
        if has_role("editor"):
            for own in (cause for cause in named if cause.name == group.name):
                offer_changes(found.run, own)
            _offer_fixing(found, group)
    titles = {"regressions": "Regressions", "baseline": "In the baseline", "candidate": "In the candidate"}
    labels = {side: f"{titles[side]} {len(ids):,}" for side, ids in sides.items() if ids}
    has_sides = found.baseline and [*labels] != ["regressions"]
    case_ids = sides[linked_buttons("side", labels, next(iter(labels)))] if has_sides else group.case_ids
    list_cases(case_ids, _CASES_A_PAGE if isinstance(found.run.spec, ModelTrack) else PAGE_SIZE)
    workspace().fixing.note_read(found.run, listed_ids())


def _offer_fixing(found: Explanation, group: CaseGroup | None) -> None:
    run = found.run
    track = next((track for track in workspace().tracks.all() if track.id == run.track_id), None)
    if (
        track
        and run.benchmark_id
        and isinstance(track.latest.spec, ModelTrack)
        and workspace().access.may_edit(track)
        and found.failing(group)
        and st.button("Fix the prompt", icon=":material/build:", type="primary")
    ):
        go("playground", fix=run.id, against=found.baseline and found.baseline.id, cases=group and group.name)


def _show_rounds(run: Run, named: Sequence[Cause]) -> None:
    counted = workspace().explaining.over_rounds(run)[-_MOST_ROUNDS:] if named else []
    if not counted[1:]:
        return
    columns = [Column(f"v{own.version}, run {own.id}", 1, True) for own, _ in counted]
    rows: dict[str, Row] = {
        cause.name: [cause.title, *(f"{counts[cause.name]:,}" for _, counts in counted)] for cause in named
    }
    record_table(
        "Causes over rounds", [Column("Over the labelled rounds", 3), *columns], rows, pickable=False
    )

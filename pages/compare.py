import re
from contextlib import nullcontext

import streamlit as st

from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.comparing.leaderboards import Leaderboard, default_runs
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.address import PAGE
from evalcore.ui.common.session import centred, done, go, go_to_comparison, has_role, header, visit, workspace
from evalcore.ui.comparing.comparison import analysed, show_comparison
from evalcore.ui.comparing.presenting import present
from evalcore.ui.comparing.sharing import show_sharing
from evalcore.ui.runs.run_list import auto_refresh, failures, progress_text, run_labels

ALL = "all"
MANY_RUNS = 5
# In letters.
NAMES_IN_A_ROW = 200
MARKS = {
    "better": ":green[▲]",
    "worse": ":red[▼]",
    "no_clear_difference": ":gray[≈]",
    "incomplete": ":orange[!]",
}


def linked_runs(every: list[Run]) -> list[Run] | None:
    """The baseline and the candidates. None if the address names a run that is gone."""
    by_id = {str(run.id): run for run in every}
    wanted = [re.findall(r"[^,\s]+", st.query_params.get(name, "")) for name in ("baseline", "candidate")]
    if any(run_id not in by_id for ids in wanted for run_id in ids):
        return None
    baseline, candidates = (
        next((by_id[run_id] for run_id in wanted[0]), None),
        [by_id[run_id] for run_id in wanted[1]],
    )
    if baseline is None or "candidate" not in st.query_params:
        baseline, *others = default_runs(every, baseline, next(iter(candidates), None))
        candidates = candidates or others
    return list({run.id: run for run in (baseline, *candidates)}.values())


def view_of_address() -> dict[str, str]:
    """The candidate in view, the tab and the filters."""
    return {
        name: value
        for name, value in st.query_params.items()
        if name not in ("baseline", "candidate", "present")
    }


def show_controls(every: list[Run], runs: list[Run]) -> None:
    """The address holds the choice, so that the page is a link to this comparison."""
    labels, by_id = run_labels(every), {run.id: run for run in every}
    baseline, ids = runs[0], [run.id for run in runs]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        st.title("Compare", anchor=False, width=120)
        first = st.selectbox(
            "Baseline", labels, every.index(baseline), labels.__getitem__, key=f"baseline {ids}"
        )
        hint = "Comparisons of its benchmark open with a pinned run as the baseline."
        if has_role("editor") and st.button(
            "Pinned" if baseline.is_pinned else "Pin",
            icon=":material/keep:",
            help=hint,
            type="primary" if baseline.is_pinned else "secondary",
        ):
            workspace().comparing.pin(baseline, not baseline.is_pinned)
            done(
                "No baseline is pinned." if baseline.is_pinned else "Pinned as the baseline of its benchmark."
            )
        chosen = pick_candidates(
            {run_id: label for run_id, label in labels.items() if run_id != baseline.id}, runs
        )
        if len(runs) == 2 and st.button("Swap", icon=":material/swap_horiz:"):
            go_to_comparison(runs[::-1])
        show_sharing(runs)
        if st.button("Present", icon=":material/co_present:"):
            go_to_comparison(runs, **view_of_address(), present=1)
    # A candidate that becomes the baseline changes places with the old one.
    wanted = [first, *(baseline.id if run_id == first else run_id for run_id in chosen)]
    if wanted != ids:
        go_to_comparison([by_id[run_id] for run_id in wanted], view=st.query_params.get("view"))
    for name, value in (("baseline", str(ids[0])), ("candidate", ",".join(map(str, ids[1:])))):
        if name not in st.query_params:
            st.query_params[name] = value


def pick_candidates(labels: dict[int, str], runs: list[Run]) -> list[int]:
    title = (
        f"Candidate: {text.plain(runs[1].name)}"
        if len(runs) == 2 and len(runs[1].name) < 24
        else f"Candidates: {len(runs) - 1}"
    )
    ids = [run.id for run in runs]
    with (
        st.popover(title, key=f"picker {ids}"),
        st.form(f"candidates {ids}", border=False, width=520),
    ):
        chosen = st.multiselect(
            "Candidates", labels, ids[1:], labels.__getitem__, select_all=False, wrap=True
        )
        st.form_submit_button("Compare these", type="primary")
    return chosen


def pick_candidate(board: Leaderboard) -> Comparison | None:
    by_id = {str(comparison.candidate.id): comparison for comparison in board.comparisons}
    if len(by_id) < 2:
        return next(iter(by_id.values()), None)
    labels = {ALL: f"All {len(board.entries)} runs"}
    labels |= {
        run_id: f"{MARKS[comparison.leading_outcome]} {text.plain(comparison.names[1])}"
        for run_id, comparison in by_id.items()
    }
    key, named = f"focus {[*labels]} {visit()}", st.query_params.get("focus")
    # Among many runs the first question is which is best, and the first two may be the worst.
    first = board.comparisons[0]
    is_telling = first.leading_outcome == "worse" or (
        first.leading_outcome == "better" and board.entries[1] in board.leaders
    )
    usual = ALL if len(board.entries) >= MANY_RUNS or board.decision or not is_telling else next(iter(by_id))
    st.session_state.setdefault(key, named if named in labels else usual)
    # Many long names would push the verdict off the screen.
    is_folded = sum(len(comparison.names[1]) for comparison in by_id.values()) > NAMES_IN_A_ROW
    with (
        st.popover("Look at another run", key=f"open {key} {st.session_state[key]}")
        if is_folded
        else nullcontext()
    ):
        chosen = st.pills(
            "Candidate",
            labels,
            required=True,
            format_func=labels.__getitem__,
            key=key,
            label_visibility="collapsed",
            wrap=True,
        )
    if chosen and chosen != named:
        st.query_params["focus"] = chosen
        if named:
            st.query_params.pop(PAGE, None)
    return by_id.get(chosen or ALL)


def show_progress(runs: list[Run]) -> None:
    waiting = "; ".join(
        f"{run.name}: {progress_text(run).removesuffix('.')}" for run in runs if run.is_active
    )
    share = sum(run.summary.done for run in runs) / sum(run.summary.total for run in runs)
    st.progress(share, text.plain(f"Still running, and compared again when done. {waiting}"))


every = workspace().runs.all()
runs = linked_runs(every) if every else None
if runs is None:
    header("Compare")
    if every:
        text.notice("A run in this link is not in the workspace. It may have been deleted.", "warn")
    text.empty_state("Runs make a comparison", "Drop a file on the Home page, or start a benchmark.")
    if centred().button("Choose other runs" if every else "Go to Home", type="primary"):
        go("compare" if every else "home")
elif "present" in st.query_params:
    if present(analysed(runs)):
        go_to_comparison(runs, **view_of_address())
    # Only so that it is told again when they end.
    auto_refresh([run for run in runs if run.is_active], lambda _: None)
else:
    show_controls(every, runs)
    with st.container():
        failures(runs)
        if any(run.is_active for run in runs):
            auto_refresh(runs, show_progress)
    analysis = analysed(runs)
    show_comparison(analysis, pick_candidate(analysis.board))

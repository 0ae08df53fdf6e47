import streamlit as st

from evalcore.domain.runs import Run, default_pair
from evalcore.ui import text
from evalcore.ui.comparison import compared, show_comparison
from evalcore.ui.run_list import live, progress_text, run_labels
from evalcore.ui.session import centred, go, header, linked, workspace


def pick(runs: list[Run], baseline: Run, candidate: Run) -> None:
    """The address holds the choice, so that the page is a link to this comparison."""
    labels = run_labels(runs)
    ids, pair = list(labels), f"{baseline.id} {candidate.id}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Compare", anchor=False, width=130)
        first = st.selectbox(
            "Baseline", ids, ids.index(baseline.id), labels.__getitem__, key=f"baseline {pair}"
        )
        is_swapping = st.button("Swap", icon=":material/swap_horiz:", type="tertiary")
        second = st.selectbox(
            "Candidate", ids, ids.index(candidate.id), labels.__getitem__, key=f"candidate {pair}"
        )
    if is_swapping or first == second:
        first, second = candidate.id, baseline.id
    if (first, second) != (baseline.id, candidate.id):
        go("compare", baseline=first, candidate=second)
    for name, run in (("baseline", baseline), ("candidate", candidate)):
        if name not in st.query_params:
            st.query_params[name] = str(run.id)


def show_progress(runs: list[Run]) -> None:
    waiting = "; ".join(f"{run.name}: {progress_text(run)}" for run in runs if run.is_active)
    text.muted(f"Still running, and compared again when done. {waiting}")


every = workspace().runs.all()
with st.container():
    baseline, candidate = (
        linked("baseline", every, "baseline run"),
        linked("candidate", every, "candidate run"),
    )
is_link_broken = any(
    name in st.query_params and not run for name, run in (("baseline", baseline), ("candidate", candidate))
)
pair = default_pair(every, baseline, candidate)
if is_link_broken or not pair:
    header("Compare")
    text.empty_state(
        "Two runs make a comparison", "Start a benchmark with two tracks, or start one again after a change."
    )
    if centred().button("Choose other runs" if pair else "Go to benchmarks", type="primary"):
        go("compare" if pair else "benchmarks")
else:
    pick(every, *pair)
    if any(run.is_active for run in pair):
        live(list(pair), show_progress)
    show_comparison(compared(*pair))

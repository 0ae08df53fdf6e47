"""The dialog that makes a case of an issue in real traffic."""

import streamlit as st

from evalcore.domain.traffic.operations import Issue
from evalcore.scorers import title_of
from evalcore.ui.common import text
from evalcore.ui.common.session import done, go, problems, workspace
from evalcore.ui.datasets.field_inputs import list_input
from evalcore.ui.runs.case_actions import dataset_choice
from evalcore.workspace.traffic.issue_cases import add_case, benchmarks_of, new_benchmark, track_of


@st.dialog("Start a case from this issue", width="medium")
def start_case(issue: Issue) -> None:
    cause = " ".join(filter(None, [issue.tool, issue.code]))
    text.block(
        f"{issue.kind.capitalize()}: {cause}".rstrip(": "),
        f"Turn {issue.turn_id} of {issue.agent} {issue.version}, at {issue.time:%Y-%m-%d %H:%M:%S %Z}",
    )
    st.caption("Evalcore does not store what was said. Find the turn in your own logs by its id.")
    track = track_of(workspace(), issue.agent)
    target = dataset_choice("issue", next(iter(benchmarks_of(workspace(), track)), None))
    asked, expected = st.text_area("Input"), st.text_area("Expected", placeholder="Optional", height=68)
    phrases = list_input("Phrases that must all appear", (), "issue phrases", names=False)
    with st.container(horizontal=True):
        is_fixing = track and st.button("Add it, and fix the track", type="primary", disabled=not target)
        is_adding = st.button("Add case", type="secondary" if track else "primary", disabled=not target)
    if target and (is_adding or is_fixing):
        with problems():
            dataset, benchmark, new_metrics = add_case(workspace(), issue, target, asked, expected, phrases)
            said = f"Added to {dataset.name}."
            if benchmark and new_metrics:
                titles = ", ".join(map(title_of, new_metrics))
                said += f" To check it, {benchmark.name} now has the metric {titles}."
            if not (track and is_fixing):
                done(said)
            if not benchmark:
                said += f" The new benchmark {new_benchmark(workspace(), track, dataset).name} runs it."
            go("tracks", said, track=track.id)

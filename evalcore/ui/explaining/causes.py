"""Naming, renaming and merging causes, and giving a failure another."""

import streamlit as st

from evalcore.domain.explaining.explanations import Cause
from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.runs import Run
from evalcore.ui.common import text
from evalcore.ui.common.pickers import pick_one
from evalcore.ui.common.session import done, problems, workspace


def offer_causes(run: Run, failure: Conversation, key: str) -> None:
    titles = {cause.name: cause.title for cause in workspace().explaining.causes_of(run)}
    if name := st.menu_button(
        "Change the cause",
        [*titles],
        format_func=lambda name: text.plain(titles[name]),
        icon=":material/label:",
        type="tertiary",
        key=f"causes {key} {failure.key}",
    ):
        with problems():
            workspace().explaining.relabel(run, failure, name)
            done(f"Its cause is now '{titles[name]}'.")


def offer_new_cause(run: Run) -> None:
    explaining = workspace().explaining
    if typed := _described("Add a cause", "add", Cause(f"after {len(explaining.causes_of(run))}", "")):
        with problems():
            explaining.add_cause(run, *typed)
            done("Added. Give it to failures in Review, or have a judge do that.")


def offer_changes(run: Run, own: Cause) -> None:
    explaining = workspace().explaining
    if typed := _described("Rename", "edit", own):
        with problems():
            explaining.rename_cause(run, own.name, *typed)
            done("Renamed.")
    others = {cause.name: cause.title for cause in explaining.causes_of(run) if cause.name != own.name}
    with st.popover("Merge", icon=":material/merge:", key=f"merge {own.name}"), st.container(width=320):
        into = pick_one("Into", others, None, f"into {own.name}")
        st.caption("In every round of the benchmark. This cannot be undone.")
        if st.button("Merge them", type="primary", disabled=not into) and into:
            with problems():
                explaining.merge_causes(run, own.name, into)
                done(f"Merged into '{others[into]}'.")


def _described(label: str, icon: str, cause: Cause) -> tuple[str, str] | None:
    """A title and a description, once they are saved."""
    with (
        st.popover(label, icon=f":material/{icon}:", key=f"describe {cause}"),
        st.form(f"cause {cause}", border=False, width=320),
    ):
        title = st.text_input("Name", cause.title)
        description = st.text_input("What it means", cause.description, help="A judge reads this.")
        return (title, description) if st.form_submit_button("Save", type="primary") else None

"""Whose a track is: sharing it, and what it shows to everyone else."""

import streamlit as st

from evalcore.domain.tracks.tracks import Track, differences, outline
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import done, header, problems, workspace
from evalcore.ui.tracks.versions import history_drawer


def people_text(track: Track) -> str:
    owner, others = track.sharing.owner, ", ".join(track.sharing.co_editors)
    return (f"Owner: {owner}." if owner else "It has no owner.") + (others and f" Co-editors: {others}.")


@st.dialog("Share this track", width="medium")
def share_track(track: Track) -> None:
    sharing = track.sharing
    edit = editing(f"sharing of {track.id}", track, lambda stored: stored.sharing._asdict())
    editors = [member.email for member in workspace().members.all() if member.role != "viewer"]
    people = list(dict.fromkeys([*editors, *sharing.people]))
    st.caption("Its owner, co-editors and admins edit and publish it, and see its Operations.")
    with st.form("sharing", border=False):
        owner = st.selectbox(
            "Owner", people, people.index(sharing.owner) if sharing.owner else None, placeholder="Nobody"
        )
        others = st.multiselect(
            "Co-editors", people, sharing.co_editors, key=edit.key("co-editors"), select_all=False
        )
        is_open = st.checkbox("Other editors can try its draft in the Playground", sharing.draft_is_open)
        if st.form_submit_button("Save", type="primary"):
            with problems():
                typed = {"owner": owner, "co_editors": tuple(others), "draft_is_open": is_open}
                workspace().tracks.share(track, **edit.merged(typed, workspace().tracks.get(track.id)))
                done("Saved.")


def show_others_track(track: Track) -> None:
    with header(track.name, people_text(track)):
        if st.button("History", icon=":material/history:"):
            history_drawer(track)
    text.notice(
        "You can use this track in benchmarks and the Playground. "
        f"To change it, ask {track.sharing.owner or 'an admin'} to make you a co-editor."
    )
    text.block(f"Published: v{track.published.number}", "\n".join(outline(track.published.spec)))
    if track.draft:
        text.muted(f"The draft, v{track.draft.number}, is open for you to try in the Playground:")
        text.diff(differences(track.published.spec, track.draft.spec))

"""A track's draft and its history."""

from functools import partial
from typing import NoReturn

import streamlit as st

from evalcore.domain.benchmarks import Start
from evalcore.domain.tracks import SHORTEST_NOTE, Track, TrackSpec, TrackVersion, differences, outline
from evalcore.ui import text
from evalcore.ui.session import confirm, go, problems, workspace
from evalcore.ui.starting import start_form


def _reopen(track: Track, message: str) -> NoReturn:
    go("tracks", message, track=track.id)


def _show_differences(old: TrackSpec | None, new: TrackSpec) -> None:
    if old is None:
        text.block("Its settings", "\n".join(outline(new)))
    else:
        text.diff(differences(old, new))


def show_draft_bar(track: Track, draft: TrackVersion, is_unsaved: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(
            "You are editing the draft, "
            f"v{draft.number}.{' Save your changes to run or publish it.' if is_unsaved else ''}",
            "warn",
        )
        if (
            st.button("Run against published", icon=":material/play_arrow:", disabled=is_unsaved)
            and not is_unsaved
        ):
            _run_draft(track)
        if st.button("Publish", icon=":material/publish:", disabled=is_unsaved) and not is_unsaved:
            _publish(track, draft)
        if st.button("Discard"):
            discard, then = (
                partial(workspace().tracks.discard, track),
                partial(_reopen, track, "Draft discarded."),
            )
            confirm(
                "Delete the draft?",
                f"The published version, v{track.published.number}, stays.",
                discard,
                then,
            )


@st.dialog("Run the draft against the published version")
def _run_draft(track: Track) -> None:
    benchmarks = sorted(workspace().benchmarks.all(), key=lambda one: track.id not in one.track_ids)
    start_form(benchmarks, Start(drafts=True, track_ids=(track.id,)))


@st.dialog("Publish the draft", width="medium")
def _publish(track: Track, draft: TrackVersion) -> None:
    _show_differences(track.published.spec, draft.spec)
    with st.form("publish", border=False):
        note = st.text_input("What changed?", placeholder=f"At least {SHORTEST_NOTE} characters")
        if st.form_submit_button(f"Publish v{draft.number}", type="primary"):
            with problems():
                workspace().tracks.publish(track, note)
                _reopen(track, "Published.")


@st.dialog("History", width="medium", position="right")
def show_history(track: Track) -> None:
    versions, may_edit = workspace().tracks.versions(track), workspace().access.may_edit(track)
    for version, before in zip(versions, [*versions[1:], None], strict=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            state = text.badge_html(
                version.state.capitalize(), "good" if version.state == "published" else "neutral"
            )
            st.html(f'<div class="ec-line"><b>v{version.number}</b>{state}{text.escaped(version.note)}</div>')
            st.caption(text.moment(version.created_at), width="content")
            hint = "It takes the place of the current draft." if track.draft else None
            is_restoring = (
                may_edit
                and version.state == "superseded"
                and st.button("Restore as the draft", key=f"restore {version.number}", help=hint)
            )
        if version.published_by:
            text.muted(f"Published by {version.published_by}")
        if is_restoring:
            with problems():
                workspace().tracks.restore(track, version.number)
                _reopen(track, f"The draft is now what v{version.number} was.")
        _show_differences(before.spec if before else None, version.spec)

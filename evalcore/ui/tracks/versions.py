"""A track's draft and its history."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

import streamlit as st

from evalcore.display import parts
from evalcore.display.explanations import check_statement
from evalcore.display.markup import html
from evalcore.display.parts import badge
from evalcore.display.runs import readiness_sentence, readiness_tone
from evalcore.display.verdicts import verdict_of
from evalcore.domain.runs.benchmarks import Start
from evalcore.domain.runs.runs import Readiness, Run
from evalcore.domain.tracks.tracks import SHORTEST_NOTE, Track, TrackSpec, TrackVersion, differences, outline
from evalcore.ui.common import text
from evalcore.ui.common.session import confirm, confirmed, go, has_role, problems, workspace
from evalcore.ui.runs.starting import needs_asking, start, start_form

RUN_WHEN_SAVED = "run the draft of"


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
        is_asked = st.button("Run against published", icon=":material/play_arrow:", disabled=is_unsaved)
        if st.button("Publish", icon=":material/publish:", disabled=is_unsaved) and not is_unsaved:
            # As it is now, which is what would be published.
            now = workspace().tracks.get(track.id)
            _publish(now, now.draft) if now.draft else _reopen(now, "The draft is gone from this track.")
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

    if (is_asked and not is_unsaved) or st.session_state.pop(RUN_WHEN_SAVED, None) == track.id:
        with problems():
            _run_draft(track)
    if readiness := _last_run(track, draft):
        with st.container(horizontal=True, vertical_alignment="center"):
            _show_readiness(readiness)
            if st.button("Open that run"):
                go("runs", run=readiness.run.id)


def offer_publishing(run: Run) -> None:
    """Beside the results of a draft, for as long as it is the track's draft."""
    tracks = workspace().tracks.all() if run.is_draft and has_role("editor") else []
    for track in (
        track for track in tracks if track.id == run.track_id and workspace().access.may_edit(track)
    ):
        if track.draft and track.draft.spec == run.spec:
            if st.button("Edit the draft", icon=":material/edit:"):
                go("tracks", track=track.id)
            if st.button(
                "Publish", icon=":material/publish:", type="primary" if run.is_green else "secondary"
            ):
                _publish(track, track.draft)


def _last_run(track: Track, draft: TrackVersion) -> Readiness | None:
    own = [run for run in workspace().runs.all() if (run.track_id, run.spec) == (track.id, draft.spec)]
    for readiness in workspace().runs.readiness_of(own[:1]):
        # It may be of an earlier version that the draft restores.
        return replace(readiness, changed=tuple(part for part in readiness.changed if part != "track"))
    return None


def _show_readiness(readiness: Readiness) -> None:
    run = readiness.run
    outcome = "It is still running." if run.is_active else readiness_sentence(readiness)
    text.notice(f"Its last run, on {run.benchmark}. {outcome}", readiness_tone(readiness))


def _show_against_published(track: Track, run: Run) -> None:
    wanted = (run.round_id, track.id, track.published.spec)
    for other in workspace().runs.all(run.benchmark_id):
        if (other.round_id, other.track_id, other.spec) == wanted and not (other.is_active or run.is_active):
            text.show(parts.verdict(verdict_of(workspace().compare(other, run)[0])))


def _run_draft(track: Track) -> None:
    benchmarks, choices = workspace().benchmarks.all(), Start(drafts=True, track_ids=(track.id,))
    own = [benchmark for benchmark in benchmarks if track.id in benchmark.track_ids]
    if len(own) == 1 and not needs_asking(own[0], choices):
        start(own[0], choices)
    st.dialog("Run the draft against the published version")(start_form)(
        own or benchmarks, choices, is_foreign=not own
    )


@st.dialog("Publish the draft", width="medium")
def _publish(track: Track, draft: TrackVersion) -> None:
    _show_differences(track.published.spec, draft.spec)
    if check := workspace().fixing.latest_check(track):
        text.show(parts.caption(f"Against v{track.published.number}, on unseen cases"))
        text.show(parts.verdict(check_statement(check)))
    if readiness := _last_run(track, draft):
        _show_readiness(readiness)
        _show_against_published(track, readiness.run)
    else:
        text.notice("This draft has not been run on a whole benchmark.", "warn")
    with st.form("publish", border=False):
        note = st.text_input("What changed?", placeholder=f"At least {SHORTEST_NOTE} characters")
        if st.form_submit_button(f"Publish v{draft.number}", type="primary"):
            with problems():
                workspace().tracks.publish(track, note)
                _reopen(track, "Published.")


def asks_to_restore(track: Track, version: TrackVersion, label: str) -> bool:
    key = f"restore {version.number}"
    if track.draft is None:
        return st.button(label, key)
    # With the draft in the key, a click that was made before someone saved it counts for nothing.
    consequence = f"The present draft, v{track.draft.number}, is deleted for good."
    return confirmed(label, consequence, "Replace the draft", f"{key} over {track.draft.created_at}")


def restore(track: Track, version: TrackVersion) -> None:
    with problems():
        workspace().tracks.restore(track, version.number)
        _reopen(track, f"The draft is now what v{version.number} was.")


@st.dialog("History", width="medium", position="right")
def history_drawer(track: Track) -> None:
    versions, may_edit = workspace().tracks.versions(track), workspace().access.may_edit(track)
    for version, before in zip(versions, [*versions[1:], None], strict=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            state = badge(version.state.capitalize(), "good" if version.state == "published" else "neutral")
            text.show(html(t'<div class="ec-line"><b>v{version.number}</b>{state}{version.note}</div>'))
            st.caption(text.moment(version.created_at), width="content")
            is_restoring = (
                may_edit
                and version.state == "superseded"
                and asks_to_restore(track, version, "Restore as the draft")
            )
        if version.published_by:
            text.muted(f"Published by {version.published_by}")
        if is_restoring:
            restore(track, version)
        _show_differences(before.spec if before else None, version.spec)

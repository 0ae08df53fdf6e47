"""A release that raised the error rate: the alarm, and what there is to know and do about it."""

from collections.abc import Sequence

import streamlit as st

from evalcore.display.table import Column
from evalcore.domain.figures import percent
from evalcore.domain.tracks.tracks import Track, differences
from evalcore.domain.traffic.operations import Operations, Release, version_number
from evalcore.ui.common import text
from evalcore.ui.common.session import done, go, header, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.tracks.versions import asks_to_restore, restore
from evalcore.ui.traffic.tables import show_issues
from evalcore.workspace.traffic.issue_cases import track_of

_MOST_CLOSED_ALARMS = 3
_MOST_CODES = 6


def show_alarms(releases: Sequence[Release]) -> None:
    closed = [release for release in releases if release.is_superseded][:_MOST_CLOSED_ALARMS]
    for release in [*(release for release in releases if release.is_open), *closed]:
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(release.sentence, "bad" if release.is_open else "neutral")
            actions = st.container(horizontal=True, vertical_alignment="center", width="content")
            if actions.button("Look into it", f"release of {release.agent}"):
                go("operations", **st.query_params.to_dict() | {"agent": release.agent, "view": "release"})
            if actions.button("Dismiss", f"dismiss {release.agent} {release.version}", type="tertiary"):
                workspace().traffic.dismiss(release.agent, release.version)
                done("Dismissed. It stays under By version in Operations.")


def show_release(operations: Operations, release: Release) -> None:
    track = track_of(workspace(), release.agent)
    with header(f"{release.agent} {release.version}", "What this release changed, and how it fails."):
        if st.button("All its figures", icon=":material/monitoring:"):
            go("operations", **{name: value for name, value in st.query_params.items() if name != "view"})
        if track and st.button("Fix it in a draft", icon=":material/edit:", type="primary"):
            go("tracks", track=track.id)
    text.notice(release.sentence, "bad" if release.is_open else "neutral")
    changed, failing = st.columns([3, 2], gap="large")
    with changed:
        st.subheader(f"What changed since {text.plain(release.earlier_version)}", anchor=False)
        _show_change(release, track)
    with failing:
        st.subheader("Its commonest errors", anchor=False)
        rows = {
            code: [code, f"{count:,}", percent(count / release.totals.turns)]
            for code, count in release.error_codes[:_MOST_CODES]
        }
        columns = [Column("Code", 2), Column("Turns", 1, True), Column("Of its turns", 1.2, True)]
        record_table("Commonest errors", columns, rows, pickable=False)
    st.subheader("Its latest issues", anchor=False)
    show_issues(operations, operations.release_issues)


def _show_change(release: Release, track: Track | None) -> None:
    versions = (
        {str(version.number): version for version in workspace().tracks.versions(track)} if track else {}
    )
    old, new = (versions.get(version_number(name)) for name in (release.earlier_version, release.version))
    if not (track and old and new):
        st.caption("This shows here when a track has the agent's name, and versions with these numbers.")
        return
    text.muted(new.note)
    text.diff(differences(old.spec, new.spec))
    if old.spec != track.published.spec and asks_to_restore(track, old, f"Make v{old.number} the draft"):
        restore(track, old)

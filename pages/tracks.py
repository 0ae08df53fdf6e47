import streamlit as st

from evalcore.display.labels import track_colour
from evalcore.display.table import Cell, Column
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import ModelTrack, Track
from evalcore.ui.common import text
from evalcore.ui.common.session import centred, go, has_role, header, linked, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.runs.benchmark_form import untested
from evalcore.ui.team.sharing import show_others_track
from evalcore.ui.tracks.track_builders import show_litmus_import, show_matrix
from evalcore.ui.tracks.track_form import show_new_track, show_track

OWN, ALL = "My agents", "All tracks"


def cells(track: Track) -> list[Cell]:
    spec = track.published.spec
    name = Cell(
        track.name,
        f"From the file of {track.benchmark}" if track.benchmark else "",
        dot=track_colour(track.id),
    )
    version = Cell(
        f"v{track.published.number}{', and a draft' if track.draft else ''}",
        text.moment(track.published.created_at),
    )
    if not isinstance(spec, ModelTrack):
        return [name, Cell(spec.summary), Cell(""), version]
    place = "On this machine" if spec.is_local else spec.connection or spec.base_url or "Through litellm"
    place += f" · {count_of(len(spec.tools), 'tool')}" if spec.tools else ""
    return [
        name,
        Cell(spec.model, place),
        Cell(spec.system, "" if spec.prompt == "{input}" else spec.prompt)
        if spec.system
        else Cell(spec.prompt),
        version,
    ]


def owner_cell(track: Track) -> Cell:
    others = track.sharing.co_editors
    return Cell(
        track.sharing.owner or "Admins", f"and {count_of(len(others), 'co-editor')}" if others else ""
    )


def chosen_tracks(tracks: list[Track], email: str) -> list[Track]:
    own = [track for track in tracks if email in track.sharing.people]
    shown = st.segmented_control(
        "Show", [OWN, ALL], default=OWN if own else ALL, required=True, label_visibility="collapsed"
    )
    if shown == OWN and not own:
        text.empty_state("No agents of yours yet", "The tracks that you own or co-edit are listed here.")
    return own if shown == OWN else tracks


def show_list(tracks: list[Track]) -> None:
    actions = header("Tracks", "The things under test: a model with a prompt, an agent, or recorded answers.")
    if not tracks:
        text.empty_state(
            "No tracks yet",
            "Add two that differ in one thing, such as the model or the prompt, to see what it changes.",
        )
        actions = centred()
    if has_role("admin") and actions.button(
        "Import from Litmus",
        icon=":material/upload:",
        type="tertiary",
        help="A template from the testing tool Litmus.",
    ):
        go("tracks", view="litmus")
    if actions.button("Models × prompts", icon=":material/grid_view:"):
        go("tracks", view="matrix")
    if actions.button("New track", icon=":material/add:", type="primary"):
        go("tracks", view="new")
    if (new := untested(tracks)) and workspace().datasets.all():
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"{count_of(len(new), 'track is', 'tracks are')} in no benchmark yet.")
            if st.button(f"Benchmark {'them' if new[1:] else 'it'}", icon=":material/play_arrow:"):
                go("benchmarks", view="new")
    columns = [Column("Track", 2.6), Column("Answers from", 3), Column("Prompt", 4), Column("Version", 1.5)]
    rows = {str(track.id): cells(track) for track in tracks}
    if tracks and (email := workspace().access.email):
        columns.append(Column("Owner", 2.2))
        shown = chosen_tracks(tracks, email)
        rows = {str(track.id): [*rows[str(track.id)], owner_cell(track)] for track in shown}
    if rows and (picked := record_table("Tracks", columns, rows)):
        go("tracks", track=picked)


every = workspace().tracks.all()
views = {"new": show_new_track, "matrix": show_matrix, "litmus": show_litmus_import}
if chosen := linked("track", every, "track"):
    (show_track if workspace().access.may_edit(chosen) else show_others_track)(chosen)
elif st.query_params.get("view") in views:
    views[st.query_params["view"]]()
else:
    show_list(every)

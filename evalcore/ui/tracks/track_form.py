"""Creating a track, and editing one's draft."""

import re
from functools import partial
from typing import Any

import streamlit as st

from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of, unused_name
from evalcore.domain.tracks.tracks import (
    AgentTrack,
    FunctionTrack,
    ModelTrack,
    RecordedTrack,
    Track,
    TrackSpec,
    outline,
    parse_track,
)
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import confirm, go, header, problems, visit, workspace
from evalcore.ui.team.sharing import people_text, share_track
from evalcore.ui.tracks.agent_form import agent_inputs
from evalcore.ui.tracks.model_form import model_inputs
from evalcore.ui.tracks.request_form import read_typed
from evalcore.ui.tracks.tools_form import tools_inputs
from evalcore.ui.tracks.versions import RUN_WHEN_SAVED, history_drawer, show_draft_bar

_TRY = "Try it in the Playground"
_KINDS = {ModelTrack: "A model with a prompt", AgentTrack: "An HTTP agent", RecordedTrack: "Recorded answers"}
_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def show_new_track() -> None:
    actions = header("New track")
    is_saving = actions.button("Save track", type="primary")
    if actions.button("Cancel"):
        go("tracks")
    messages = st.container()
    is_fresh = f"track name {visit()}" not in st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.segmented_control(
            "Answers come from", _KINDS, default=ModelTrack, format_func=_KINDS.__getitem__, required=True
        )
        name = (
            ""
            if kind is RecordedTrack
            else st.text_input(
                "Track name", placeholder="Optional", key=f"track name {visit()}", width=380
            ).strip()
        )
    named = _recorded_columns() if kind is RecordedTrack else [(name, _options(kind, None, is_fresh))]
    if is_saving:
        with messages, problems():
            named = [(name or _default_name(options), _complete(options)) for name, options in named]
            workspace().tracks.create_many(named)
            go("tracks", f"Saved {count_of(len(named), 'track')}.")


def show_track(current: Track) -> None:
    edit = editing(
        f"track {current.id}", current, lambda track: {"name": track.name, **track.latest.spec.plain()}
    )
    is_fresh, track = edit.key("name") not in st.session_state, edit.opened
    spec, tracks = track.latest.spec, workspace().tracks
    is_team = bool(workspace().access.email)
    with header(
        track.name,
        f"Published: v{track.published.number}. "
        "Saving changes a draft, which benchmarks run only when asked.",
    ):
        is_editable = not isinstance(spec, FunctionTrack)
        is_running = st.button(
            "Save and run",
            type="primary",
            disabled=not is_editable,
            help="The draft, against the published version.",
        )
        is_saving = st.button("Save draft", disabled=not is_editable) or is_running
        if st.button("History", icon=":material/history:"):
            history_drawer(current)
        if is_team and workspace().access.may_share(current) and st.button("Share", icon=":material/group:"):
            share_track(current)
        is_chatty = isinstance(spec, ModelTrack | AgentTrack)
        action = st.menu_button("More", [*(_TRY, "Duplicate") * is_chatty, "Delete"])
        if action == _TRY:
            go("playground", track=track.id)
        if action == "Delete":
            consequence = f"{track.name} and its versions are deleted. Its past runs stay."
            confirm(
                "Delete this track?",
                consequence,
                partial(tracks.delete, track),
                partial(go, "tracks", "Track deleted."),
            )
    messages = st.container()
    if action == "Duplicate":
        with messages, problems():
            name = unused_name(track.name, {track.name for track in tracks.all()})
            go("tracks", "Duplicated.", track=tracks.create(name, **spec.plain()).id)
    with st.container():
        if is_team:
            text.muted(people_text(current))
        if track.benchmark:
            text.muted(
                "This track comes from a benchmark file. "
                "Running that file again publishes what the file says."
            )
        draft_bar = st.container()
    name = st.text_input("Track name", track.name, key=edit.key("name"), width=380)
    if isinstance(spec, FunctionTrack):
        text.block("It runs only from the command line and Python", "\n".join(outline(spec)))
        return
    options = _options(type(spec), spec, is_fresh, track.id)
    if track.draft:
        with draft_bar:
            show_draft_bar(track, track.draft, _is_unsaved(options, spec))
    if is_saving:
        with messages, problems():
            values = edit.merged({"name": name, **parse_track(_complete(options)).plain()}, current)
            name = values.pop("name")
            saved = tracks.save_draft(current, parse_track(values), name)
            st.session_state[RUN_WHEN_SAVED] = is_running and saved.draft and track.id
            go(
                "tracks",
                "Draft saved." if saved.draft else "Saved. It is the same as the published version.",
                track=track.id,
            )


def _is_unsaved(options: dict[str, Any], saved: TrackSpec) -> bool:
    try:
        return parse_track(_complete(options)) != saved
    except InputError:
        return True


def _options(kind: type, spec: Any, is_fresh: bool, track_id: int | None = None) -> dict[str, Any]:
    if kind is AgentTrack:
        return agent_inputs(spec, is_fresh)
    if kind is RecordedTrack:
        columns = [
            spec.recorded,
            *(column for dataset in workspace().datasets.all() for column in dataset.layout.variables),
        ]
        chosen = st.selectbox(
            "Column with answers", list(dict.fromkeys(columns)), key=f"column {visit()}", width=380
        )
        retrieved = st.selectbox(
            "Column with retrieved passages",
            list(dict.fromkeys([spec.retrieved or "", "", *columns])),
            format_func=lambda name: name or "The one that is named alike, if any",
            key=f"passages {visit()}",
            width=380,
        )
        options = {name: value for name, value in spec.plain().items() if name != "retrieved"}
        return options | {"recorded": chosen} | ({"retrieved": retrieved} if retrieved else {})
    model, tools = st.tabs(["Model and prompt", "Tools"])
    with model:
        options = model_inputs(spec, track_id)
    with tools:
        return options | tools_inputs(spec, is_fresh)


def _complete(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("model") == "":
        raise InputError("Choose a model.")
    if "http" in options and "answer" not in options:
        raise InputError("Send a test request, and click the field that holds the answer.")
    # Only the form checks tools' names, as a file may be for a server that allows others.
    for name in (tool["name"] for tool in options.get("tools", ()) if not _TOOL_NAME.fullmatch(tool["name"])):
        raise InputError(
            f"Providers refuse the tool name '{name}'. "
            "Start it with a letter, and use up to 64 letters, digits, hyphens and underscores."
        )
    return dict(read_typed(options))


def _default_name(options: dict[str, Any]) -> str:
    return str(
        options["model"].rpartition("/")[2] if "model" in options else options["http"].get("connection")
    )


def _recorded_columns() -> list[tuple[str, dict[str, Any]]]:
    datasets = {dataset.name: dataset for dataset in workspace().datasets.all() if dataset.layout.variables}
    if not datasets:
        text.notice(
            "Recorded answers sit in a column of a dataset. Import a file that has such a column first."
        )
        return []
    with st.container(width=640):
        dataset = datasets[st.selectbox("Dataset", datasets)]
        columns = st.multiselect(
            "Columns with answers", dataset.layout.variables, help="Each column becomes a track."
        )
        return [
            (
                st.text_input(f"Track name for {text.plain(column)}", column).strip() or column,
                {"recorded": column},
            )
            for column in columns
        ]

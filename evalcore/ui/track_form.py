"""Creating and editing a track."""

from functools import partial
from typing import Any

import streamlit as st

from evalcore.domain.datasets import CaseFilter, Dataset
from evalcore.domain.errors import InputError
from evalcore.domain.prompts import Placeholders
from evalcore.domain.text import count_of
from evalcore.domain.tracks import LOCAL_PREFIX, ModelTrack, RecordedTrack, Track
from evalcore.ui import text
from evalcore.ui.connection_form import connection_form, model_picker
from evalcore.ui.session import confirm, done, go, header, problems, workspace

_LOCAL_MODELS = ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct")
_MODEL, _RECORDED = "A model with a prompt", "Recorded answers"
# Connection names have no outer space, so these two can never be one.
_HERE, _AS_IN_FILE = " here", " file"


def show_track_form(track: Track | None) -> None:
    spec = track.published.spec if track else None
    subtitle = f"Version {track.published.number}. Saving a change makes a new version." if track else ""
    with header(track.name if track else "New track", subtitle):
        if track and st.button("Delete", icon=":material/delete:"):
            consequence = f"{track.name} and its versions are deleted. Its past runs stay."
            confirm(
                "Delete this track?",
                consequence,
                partial(workspace().tracks.delete, track),
                partial(go, "tracks", "Track deleted."),
            )
    if track and track.owner:
        text.notice(
            "This track comes from a benchmark file. Running that file again restores what the file says."
        )
    kind = (
        None
        if track
        else st.segmented_control("Answers come from", [_MODEL, _RECORDED], default=_MODEL, required=True)
    )
    if isinstance(spec, RecordedTrack) and track:
        _edit_recorded(track, spec)
    elif kind == _RECORDED:
        _new_recorded()
    else:
        _model_form(track)


def _buttons(label: str) -> bool:
    with st.container(horizontal=True):
        is_saving = st.button(label, type="primary")
        if st.button("Cancel"):
            go("tracks")
    return is_saving


def _new_recorded() -> None:
    datasets = {one.name: one for one in workspace().datasets.all() if one.layout.variables}
    if not datasets:
        text.notice(
            "Recorded answers sit in a column of a dataset. Import a file that has such a column first."
        )
        return
    with st.container(width=640):
        dataset = datasets[st.selectbox("Dataset", datasets)]
        columns = st.multiselect(
            "Columns with answers", dataset.layout.variables, help="Each column becomes a track."
        )
        names = [st.text_input(f"Track name for {text.plain(column)}", column) for column in columns]
        if _buttons("Save tracks" if len(columns) > 1 else "Save track"):
            with problems():
                workspace().tracks.create_recorded(list(zip(names, columns, strict=True)))
                go("tracks", f"Saved {count_of(len(columns), 'track')}.")


def _edit_recorded(track: Track, spec: RecordedTrack) -> None:
    with st.container(width=640):
        name = st.text_input("Track name", track.name)
        columns = [
            spec.recorded,
            *(column for one in workspace().datasets.all() for column in one.layout.variables),
        ]
        column = st.selectbox("Column with answers", list(dict.fromkeys(columns)))
        if _buttons("Save track"):
            with problems():
                workspace().tracks.update(track, name, spec.but(recorded=column))
                go("tracks", "Track saved.")


def _model_form(track: Track | None) -> None:
    # The version that the form opened with, so that a save in another tab is noticed.
    if "track name" not in st.session_state:
        st.session_state["opened track"] = track
    track = st.session_state["opened track"]
    spec = track.published.spec if track and isinstance(track.published.spec, ModelTrack) else None
    form, preview = st.columns([3, 2], gap="large")
    with form:
        name = st.text_input(
            "Track name", track.name if track else "", placeholder="The model's name", key="track name"
        )
        options = _model_choice(spec)
        options["system"] = st.text_area(
            "System prompt", spec.system if spec else "", height=96, placeholder="Optional"
        )
        options["prompt"] = st.text_area(
            "Prompt",
            spec.prompt if spec else "{input}",
            height=140,
            help="{input} is the case's input. Any other column works the same way.",
        )
        options |= _parameters(spec)
        if _buttons("Save track"):
            with problems():
                if not options["model"]:
                    raise InputError("Choose a model.")
                name = name.strip() or options["model"].rpartition("/")[2]
                if track:
                    workspace().tracks.update(track, name, ModelTrack.parse(options))
                else:
                    workspace().tracks.create(name, **options)
                go("tracks", "Track saved.")
    with preview, st.container(border=True):
        _show_preview(options["system"], options["prompt"])


def _model_choice(spec: ModelTrack | None) -> dict[str, Any]:
    places = {_HERE: "On this machine (embedded, no key)"} | {
        one.name: one.name for one in workspace().connections.all()
    }
    current = _HERE if spec is None or spec.is_local else spec.connection or _AS_IN_FILE
    if current == _AS_IN_FILE:
        places[current] = "As its file says"
    wanted = st.session_state.get("added connection", current)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.selectbox(
            "Where the model runs",
            places,
            index=list(places).index(wanted) if wanted in places else 0,
            format_func=places.__getitem__,
        )
        if st.button("Add a connection", icon=":material/add:"):
            _add_connection()
    model = spec.model if spec and place == current else None
    if spec and place == _AS_IN_FILE:
        # An address and an environment variable are set only in files, and stay together.
        st.text_input("Model", spec.model, disabled=True)
        return spec.model_dump(include={"model", "base_url", "api_base", "api_key_env"})
    if place != _HERE:
        return {"connection": place, "model": model_picker(place, model)}
    names = list(dict.fromkeys(filter(None, [model and model.removeprefix(LOCAL_PREFIX), *_LOCAL_MODELS])))
    chosen = st.selectbox(
        "Model", names, accept_new_options=True, help="Or type any Hugging Face chat model, or its folder."
    )
    return {"model": LOCAL_PREFIX + chosen.removeprefix(LOCAL_PREFIX)}


@st.dialog("Add a connection")
def _add_connection() -> None:
    if connection := connection_form():
        st.session_state["added connection"] = connection.name
        done("Connection saved.")


def _parameters(spec: ModelTrack | None) -> dict[str, Any]:
    params, price = (spec.params.plain(), spec.price) if spec else ({}, None)
    with st.container(horizontal=True):
        params["temperature"] = st.number_input(
            "Temperature", 0.0, 2.0, params.get("temperature"), 0.1, placeholder="Model's default"
        )
        params["max_tokens"] = st.number_input(
            "Longest answer (tokens)", 1, None, params.get("max_tokens"), 16, placeholder="Model's default"
        )
        params["top_p"] = st.number_input(
            "Top p", 0.0, 1.0, params.get("top_p"), 0.05, placeholder="Model's default"
        )
    with st.expander("Seed, time limit and prices"):
        with st.container(horizontal=True):
            params["seed"] = st.number_input("Seed", value=params.get("seed"), step=1, placeholder="None")
            timeout = st.number_input(
                "Time limit for an answer (seconds)",
                0.1,
                None,
                float(spec.timeout if spec else ModelTrack.model_fields["timeout"].default),
                10.0,
            )
        with st.container(horizontal=True):
            price_in = st.number_input(
                "$ for a million input tokens", 0.0, None, price.input if price else None, format="%.4f"
            )
            price_out = st.number_input(
                "$ for a million output tokens", 0.0, None, price.output if price else None, format="%.4f"
            )
        st.caption(
            "Without prices, a provider's cost comes from litellm's table, and an address's cost is unknown."
        )
    prices = {
        side: value for side, value in (("input", price_in), ("output", price_out)) if value is not None
    }
    return {"params": params, "timeout": timeout, "price": prices or None}


def _show_preview(system: str, prompt: str) -> None:
    datasets: dict[str, Dataset] = {one.name: one for one in workspace().datasets.all() if one.size}
    if not datasets:
        st.caption("Once there is a dataset, this shows what the model is sent for its first case.")
        return
    dataset = datasets[st.selectbox("Preview with the first case of", datasets)]
    case = workspace().cases.page(dataset, CaseFilter(), 0, 1).items[0].case
    with problems():
        for message in workspace().tracks.first_messages(
            ModelTrack(model="any", system=system, prompt=prompt), dataset, case
        ):
            content = message["content"]
            text.block(
                message["role"].capitalize(), content if isinstance(content, str) else content[-1]["text"]
            )
    text.muted("Placeholders: " + " ".join(f"{{{name}}}" for name in Placeholders(dataset.layout).names))

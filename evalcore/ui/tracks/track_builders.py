"""Making several things at once: a matrix of tracks, or everything in a Litmus template."""

from typing import Any

import streamlit as st

from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of
from evalcore.formats.tables.reader import Source
from evalcore.ui.common import text
from evalcore.ui.common.pickers import pick_many
from evalcore.ui.common.session import go, header, problems, visit, workspace
from evalcore.ui.tracks.connection_form import add_connection_button, added_connection
from evalcore.ui.tracks.model_choice import model_choice, model_options, model_places, models_at
from evalcore.ui.tracks.model_form import prompt_inputs, show_preview


def show_matrix() -> None:
    actions, messages = (
        header("Models × prompts", "Choose models and write prompt variants. Each pair becomes a track."),
        st.container(),
    )
    form, preview = st.columns([3, 2], gap="large")
    with form:
        models = _models()
        with st.container(horizontal=True):
            count = st.number_input("Prompt variants", 1, 8, 2)
            shared = {
                "temperature": st.number_input(
                    "Temperature", 0.0, 2.0, None, 0.1, placeholder="Model's default"
                ),
                "max_tokens": st.number_input(
                    "Longest answer (tokens)", 1, None, None, 16, placeholder="Model's default"
                ),
            }
        variants = []
        for number, tab in enumerate(st.tabs([f"Variant {number + 1}" for number in range(count)]), 1):
            with tab:
                name = st.text_input("Variant name", f"prompt {number}", key=f"variant {number}").strip()
                variants.append({"name": name, **prompt_inputs(None, f"variant {number}")})
    with preview, st.container(border=True):
        show_preview(variants)
    is_saving = actions.button(
        f"Save {count_of(len(models) * count, 'track')}", type="primary", disabled=not models
    )
    if actions.button("Cancel"):
        go("tracks")
    if is_saving:
        with messages, problems():
            prompts = {variant.pop("name"): variant | shared for variant in variants}
            if len(prompts) < count or "" in prompts:
                raise InputError("Give each variant a name of its own.")
            go("tracks", f"Saved {count_of(workspace().tracks.create_matrix(models, prompts), 'track')}.")


def _models() -> list[dict[str, Any]]:
    places = model_places()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        added, chosen = (
            added_connection("matrix"),
            st.session_state.setdefault(f"places {visit()}", list(places)[-1:]),
        )
        start = list(dict.fromkeys(filter(None, [*chosen, added])))
        chosen[:] = pick_many(
            "Where the models run", places, start, f"places {added} {visit()}", select_all=False
        )
        add_connection_button("matrix")
    return [
        model_options(place, model)
        for place in chosen
        for model in st.multiselect(
            f"Models: {text.plain(places[place])}",
            models_at(place),
            accept_new_options=True,
            select_all=False,
        )
    ]


def show_litmus_import() -> None:
    header(
        "Import a Litmus template",
        "It becomes an HTTP agent, a dataset, a judge and the benchmark that joins them.",
    )
    with st.container(width=680):
        file = st.file_uploader("The template, as JSON", ["json"])
        judge = model_choice(None, "judge")
        st.caption(
            "The judge's model also plays the user in missions. "
            "A key in the template is moved to the keys file."
        )
        if st.button("Import", type="primary", disabled=not (file and judge["model"])) and file:
            with problems():
                benchmark = workspace().import_litmus(Source(file.name, file.getvalue()), judge)
                go("benchmarks", "Imported.", benchmark=benchmark.id)

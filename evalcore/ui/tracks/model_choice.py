"""Choosing a model and where it runs: for a track, a judge or the simulator."""

from typing import Any

import streamlit as st

from evalcore.domain.tracks.tracks import LOCAL_MODELS, LOCAL_PREFIX, ModelSpec
from evalcore.ui.common.pickers import pick_one
from evalcore.ui.common.session import visit, workspace
from evalcore.ui.tracks.connection_form import add_connection_button, added_connection, offered_models

# Connection names have no outer space, so these two can never be one.
HERE, _AS_IN_FILE = " here", " file"


def model_places() -> dict[str, str]:
    saved = {
        connection.name: connection.name
        for connection in workspace().connections.all()
        if connection.serves_models
    }
    return {HERE: "On this machine (embedded, no key)"} | saved


def models_at(place: str) -> list[str]:
    return list(LOCAL_MODELS) if place == HERE else offered_models(place)


def model_options(place: str, model: str) -> dict[str, Any]:
    if place == HERE:
        return {"model": LOCAL_PREFIX + model.removeprefix(LOCAL_PREFIX)}
    return {"connection": place, "model": model}


def model_choice(
    spec: ModelSpec | None, role: str = "model", *, offers_connection: bool = True
) -> dict[str, Any]:
    """The options that name the model. `model` is empty until one is chosen."""
    places = model_places()
    current = (HERE if spec.is_local else spec.connection or _AS_IN_FILE) if spec else list(places)[-1]
    if current == _AS_IN_FILE:
        places[current] = "As its file says"
    # A connection that is added beside this choice is meant for it, and for no other.
    added = added_connection(role)
    start = next(place for place in (added, current, HERE) if place in places)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = pick_one(f"Where the {role} runs", places, start, f"{role} place {added} {visit()}") or HERE
        if offers_connection:
            add_connection_button(role)
    label = "Model" if role == "model" else f"{role.capitalize()} model"
    if spec and place == _AS_IN_FILE:
        # An address and an environment variable are set only in files, and stay together.
        st.text_input(label, spec.model, disabled=True)
        return spec.model_dump(include={"model", "base_url", "api_base", "api_key_env", "price"})
    held = spec.model if spec and place == current else ""
    names = list(
        dict.fromkeys(
            filter(None, [held.removeprefix(LOCAL_PREFIX) if place == HERE else held, *models_at(place)])
        )
    )
    index = 0 if held or place == HERE or len(names) == 1 else None
    chosen = st.selectbox(
        label,
        names,
        index,
        accept_new_options=True,
        placeholder="Choose one, or type its name",
        key=f"{role} on {place} {visit()}",
    )
    if not chosen:
        return {"model": ""}
    if place == HERE and role != "model":
        st.caption(f"The embedded models are too weak to be a {role}. Add a connection to a stronger one.")
    # A price from a file belongs to the model that it was given for.
    return model_options(place, chosen) | ({"price": spec.price} if spec and chosen == held else {})


def helper_choice(spec: ModelSpec | None, role: str) -> dict[str, Any]:
    """For a judge or the simulator, whose other options come from a file and are kept."""
    kept = spec.model_dump(include={"params", "timeout"}) if spec else {}
    return kept | model_choice(spec, role)

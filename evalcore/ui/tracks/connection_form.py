"""Adding a connection."""

import streamlit as st

from evalcore.domain.tracks.connections import Connection
from evalcore.ui.common.session import done, has_role, problems, visit, workspace

_ADDRESS, _PROVIDER, _AGENT = "OpenAI-compatible address", "Provider", "Agent or tools"


def connection_form(for_models: bool = True) -> Connection | None:
    """Returns the connection once it is saved."""
    connections = workspace().connections
    kind = st.segmented_control(
        "Kind", [_ADDRESS, _PROVIDER, _AGENT], default=_ADDRESS if for_models else _AGENT, required=True
    )
    with st.form("connection", border=False):
        provider = None
        if kind == _PROVIDER:
            provider = st.selectbox(
                "Provider",
                connections.providers(),
                accept_new_options=True,
                help="Any provider that litellm knows.",
            )
        name = st.text_input(
            "Connection name", placeholder="The provider's name" if provider else "Our server"
        )
        address = st.text_input(
            "Address (optional)" if provider else "Address",
            placeholder="The provider's own"
            if provider
            else "http://127.0.0.1:8000" + ("" if kind == _AGENT else "/v1"),
            help="For vLLM, Ollama, llama.cpp or a gateway, this usually ends in /v1.",
        )
        key = st.text_input(
            "Key (optional)",
            type="password",
            autocomplete="off",
            help="Kept in a file that only you can read, and sent only to this connection. "
            "A provider with no key or address uses its usual environment variable.",
        )
        if st.form_submit_button("Save connection", type="primary"):
            with problems():
                return connections.add(
                    name or provider or "",
                    address=address,
                    provider=provider,
                    key=key,
                    serves_models=kind != _AGENT,
                )
    return None


def add_connection_button(key: str, *, for_models: bool = True) -> None:
    if has_role("admin") and st.button(
        "Add a connection", icon=":material/add:", key=f"add connection for {key}"
    ):
        _add_connection(key, for_models)


def added_connection(key: str) -> str | None:
    """The one that was added with that button, in this form."""
    name: str | None = st.session_state.get(f"added connection {key} {visit()}")
    return name


@st.dialog("Add a connection", width="medium")
def _add_connection(key: str, for_models: bool) -> None:
    if connection := connection_form(for_models):
        st.session_state[f"added connection {key} {visit()}"] = connection.name
        done("Connection saved.")


def offered_models(connection: str) -> list[str]:
    """Asked for once in a visit. A server that lists none still takes a typed name."""
    key = f"models of {connection}"
    if key not in st.session_state:
        with problems(), st.spinner("Asking for the list of models"):
            st.session_state[key] = []
            st.session_state[key] = workspace().connections.models(connection)
    return list(st.session_state[key])

"""Adding a connection."""

import streamlit as st

from evalcore.domain.tracks import Connection
from evalcore.ui.session import problems, workspace

_ADDRESS, _PROVIDER = "OpenAI-compatible address", "Provider"


def connection_form() -> Connection | None:
    """Returns the connection once it is saved."""
    connections = workspace().connections
    kind = st.segmented_control("Kind", [_ADDRESS, _PROVIDER], default=_ADDRESS, required=True)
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
            placeholder="The provider's own" if provider else "http://127.0.0.1:8000/v1",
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
                return connections.add(name or provider or "", address=address, provider=provider, key=key)
    return None


def model_picker(connection: str, current: str | None) -> str | None:
    """A list of what the connection offers, which also takes any typed name."""
    key = f"models of {connection}"
    if key not in st.session_state:
        with problems(), st.spinner("Asking for the list of models"):
            st.session_state[key] = []
            st.session_state[key] = workspace().connections.models(connection)
    names = list(dict.fromkeys(filter(None, [current, *st.session_state[key]])))
    index = 0 if current or len(names) == 1 else None
    return st.selectbox(
        "Model",
        names,
        index=index,
        accept_new_options=True,
        placeholder="Choose one, or type its name",
        key=f"model on {connection}",
    )

from functools import partial

import streamlit as st

from evalcore.domain.tracks import Connection
from evalcore.ui import text
from evalcore.ui.connection_form import connection_form, model_picker
from evalcore.ui.session import confirm, done, go, header, problems, workspace
from evalcore.ui.table import Column, record_table

connections = workspace().connections


def place(connection: Connection) -> str:
    return " at ".join(filter(None, [connection.provider, connection.address]))


def key_state(connection: Connection) -> str:
    if connection.secret_name:
        return "Saved"
    return "None" if connection.address else "From the environment"


@st.dialog("Add a connection")
def add_connection() -> None:
    if connection := connection_form():
        go("settings", "Connection saved.", connection=connection.name)


def show_connection(connection: Connection) -> None:
    with header(connection.name, f"{place(connection)} · Key: {key_state(connection).lower()}"):
        if st.button("Delete", icon=":material/delete:"):
            confirm(
                "Delete this connection?",
                "Its key is deleted with it.",
                partial(connections.delete, connection.name),
                partial(go, "settings", "Connection deleted."),
            )
    testing, keying = st.columns(2, gap="large")
    with testing, st.container(border=True):
        model = model_picker(connection.name, None)
        if st.button("Test with one short question", disabled=not model) and model:
            with problems(), st.spinner("Asking"):
                text.notice(f"It works. The model said: {connections.test(connection.name, model)}", "good")
    with keying, st.form("key", clear_on_submit=True):
        key = st.text_input(
            "New key", type="password", autocomplete="off", help="Leave it empty to remove the saved key."
        )
        if st.form_submit_button("Replace the key"):
            with problems():
                connections.set_key(connection.name, key)
                st.session_state.pop(f"models of {connection.name}", None)
                done("Key saved." if key.strip() else "Key removed.")


def show_settings() -> None:
    if header("Settings", "Connections say where models live. The embedded models need none.").button(
        "Add a connection", icon=":material/add:", type="primary"
    ):
        add_connection()
    rows = {one.name: [one.name, place(one), key_state(one)] for one in connections.all()}
    if not rows:
        text.empty_state(
            "No connections yet",
            "Add a provider such as OpenAI or Anthropic, or the address of a server such as vLLM or Ollama.",
        )
    elif picked := record_table(
        "Connections", [Column("Connection", 2), Column("Where", 3), Column("Key", 1.5)], rows
    ):
        go("settings", connection=picked)
    st.space()
    text.block("Workspace folder: the database and the keys", str(workspace().home.path))


if chosen := next((one for one in connections.all() if one.name == st.query_params.get("connection")), None):
    show_connection(chosen)
else:
    show_settings()

from functools import partial

import streamlit as st

from evalcore.display.table import Column
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of
from evalcore.domain.tracks.connections import Connection, Price
from evalcore.domain.tracks.tracks import LOCAL_MODELS
from evalcore.ui.alerts.channels import show_channels
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.session import confirm, done, go, header, problems, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.datasets.field_inputs import rows_input
from evalcore.ui.team.members import show_members
from evalcore.ui.team.tokens import show_tokens
from evalcore.ui.tracks.connection_form import connection_form, offered_models

connections = workspace().connections


def place(connection: Connection) -> str:
    return " at ".join(filter(None, [connection.provider, connection.address]))


def key_state(connection: Connection) -> str:
    if connection.secret_name:
        return "Saved"
    return "None" if connection.address else "From the environment"


@st.dialog("Add a connection", width="medium")
def add_connection() -> None:
    if connection := connection_form():
        go("settings", "Connection saved.", connection=connection.name)


def show_models(connection: Connection) -> None:
    with st.container(border=True):
        names = offered_models(connection.name)
        model = st.selectbox(
            "Model",
            names,
            0 if len(names) == 1 else None,
            accept_new_options=True,
            placeholder="Choose one, or type its name",
        )
        if st.button("Test with one short question", disabled=not model) and model:
            with problems(), st.spinner("Asking"):
                text.notice(f"It works. The model said: {connections.test(connection.name, model)}", "good")
    with st.container(border=True):
        source = (
            "They take the place of litellm's table."
            if connection.provider
            else "Without one, a model's cost is unknown unless its server states it."
        )
        st.caption(f"Prices, in dollars for a million tokens. {source}")
        columns = {
            name: st.column_config.TextColumn(name.replace("_", " ").capitalize())
            for name in ("model", *Price.model_fields)
        }
        edit = editing(f"prices of {connection.name}", connection, typed_prices)
        held = [{"model": name} | price for name, price in typed_prices(edit.opened).items()]
        held += [{"model": name} for name in connections.unpriced_models(connection.name)]
        rows = [row for row in rows_input(edit.key("prices"), columns, held) if row.keys() - {"model"}]
        if st.button("Save prices"):
            with problems():
                if not all(row.get("model", "").strip() for row in rows):
                    raise InputError("Each price needs the name of its model.")
                if len(typed := {row.pop("model").strip(): row for row in rows}) < len(rows):
                    raise InputError("A model has two prices. Remove one.")
                priced = connections.set_prices(connection.name, edit.merged(typed, connection))
                earlier = f" They also count for {count_of(priced, 'earlier run')} that had none."
                edit.finish("Prices saved." + earlier * bool(priced))


def typed_prices(connection: Connection) -> dict[str, dict[str, str]]:
    return {
        name: {part: f"{amount:.15g}" for part, amount in price.plain().items()}
        for name, price in connection.prices.items()
    }


def show_connection(connection: Connection) -> None:
    with header(connection.name, f"{place(connection)} · Key: {key_state(connection).lower()}"):
        if st.button("Delete", icon=":material/delete:"):
            confirm(
                "Delete this connection?",
                "Its key is deleted with it.",
                partial(connections.delete, connection.name),
                partial(go, "settings", "Connection deleted."),
            )
    models, keying = st.columns([3, 2], gap="large")
    with models:
        if connection.serves_models:
            show_models(connection)
        else:
            st.caption(
                "An agent's or tool's request reaches this server, and holds the key wherever it says {key}."
            )
    with keying:
        show_key(connection)


def show_key(connection: Connection) -> None:
    def set_key(key: str) -> None:
        connections.set_key(connection.name, key)
        st.session_state.pop(f"models of {connection.name}", None)

    with st.form("key", clear_on_submit=True):
        key = st.text_input("New key", type="password", autocomplete="off")
        if st.form_submit_button("Replace the key"):
            with problems():
                if not key.strip():
                    raise InputError("Type the new key first.")
                set_key(key)
                done("Key saved.")
    if connection.secret_name and st.button("Remove the key", icon=":material/key_off:", type="tertiary"):
        consequence = "It cannot be brought back, and calls to this connection go without it."
        confirm("Remove the key?", consequence, partial(set_key, ""), partial(done, "Key removed."), "Remove")


def show_settings() -> None:
    if header(
        "Settings", "Connections say where models, agents and tools live. The embedded models need none."
    ).button("Add a connection", icon=":material/add:", type="primary"):
        add_connection()
    rows = {
        connection.name: [connection.name, place(connection), key_state(connection)]
        for connection in connections.all()
    }
    if not rows:
        text.empty_state(
            "No connections yet",
            "Add a provider such as OpenAI or Anthropic, or the address of a server such as vLLM or Ollama.",
        )
    elif picked := record_table(
        "Connections", [Column("Connection", 2), Column("Where", 3), Column("Key", 1.5)], rows
    ):
        go("settings", connection=picked)
    text.block(
        "Embedded models, which run on this machine and are downloaded when first used",
        "\n".join(LOCAL_MODELS),
    )
    st.space()
    if workspace().access.email:
        show_members()
        st.space()
    show_channels()
    st.space()
    show_tokens()
    st.space()
    home = workspace().home
    if home.is_on_server:
        text.block("Database", home.database.place)
    text.block(
        f"Workspace folder: {'' if home.is_on_server else 'the database and '}the keys", str(home.path)
    )


if chosen := next(
    (connection for connection in connections.all() if connection.name == st.query_params.get("connection")),
    None,
):
    show_connection(chosen)
else:
    show_settings()

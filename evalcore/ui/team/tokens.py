"""The access tokens in Settings."""

from functools import partial

import streamlit as st

from evalcore.display.table import Column
from evalcore.ui.common import text
from evalcore.ui.common.session import confirm, done, problems, workspace
from evalcore.ui.common.table import record_table


def show_tokens() -> None:
    tokens = workspace().tokens
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Access tokens", anchor=False)
        st.link_button("API reference", "/api/v1/docs", icon=":material/open_in_new:", type="tertiary")
        if st.button("New token", icon=":material/key:"):
            _new_token([])
    use = (
        "Programs need one for the API, and get its owner's rights."
        if workspace().access.email
        else "When Evalcore listens beyond this machine, pages and API need one."
    )
    st.caption(f"{use} Click a token to revoke it.")
    rows = {token.name: [token.name, token.rights, text.moment(token.created_at)] for token in tokens.all()}
    if rows and (
        name := record_table("Tokens", [Column("Token", 2), Column("Can", 3), Column("Created", 1.5)], rows)
    ):
        consequence = f"Whatever uses '{name}' loses its access at once."
        confirm(
            "Revoke this token?",
            consequence,
            partial(tokens.revoke, name),
            partial(done, "Token revoked."),
            verb="Revoke",
        )


@st.dialog("New token", width="medium", on_dismiss="rerun")
def _new_token(made: list[str]) -> None:
    """`made` lasts as long as the dialog, so that no further click takes a secret off the screen."""
    with st.form("token", border=False):
        name = st.text_input("Token name", placeholder="Who or what will use it")
        if owner := workspace().access.email:
            people = [member.email for member in workspace().members.all()]
            owner = st.selectbox(
                "Owner", people, people.index(owner), help="It can do no more than they can."
            )
        only_turns = st.checkbox("It can only send turns, feedback and traces", True)
        is_creating = st.form_submit_button("Create", type="primary", disabled=bool(made))
    if is_creating and not made:
        with problems():
            made.append(workspace().tokens.create(name, only_turns=only_turns, owner=owner))
    for secret in made:
        st.code(secret, None)
        st.caption("Copy it now. Only its hash is stored, so it cannot be shown again.")

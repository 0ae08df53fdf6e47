"""The members in Settings."""

from collections import Counter

import streamlit as st

from evalcore.display.table import Cell, Column
from evalcore.domain.team.members import ROLES, Member, Role
from evalcore.domain.text import count_of
from evalcore.ui.common import text
from evalcore.ui.common.session import done, problems, workspace
from evalcore.ui.common.table import record_table


def show_members() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Members", anchor=False)
        if st.button("Add a member", icon=":material/person_add:"):
            _add_member()
    st.caption("Only these people get in. Click one to change their role or remove them.")
    members = {member.email: member for member in workspace().members.all()}
    tracks = Counter(email for track in workspace().tracks.all() for email in track.sharing.people)
    rows: dict[str, list[Cell | str]] = {
        email: [
            email,
            Cell(role.capitalize(), ROLES[role]),
            count_of(tracks[email], "track") if tracks[email] else "–",
        ]
        for email, role in members.values()
    }
    columns = [Column("Member", 2), Column("Role", 3), Column("Owns or co-edits", 1.5)]
    if picked := record_table("Members", columns, rows):
        _change_member(members[picked])


def _role_choice(current: Role) -> Role:
    return st.radio("Role", ROLES, list(ROLES).index(current), str.capitalize, captions=list(ROLES.values()))


@st.dialog("Add a member")
def _add_member() -> None:
    with st.form("member", border=False):
        email = st.text_input("E-mail address", help="The one that they sign in with.")
        role = _role_choice("viewer")
        if st.form_submit_button("Add", type="primary"):
            with problems():
                done(f"{workspace().members.add(email, role).email} can now sign in.")


@st.dialog("Member")
def _change_member(member: Member) -> None:
    st.text(member.email)
    if member.email == workspace().access.first_admin:
        text.notice("The server's settings name this admin, so their role cannot be changed here.")
        return
    if member.email == workspace().access.email:
        text.notice("Another admin can change your role or remove you.")
        return
    with st.form("member", border=False):
        role = _role_choice(member.role)
        is_removing = st.checkbox("Remove them, revoke their tokens, and take them off their tracks")
        if st.form_submit_button("Save", type="primary"):
            with problems():
                if is_removing:
                    workspace().members.remove(member.email)
                    done("Removed.")
                workspace().members.set(member.email, role)
                done("Saved.")

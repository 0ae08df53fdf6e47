"""The channels in Settings: where alerts are sent."""

from functools import partial
from typing import Any

import streamlit as st

from evalcore.display.table import Cell, Column, Row
from evalcore.domain.alerts.channels import TITLES, Channel, ChannelKind
from evalcore.ui.common import text
from evalcore.ui.common.session import app_address, confirmed, done, problems, workspace
from evalcore.ui.common.table import record_table

_HINTS: dict[ChannelKind, tuple[str, str]] = {
    "slack": (
        "https://hooks.slack.com/services/…",
        "Add an incoming webhook to a Slack app, and copy its URL.",
    ),
    "teams": (
        "https://….powerplatform.com/…/workflows/…",
        "In the Teams channel, add a workflow that posts what a webhook receives, and copy its URL.",
    ),
    "webhook": ("https://example.org/hook", "It gets a POST of JSON with a title and a message."),
}


def show_channels() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Where alerts go", anchor=False)
        if st.button("Add a channel", icon=":material/notifications:"):
            _new_channel()
    st.caption(
        "Each channel is told when an alert opens and when it is over. No message holds a case's text."
    )
    known = {str(channel.id): channel for channel in workspace().channels.all()}
    rows: dict[str, Row] = {
        key: [
            channel.name,
            TITLES[channel.kind],
            Cell("Did not arrive", channel.problem, "bad") if channel.problem else Cell("None"),
        ]
        for key, channel in known.items()
    }
    columns = [Column("Channel", 2), Column("Kind", 1.5), Column("Trouble with its last message", 3)]
    if rows and (picked := record_table("Channels", columns, rows) or "") in known:
        st.dialog("Channel", on_dismiss="rerun")(partial(_show_channel, known[picked]))()


def _show_channel(channel: Channel) -> None:
    text.block(f"{channel.name} ({TITLES[channel.kind]})", f"Its links lead to {channel.app_address}")
    with st.container(horizontal=True):
        is_testing = st.button("Send a test message", type="primary")
        is_deleting = confirmed(
            "Delete", "Its address is deleted with it.", "Delete it", f"channel {channel.id}"
        )
    with problems():
        if is_deleting:
            workspace().channels.delete(channel)
            done("Channel deleted.")
        if is_testing:
            with st.spinner("Sending"):
                workspace().channels.test(channel)
            text.notice("It was sent.", "good")


@st.dialog("Add a channel", width="medium")
def _new_channel() -> None:
    kind = st.segmented_control(
        "Kind", TITLES, default="slack", format_func=TITLES.__getitem__, required=True
    )
    name = st.text_input("Channel name", placeholder=TITLES[kind]).strip() or TITLES[kind]
    address: str | dict[str, Any]
    if kind == "email":
        address = _mail_inputs()
    else:
        address = st.text_input("Address", type="password", placeholder=_HINTS[kind][0], autocomplete="off")
        st.caption(f"{_HINTS[kind][1]} It is kept as a secret.")
    links = st.text_input(
        "Where its readers reach Evalcore", app_address(), help="For the link in each message."
    )
    if st.button("Try it and save", type="primary"):
        with problems(), st.spinner("Sending a test message"):
            workspace().channels.add(name, kind, address, links, is_tried=True)
            done("A test message was sent, and the channel is saved.")


def _mail_inputs() -> dict[str, Any]:
    to, sender = st.text_input("To", placeholder="Separated by commas"), st.text_input("From")
    with st.container(horizontal=True):
        server = st.text_input("Mail server", placeholder="smtp.example.org")
        port = st.number_input("Port", 1, 65535, 587, width=140)
    with st.container(horizontal=True):
        user = st.text_input("User", placeholder="Optional", autocomplete="off")
        password = st.text_input("Password", type="password", autocomplete="new-password")
    return {"to": to, "sender": sender, "server": server, "port": port, "user": user, "password": password}

"""Channels: setting them up, trying them, and sending them the alerts."""

from collections.abc import Mapping
from secrets import token_hex
from typing import Any

from evalcore.display.alerts import alert_title, worded
from evalcore.domain.alerts.channels import TITLES, Channel, ChannelKind
from evalcore.domain.errors import InputError, NotFoundError
from evalcore.domain.text import name_key, quoted
from evalcore.domain.value import valid_name
from evalcore.engine.notifying import Mail, send, service_address
from evalcore.store import alerts, channels
from evalcore.workspace.home import Home
from evalcore.workspace.team.access import needs

USUAL_APP_ADDRESS = "http://127.0.0.1:8501"


@needs("admin")
class Channels:
    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> list[Channel]:
        with self._home.database.read() as db:
            return channels.listed(db)

    def add(
        self,
        name: str,
        kind: ChannelKind,
        address: str | Mapping[str, Any],
        app_address: str = USUAL_APP_ADDRESS,
        *,
        is_tried: bool = False,
    ) -> Channel:
        """For e-mail, `address` has `server`, `sender` and `to`, and may have `port`, `user` and `password`.

        With `is_tried`, it is saved only if a test message arrives.
        """
        if kind not in TITLES:
            raise InputError(f"A channel's kind is one of {quoted(TITLES)}.")
        name = valid_name(name)
        secret = service_address(kind, address if isinstance(address, str) else Mail.parse(address, "E-mail"))
        app_address = app_address.strip().rstrip("/")
        if is_tried and (problem := _send_test(secret, app_address)):
            raise InputError(f"The test message did not arrive, so nothing was saved. {problem}")
        with self._home.database.write() as db:
            if any(name_key(channel.name) == name_key(name) for channel in channels.listed(db)):
                raise InputError(f"A channel named '{name}' already exists. Choose another name.")
            self._home.secrets.set(secret_name := f"channel-{token_hex(6)}", secret)
            channels.add(db, name, kind, secret_name, app_address)
            alerts.tell_of_open(db, added := channels.listed(db)[-1])
            return added

    def test(self, channel: Channel) -> None:
        if not (address := self._home.secrets.get(channel.secret_name)):
            raise NotFoundError(
                f"The address of '{channel.name}' is not in secrets.json. Add the channel again."
            )
        problem = _send_test(address, channel.app_address)
        with self._home.database.write() as db:
            channels.note_problem(db, channel.id, problem)
        if problem:
            raise InputError(f"The message did not arrive. {problem}")

    def delete(self, channel: Channel) -> None:
        with self._home.database.write() as db:
            channels.delete(db, channel.id)
            self._home.secrets.remove(channel.secret_name)


def _send_test(address: str, app_address: str) -> str:
    text = "This is a test. Evalcore's alerts will arrive here."
    return send(address, "Evalcore: a test", text, f"{app_address}/operations", is_good=True)


def send_messages(home: Home) -> None:
    """Those that are due, as far as this machine has their channels' addresses."""
    with home.database.read() as db:
        known = {channel.id: channel for channel in channels.listed(db)}
        due = [(message, alerts.get(db, message.alert_id)) for message in channels.due(db)]
    for message, alert in due:
        channel = known[message.channel_id]
        if not (address := home.secrets.get(channel.secret_name)):
            continue
        with home.database.write() as db:
            if not channels.claim(db, message):
                continue
        title = f"Evalcore{', resolved' * message.is_ending}: {alert_title(alert)}" + (
            f" for {alert.agent}" if alert.agent else ""
        )
        link = f"{channel.app_address}{alert.link}"
        problem = send(address, title, worded(alert).sentence, link, is_good=message.is_ending)
        with home.database.write() as db:
            channels.settle(db, message, problem)

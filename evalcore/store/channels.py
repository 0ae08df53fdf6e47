"""Channels, and the messages that wait to be sent to them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from evalcore.domain.alerts.channels import Channel
from evalcore.store.inserting import insert_row
from evalcore.store.tables import channels, messages, now

# The waits double, so the last try comes after about a day and a half.
_FIRST_WAIT, _MOST_TRIES = timedelta(minutes=1), 12


class Message(NamedTuple):
    id: int
    alert_id: int
    channel_id: int
    is_ending: bool
    tries: int


def listed(db: Connection) -> list[Channel]:
    return [Channel(**row._asdict()) for row in db.execute(select(channels).order_by(channels.c.id))]


def add(db: Connection, name: str, kind: str, secret_name: str, app_address: str) -> int:
    return insert_row(
        db, channels, name=name, kind=kind, secret_name=secret_name, app_address=app_address, problem=""
    )


def delete(db: Connection, channel_id: int) -> None:
    db.execute(channels.delete().where(channels.c.id == channel_id))


def note_problem(db: Connection, channel_id: int, problem: str) -> None:
    db.execute(channels.update().where(channels.c.id == channel_id).values(problem=problem))


def queue_messages(db: Connection, told: Sequence[Channel], alert_id: int, *, is_ending: bool) -> None:
    for channel in told:
        values = {"alert_id": alert_id, "channel_id": channel.id, "is_ending": is_ending}
        insert_row(db, messages, tries=0, next_try_at=now(), **values)


def due(db: Connection) -> list[Message]:
    """An alert's ending waits until its opening has been told."""
    first: dict[tuple[int, int], tuple[Message, bool]] = {}
    for row in db.execute(select(messages).order_by(messages.c.id)):
        message = Message(*(getattr(row, name) for name in Message._fields))
        first.setdefault((row.alert_id, row.channel_id), (message, row.next_try_at <= now()))
    return [message for message, is_due in first.values() if is_due]


def claim(db: Connection, message: Message) -> bool:
    """It puts the next try off, so no other process sends it meanwhile, and a crash loses nothing."""
    own = messages.update().where(messages.c.id == message.id, messages.c.tries == message.tries)
    later = now() + _FIRST_WAIT * 2**message.tries
    return bool(db.execute(own.values(tries=message.tries + 1, next_try_at=later)).rowcount)


def settle(db: Connection, message: Message, problem: str) -> None:
    note_problem(db, message.channel_id, problem)
    if not problem or message.tries + 1 >= _MOST_TRIES:
        db.execute(messages.delete().where(messages.c.id == message.id))

"""Alerts. Opening or mending one queues its messages in the same transaction, so each is told once."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from evalcore.domain.alerts.alerts import Alert, BadRound, Change, Ending
from evalcore.domain.alerts.channels import Channel
from evalcore.domain.errors import NotFoundError
from evalcore.store import channels
from evalcore.store.inserting import insert_row
from evalcore.store.tables import alerts, now, traffic_agents


def _listed(db: Connection, condition: ColumnElement[bool]) -> list[Alert]:
    return list(map(_alert, db.execute(select(alerts).where(condition).order_by(alerts.c.id))))


def open_or_closed_since(db: Connection, moment: datetime) -> list[Alert]:
    return _listed(db, alerts.c.ending.is_(None) | (alerts.c.closed_at >= moment))


def of_agent(db: Connection, agent: str) -> list[Alert]:
    return _listed(db, alerts.c.agent == agent)


def of_benchmark(db: Connection, benchmark_id: int) -> list[Alert]:
    return _listed(db, alerts.c.benchmark_id == benchmark_id)


def get(db: Connection, alert_id: int) -> Alert:
    if 0 < alert_id < 2**31 and (found := _listed(db, alerts.c.id == alert_id)):
        return found[0]
    raise NotFoundError(f"There is no alert {alert_id}. Its turns or its benchmark may have been deleted.")


def add(db: Connection, agent: str | None, finding: Change | BadRound) -> int:
    benchmark_id = finding.benchmark_id if isinstance(finding, BadRound) else None
    values = {"agent": agent, "benchmark_id": benchmark_id, "finding": finding.stored()}
    alert_id = insert_row(db, alerts, opened_at=now(), **values)
    _tell(db, channels.listed(db), alert_id, agent, is_ending=False)
    return alert_id


def update(
    db: Connection,
    alert: Alert,
    finding: Change | BadRound,
    ending: Ending | None = None,
    *,
    is_over: bool = True,
) -> None:
    """One that has been closed meanwhile stays as it is. Its end is sent only if the trouble `is_over`."""
    own = alerts.update().where(alerts.c.id == alert.id, alerts.c.ending.is_(None))
    changed = db.execute(own.values(finding=finding.stored(), ending=ending, closed_at=ending and now()))
    if changed.rowcount and is_over and ending in ("mended", "rolled_back"):
        _tell(db, channels.listed(db), alert.id, alert.agent, is_ending=True)


def tell_of_open(db: Connection, channel: Channel) -> None:
    """Or a new channel would learn of their ends alone."""
    for alert in _listed(db, alerts.c.ending.is_(None)):
        _tell(db, [channel], alert.id, alert.agent, is_ending=False)


def drop_of_agent(db: Connection, agent: str) -> None:
    db.execute(alerts.delete().where(alerts.c.agent == agent))


def _tell(
    db: Connection, told: Sequence[Channel], alert_id: int, agent: str | None, *, is_ending: bool
) -> None:
    if not db.scalar(select(traffic_agents.c.is_sample).where(traffic_agents.c.agent == agent)):
        channels.queue_messages(db, told, alert_id, is_ending=is_ending)


def _alert(row: Row[Any]) -> Alert:
    finding = (BadRound if row.agent is None else Change).model_validate_json(row.finding)
    return Alert(row.id, row.agent, finding, row.opened_at, row.closed_at, row.ending)

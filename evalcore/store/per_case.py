"""The figures for each case of a run that comparing needs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from evalcore.store.tables import cases, conversations, round_cases, scores


def round_members(db: Connection, round_id: int) -> Sequence[Row[Any, Any, Any, Any, Any]]:
    """Each case's position, id, version, fingerprint and number of trials, but no automatic case."""
    columns = (round_cases.c.position, cases.c.case_id, cases.c.id, cases.c.fingerprint, cases.c.trials)
    query = (
        select(*columns)
        .join(cases)
        .where(round_cases.c.round_id == round_id, func.coalesce(round_cases.c.only_for_run, 0) == 0)
    )
    return db.execute(query.order_by(round_cases.c.position)).all()


def positions_with(db: Connection, run_id: int, verdict: str) -> Sequence[int]:
    """A case's position for each of its conversations with this verdict."""
    query = select(conversations.c.position).where(conversations.c.run_id == run_id)
    return db.scalars(query.where(conversations.c.verdict == verdict)).all()


def means(db: Connection, run_id: int, name: str) -> Sequence[Row[Any, Any, Any]]:
    """Each case's position, its mean of one value, and that mean's weight in the run's figure."""
    weight = func.sum(scores.c.weight)
    mean = func.coalesce(func.sum(scores.c.value * scores.c.weight) / weight, func.avg(scores.c.value))
    query = select(scores.c.position, mean, func.coalesce(weight, 1)).group_by(scores.c.position)
    return db.execute(
        query.where(scores.c.run_id == run_id, scores.c.name == name, scores.c.value.is_not(None))
    ).all()

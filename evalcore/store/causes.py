"""Causes that a judge or a person has named, and which failures they gave to which cause."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Connection, String, cast, exists, func, select

from evalcore.domain.explaining.explanations import OTHER, Cause, Label
from evalcore.domain.runs.results import Key
from evalcore.domain.runs.runs import Run
from evalcore.store.inserting import insert_row, insert_rows
from evalcore.store.tables import cause_labels, causes, conversations, runs


def of_runs(db: Connection, given: Sequence[Run]) -> list[Cause]:
    """Those of their benchmarks and, as a benchmark may have been deleted, any that their labels name."""
    is_named = exists().where(
        cause_labels.c.run_id.in_([run.id for run in given]),
        cause_labels.c.cause == cast(causes.c.id, String),
    )
    query = select(causes).where(
        causes.c.benchmark_id.in_([run.benchmark_id or 0 for run in given]) | is_named
    )
    return [Cause(str(row.id), row.title, row.description) for row in db.execute(query.order_by(causes.c.id))]


def add(db: Connection, benchmark_id: int | None, title: str, description: str) -> Cause:
    new_id = insert_row(db, causes, benchmark_id=benchmark_id, title=title, description=description)
    return Cause(str(new_id), title, description)


def describe(db: Connection, cause: Cause) -> None:
    changed = {"title": cause.title, "description": cause.description}
    db.execute(causes.update().where(causes.c.id == int(cause.name)).values(changed))


def merge(db: Connection, name: str, into: str) -> None:
    db.execute(cause_labels.update().where(cause_labels.c.cause == name).values(cause=into))
    db.execute(causes.delete().where(causes.c.id == int(name)))


def labels(db: Connection, run_id: int, position: int | None = None) -> dict[int, Label]:
    """By position."""
    query = select(cause_labels).where(cause_labels.c.run_id == run_id)
    rows = db.execute(query if position is None else query.where(cause_labels.c.position == position))
    return {row.position: Label(row.cause, row.reason, row.is_by_person) for row in rows}


def put_labels(db: Connection, run_id: int, given: Mapping[int, Label]) -> None:
    """A judge's never takes the place of a person's."""
    own = (cause_labels.c.run_id == run_id) & cause_labels.c.position.in_(given)
    settled = set(db.scalars(select(cause_labels.c.position).where(own, cause_labels.c.is_by_person)))
    new = {
        position: label for position, label in given.items() if label.is_by_person or position not in settled
    }
    db.execute(cause_labels.delete().where(own, cause_labels.c.position.in_(new)))
    insert_rows(
        db, cause_labels, ({"run_id": run_id, "position": at} | label._asdict() for at, label in new.items())
    )


def forget_unplaced(db: Connection, run_ids: Sequence[int]) -> None:
    """So that a judge is asked again about the failures that fitted no cause."""
    is_unplaced = (cause_labels.c.cause == OTHER) & ~cause_labels.c.is_by_person
    db.execute(cause_labels.delete().where(cause_labels.c.run_id.in_(run_ids), is_unplaced))


def names(db: Connection) -> set[str]:
    return set(map(str, db.scalars(select(causes.c.id))))


def label_counts(db: Connection, run_ids: Sequence[int]) -> dict[int, Counter[str]]:
    """Of the runs that have any, for the cases that still fail."""
    fails = exists().where(
        conversations.c.run_id == cause_labels.c.run_id,
        conversations.c.position == cause_labels.c.position,
        conversations.c.verdict == "fail",
    )
    keys = (cause_labels.c.run_id, cause_labels.c.cause)
    found: dict[int, Counter[str]] = {}
    for run_id, cause, count in db.execute(
        select(*keys, func.count()).where(keys[0].in_(run_ids), fails).group_by(*keys)
    ):
        found.setdefault(run_id, Counter())[cause] = count
    return found


def failures(db: Connection, run_id: int) -> list[Key]:
    keys = (conversations.c.position, conversations.c.iteration)
    query = select(*keys).where(conversations.c.run_id == run_id, conversations.c.verdict == "fail")
    return [(position, iteration) for position, iteration in db.execute(query.order_by(*keys))]


def first_failures(db: Connection, run_id: int) -> list[Key]:
    """Of each case that failed, the first iteration that did."""
    return [next(keys) for _, keys in groupby(failures(db, run_id), itemgetter(0))]


def recorded_columns(db: Connection, given: Sequence[Run]) -> set[str]:
    """That the tracks of these runs' rounds replay."""
    specs = db.scalars(select(runs.c.spec).where(runs.c.round_id.in_([run.round_id for run in given])))
    return {column for spec in map(json.loads, specs) if (column := spec.get("recorded"))}

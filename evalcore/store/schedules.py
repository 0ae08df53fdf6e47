"""Benchmarks' schedules."""

from datetime import datetime

from sqlalchemy import Connection, select

from evalcore.domain.runs.schedules import Schedule, Timing
from evalcore.store.tables import now, schedules


def listed(db: Connection) -> dict[int, Schedule]:
    """By their benchmarks' ids."""
    return {
        row.benchmark_id: Schedule(
            row.benchmark_id,
            Timing.model_validate_json(row.timing),
            row.next_at,
            row.created_at,
            row.round_id,
        )
        for row in db.execute(select(schedules))
    }


def save(db: Connection, benchmark_id: int, timing: Timing) -> None:
    values: dict[str, str | datetime] = {"timing": timing.stored(), "next_at": timing.after(now())}
    if not update(db, benchmark_id, **values):
        db.execute(schedules.insert().values(benchmark_id=benchmark_id, created_at=now(), **values))


def update(db: Connection, benchmark_id: int, **values: str | int | datetime | None) -> bool:
    return bool(db.execute(schedules.update().filter_by(benchmark_id=benchmark_id).values(values)).rowcount)


def delete(db: Connection, benchmark_id: int) -> None:
    db.execute(schedules.delete().filter_by(benchmark_id=benchmark_id))

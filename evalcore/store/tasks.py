"""Tasks: each is queued, claimed by one executor, kept alive and released."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, Row, func, select

from evalcore.domain.runs.tasks import Status, Task
from evalcore.store.executors import is_alive, process_of
from evalcore.store.inserting import insert_row
from evalcore.store.tables import now, tasks

OPEN = ("queued", "running")
# A task that kills its worker every time must not be taken up for ever.
USUAL_TAKEOVERS = 3


def submit(
    db: Connection,
    kind: str,
    payload: str = "{}",
    *,
    executor: str | None = None,
    run_id: int | None = None,
    budget: float | None = None,
    budget_group: str | None = None,
    earliest_start: datetime | None = None,
    most_takeovers: int = USUAL_TAKEOVERS,
) -> int:
    """It is queued for `executor`, or else for a worker."""
    return insert_row(
        db,
        tasks,
        kind=kind,
        payload=payload,
        run_id=run_id,
        budget=budget,
        budget_group=budget_group or uuid4().hex,
        spent=0.0,
        withheld=0.0,
        earliest_start=earliest_start or now(),
        most_takeovers=most_takeovers,
        **_queued_for(executor),
    )


def find(db: Connection, task_id: int) -> Task | None:
    row = db.execute(select(tasks).where(tasks.c.id == task_id)).first()
    return None if row is None else _task(row)


def latest(db: Connection, group: str) -> Task | None:
    row = db.execute(select(tasks).where(tasks.c.budget_group == group).order_by(tasks.c.id.desc())).first()
    return None if row is None else _task(row)


def is_any_open(db: Connection, kind: str, group: str | None = None) -> bool:
    """One whose command has died is nobody's."""
    rows = db.execute(select(tasks).where(tasks.c.kind == kind, tasks.c.status.in_(OPEN)))
    return any(
        row.for_worker or status_of(row) != "interrupted" for row in rows if group in (None, row.budget_group)
    )


def of_runs(db: Connection, run_ids: Sequence[int]) -> list[int]:
    return list(db.scalars(select(tasks.c.id).where(tasks.c.run_id.in_(run_ids)).order_by(tasks.c.id)))


def with_workers(db: Connection, *, only_free: bool = False) -> dict[int, str]:
    """The kind of each task that a worker has, or is yet to take. A free one can be claimed now."""
    query = select(tasks).where(tasks.c.for_worker, tasks.c.status.in_(OPEN)).order_by(tasks.c.id)
    if only_free:
        query = query.where(tasks.c.earliest_start <= now())
    return {
        row.id: row.kind
        for row in db.execute(query)
        if (row.most_takeovers if status_of(row) == "interrupted" else not (only_free and row.executor))
    }


def requeue(db: Connection, task_id: int, executor: str | None) -> None:
    update(db, tasks.c.id == task_id, result=None, **_queued_for(executor))


def claim(db: Connection, task_id: int, executor: str) -> Task | None:
    """Take it, unless someone alive has it or its time has not come."""
    is_due = (tasks.c.id == task_id) & tasks.c.status.in_(OPEN) & (tasks.c.earliest_start <= now())
    if (row := db.execute(select(tasks).where(is_due).with_for_update()).first()) is None:
        return None
    is_takeover = status_of(row) == "interrupted"
    is_ours = (
        row.most_takeovers if is_takeover else row.status == "queued" and row.executor in (None, executor)
    )
    if not is_ours or _budget_is_held_elsewhere(db, row, executor):
        return None
    values = {"status": "running", "executor": executor, "result": None, "heartbeat_at": now()}
    update(db, tasks.c.id == task_id, takeovers=row.takeovers + is_takeover, **values)
    if row.stop_requested:
        release(db, task_id, executor, "stopped")
    elif row.takeovers + is_takeover > row.most_takeovers:
        release(db, task_id, executor, "failed", "The worker kept dying on this. It may be out of memory.")
    else:
        return find(db, task_id)
    return None


def _budget_is_held_elsewhere(db: Connection, row: Row[Any], executor: str) -> bool:
    """Calls in flight are counted in one event loop: a command's, or the one for all of a worker's tasks."""
    others = select(tasks.c.executor, tasks.c.for_worker, tasks.c.heartbeat_at).where(
        tasks.c.budget_group == row.budget_group, tasks.c.budget.is_not(None), tasks.c.status == "running"
    )
    return any(
        is_alive(other, heartbeat_at)
        for other, for_worker, heartbeat_at in db.execute(others).all()
        if other != executor
        and not (for_worker and row.for_worker and process_of(other) == process_of(executor))
    )


def is_queued_for(db: Connection, task_id: int, executor: str) -> bool:
    """Also keeps it alive. One that is asked to stop meanwhile is let go."""
    if db.scalar(select(tasks.c.id).where(tasks.c.id == task_id, tasks.c.status == "queued")) is None:
        return False
    if is_stopped := beat(db, task_id, executor):
        release(db, task_id, executor, "stopped")
    return is_stopped is False


def beat(db: Connection, task_id: int, executor: str, **state: object) -> bool | None:
    """Whether a stop was asked for, or None if the task is no longer this executor's."""
    statement = tasks.update().where(tasks.c.id == task_id, tasks.c.executor == executor)
    stop: bool | None = db.scalar(
        statement.values(heartbeat_at=now(), **state).returning(tasks.c.stop_requested)
    )
    return stop


def release(
    db: Connection, task_id: int, executor: str, status: Status, message: str = "", result: str | None = None
) -> None:
    owned = (tasks.c.id == task_id) & (tasks.c.executor == executor)
    update(db, owned, status=status, message=message, executor=None, result=result)


def finish_run(db: Connection, run_id: int) -> None:
    """One that nobody is executing."""
    update(db, tasks.c.run_id == run_id, status="finished", message="", result=None)


def request_stop(db: Connection, task_ids: Sequence[int]) -> None:
    update(db, tasks.c.id.in_(task_ids) & tasks.c.status.in_(OPEN), stop_requested=True)
    end_unclaimed(db, task_ids, "stopped")


def end_unclaimed(db: Connection, task_ids: Sequence[int], status: Status, message: str = "") -> None:
    """For tasks that wait for a worker, of which there may be none."""
    query = select(tasks).where(tasks.c.id.in_(set(task_ids) & with_workers(db).keys()))
    unclaimed = [row.id for row in db.execute(query) if not row.executor or status_of(row) == "interrupted"]
    update(db, tasks.c.id.in_(unclaimed), status=status, message=message, executor=None, result=None)


def set_payload(db: Connection, task_id: int, payload: str) -> None:
    update(db, tasks.c.id == task_id, payload=payload)


def set_budget(db: Connection, group: str, budget: float | None) -> None:
    update(db, tasks.c.budget_group == group, budget=budget)


def spending(db: Connection, group: str) -> tuple[float, float]:
    """What its tasks have spent, and what is withheld besides."""
    totals = select(func.sum(tasks.c.spent), func.sum(tasks.c.withheld)).where(tasks.c.budget_group == group)
    spent, withheld = db.execute(totals).one()
    return spent or 0, withheld or 0


def delete(db: Connection, task_id: int) -> None:
    db.execute(tasks.delete().where(tasks.c.id == task_id))


def delete_group(db: Connection, group: str) -> None:
    db.execute(tasks.delete().where(tasks.c.budget_group == group))


def delete_older(db: Connection, kinds: Collection[str], than: datetime) -> None:
    db.execute(tasks.delete().where(tasks.c.kind.in_(kinds), tasks.c.earliest_start < than))


def update(db: Connection, condition: ColumnElement[bool], **values: Any) -> None:
    db.execute(tasks.update().where(condition).values(values))


def status_of(row: Row[Any]) -> Status:
    status: Status = row.status
    if status not in OPEN:
        return status
    if row.executor and not is_alive(row.executor, row.heartbeat_at):
        return "interrupted"
    return "stopping" if row.stop_requested else status


def _queued_for(executor: str | None) -> dict[str, Any]:
    return {
        "status": "queued",
        "message": "",
        "stop_requested": False,
        "for_worker": executor is None,
        "executor": executor,
        "heartbeat_at": now(),
        "takeovers": 0,
    }


def _task(row: Row[Any]) -> Task:
    stored = {field.name: getattr(row, field.name) for field in fields(Task)}
    return replace(Task(**stored), status=status_of(row))

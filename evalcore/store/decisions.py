"""What the runs of a round share while they go in step: how far each is, and the round's decision."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.decisions import Decision
from evalcore.domain.runs.tasks import Status
from evalcore.store.tables import rounds, runs, tasks
from evalcore.store.tasks import status_of


class Progress(NamedTuple):
    # The cases that it has answered without a gap, from the start of the order.
    reached: int
    status: Status
    message: str
    for_worker: bool
    executor: str | None


def get(db: Connection, round_id: int) -> Decision | None:
    stored = db.scalar(select(rounds.c.decision).where(rounds.c.id == round_id))
    return Decision.model_validate_json(stored) if stored else None


def put(db: Connection, round_id: int, decision: Decision | None) -> None:
    db.execute(rounds.update().where(rounds.c.id == round_id).values(decision=decision and decision.stored()))


def progress(db: Connection, round_id: int) -> dict[int, Progress]:
    """By run id."""
    names = ("run_id", "status", "message", "for_worker", "executor", "heartbeat_at", "stop_requested")
    query = select(runs.c.reached, *(tasks.c[name] for name in names)).join(tasks)
    return {
        row.run_id: Progress(row.reached, status_of(row), row.message, row.for_worker, row.executor)
        for row in db.execute(query.where(runs.c.round_id == round_id).order_by(runs.c.id))
    }


def tasks_in_step_with(db: Connection, task_id: int) -> list[int]:
    query = select(rounds.c.id, rounds.c.plan).select_from(rounds.join(runs).join(tasks))
    found = db.execute(query.where(tasks.c.id == task_id, tasks.c.kind == "run")).first()
    if found is None or not Plan.model_validate_json(found.plan).is_shuffled:
        return []
    return list(db.scalars(select(tasks.c.id).join(runs).where(runs.c.round_id == found.id)))


def note_reached(db: Connection, run_id: int, reached: int) -> None:
    db.execute(runs.update().where(runs.c.id == run_id).values(reached=reached))


def end_early(db: Connection, run_id: int, done: int) -> None:
    """What it has not done no longer counts as its work."""
    not_asked = runs.c.not_asked + runs.c.total - done
    db.execute(runs.update().where(runs.c.id == run_id).values(total=done, not_asked=not_asked))


def take_up_the_rest(db: Connection, run_id: int) -> None:
    whole = runs.c.total + runs.c.not_asked
    db.execute(runs.update().where(runs.c.id == run_id).values(total=whole, not_asked=0))

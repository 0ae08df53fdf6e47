"""What the runs of a round share while they go in step: how far each is, and the round's decision."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.decisions import Decision
from evalcore.domain.runs.tasks import Status
from evalcore.store.summaries import count_where
from evalcore.store.tables import OPEN, conversations, rounds, runs, scores, tasks, turns
from evalcore.store.tasks import status_of


class Progress(NamedTuple):
    # The cases that it has answered without a gap, from the start of the order.
    reached: int
    status: Status
    message: str
    for_worker: bool
    executor: str | None


class Usage(NamedTuple):
    # Dollars for an answered conversation of the track.
    answer: float | None
    # For a further case, with its judges.
    calls: float
    cost: float | None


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


def decided_by_people(db: Connection, run_ids: Sequence[int]) -> int:
    query = select(func.count(conversations.c.person_verdict)).where(conversations.c.run_id.in_(run_ids))
    return db.execute(query).scalar_one()


def usage(db: Connection, run_id: int, judged: Sequence[str], round_cases: int) -> Usage:
    """Going by what it has stored. `judged` are the metrics that call a judge."""
    is_reused = turns.c.first_answered_at.is_not(None)
    of_turns = select(
        func.count(turns.c.latency_ms),
        case(
            (
                func.count(turns.c.cost) == func.count(turns.c.latency_ms),
                func.coalesce(func.sum(turns.c.cost), 0),
            )
        ),
        count_where(is_reused & (turns.c.number == 1)),
    )
    calls, cost, reused = db.execute(of_turns.where(turns.c.run_id == run_id)).one()
    own = conversations.c.run_id == run_id
    answered = db.scalar(select(func.count()).where(own, conversations.c.error.is_(None)))
    waiting = db.scalar(select(func.count()).where(own, conversations.c.verdict == OPEN)) or 0
    is_ruling = (scores.c.run_id == run_id) & scores.c.name.in_(judged) & (scores.c.status != "skipped")
    rulings, judging = db.execute(select(func.count(), func.sum(scores.c.cost)).where(is_ruling)).one()
    if not answered:
        return Usage(None, 0, None)
    total = db.execute(select(runs.c.total + runs.c.not_asked).where(runs.c.id == run_id)).scalar_one()
    # Reused answers that wait for their turn will cost nothing.
    to_pay = 1 - min(reused, waiting) / max(1, total - answered + waiting)
    share = total / round_cases / answered * to_pay
    if cost is None:
        return Usage(None, (calls + rulings) * share, None)
    return Usage(cost / answered, (calls + rulings) * share, (cost + (judging or 0)) * share)

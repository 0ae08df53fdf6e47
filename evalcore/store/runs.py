"""Runs. The run row is also the job: it is queued, claimed, kept alive and released."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from evalcore.domain.benchmarks import Plan
from evalcore.domain.errors import NotFoundError
from evalcore.domain.runs import Run, Status
from evalcore.domain.summaries import Summary
from evalcore.domain.tracks import ModelTrack, TrackSpec, parse_track
from evalcore.store import results, summaries
from evalcore.store.executors import is_alive, process_of
from evalcore.store.tables import now, rounds, runs, turns

_OPEN = ("queued", "running")
# A run that kills its worker every time must not be taken up for ever.
_MOST_TAKEOVERS = 3
_ROUNDING_DOLLARS = 1e-7
_ANSWERS_FOR_A_MEAN = 2000

_of_interrupted: dict[object, Summary] = {}


def listed(
    db: Connection,
    *,
    benchmark_id: int | None = None,
    ids: Sequence[int] | None = None,
    origin_id: int | None = None,
    with_judging: bool = False,
) -> list[Run]:
    """The newest round first, and its runs in the order of the benchmark's tracks."""
    of_round = (
        rounds.c[name]
        for name in (
            "benchmark_id",
            "benchmark_name",
            "dataset_name",
            "plan",
            "budget",
            "created_at",
            "kinds",
            "case_stamp",
        )
    )
    query = select(runs, *of_round).join(rounds).order_by(runs.c.round_id.desc(), runs.c.id)
    if benchmark_id is not None:
        query = query.where(rounds.c.benchmark_id == benchmark_id)
    if origin_id is not None:
        query = query.where(func.coalesce(runs.c.origin_id, runs.c.id) == origin_id)
    if ids is None and not with_judging:
        query = query.where(runs.c.against_id.is_(None))
    if ids is not None:
        query = query.where(runs.c.id.in_([one for one in ids if 0 < one < 2**31]))
    return [_run(db, row) for row in db.execute(query).all()]


def get(db: Connection, run_id: int) -> Run:
    if found := listed(db, ids=[run_id]):
        return found[0]
    raise NotFoundError(f"There is no run {run_id}.")


def judging(db: Connection, baseline: Run, candidate: Run) -> list[Run]:
    """The runs of pairwise judges on these two sets of answers, the one last asked for first."""
    is_theirs = (runs.c.against_id == baseline.answers_id) & (runs.c.origin_id == candidate.answers_id)
    return [
        get(db, one)
        for one in db.scalars(select(runs.c.id).where(is_theirs).order_by(runs.c.heartbeat_at.desc())).all()
    ]


def stamp(db: Connection, run_ids: Sequence[int]) -> object:
    """Of these runs, of pairwise judges, and of the finished runs that make up a history."""
    matters = runs.c.id.in_(run_ids) | runs.c.against_id.is_not(None) | (runs.c.status == "finished")
    query = select(runs.c.id, runs.c.status, runs.c.heartbeat_at, runs.c.edits).where(matters)
    return tuple(map(tuple, db.execute(query.order_by(runs.c.id))))


def usual_answer_tokens(db: Connection, track_id: int, spec: TrackSpec) -> float | None:
    """In the track's newest run with this model and effort that has any answers. Reasoning counts."""
    if not isinstance(spec, ModelTrack):
        return None
    query = select(runs.c.id, runs.c.spec).where(runs.c.track_id == track_id).order_by(runs.c.id.desc())
    for run_id, stored in db.execute(query).all():
        then = parse_track(json.loads(stored))
        if isinstance(then, ModelTrack) and (then.model, then.params.reasoning_effort) == (
            spec.model,
            spec.params.reasoning_effort,
        ):
            some = (
                select(turns.c.output_tokens)
                .where(turns.c.run_id == run_id)
                .limit(_ANSWERS_FOR_A_MEAN)
                .subquery()
            )
            if (mean := db.scalar(select(func.avg(some.c.output_tokens)))) is not None:
                return float(mean)
    return None


def pin(db: Connection, run: Run, is_pinned: bool) -> None:
    related = select(rounds.c.id).where(rounds.c.benchmark_name == run.benchmark)
    _update(db, runs.c.round_id.in_(related), is_pinned=(runs.c.id == run.id) if is_pinned else False)


def with_workers(db: Connection) -> list[int]:
    """The runs that a worker has, or is yet to take."""
    return [row.id for row in _of_workers(db)]


def waiting_for_worker(db: Connection) -> list[int]:
    return [row.id for row in _of_workers(db) if row.executor is None or _status(row) == "interrupted"]


def _of_workers(db: Connection) -> list[Row[Any]]:
    """An interrupted Live run is not among them: it may have been writing, so a person decides."""
    query = select(runs, rounds.c.plan).join(rounds).where(runs.c.for_worker, runs.c.status.in_(_OPEN))
    return [
        row
        for row in db.execute(query.order_by(runs.c.id))
        if _status(row) != "interrupted" or not Plan.model_validate_json(row.plan).live
    ]


def requeue(db: Connection, run_id: int, executor: str | None) -> None:
    _update(db, runs.c.id == run_id, summary=None, **queued_for(executor))


def claim(db: Connection, run_id: int, executor: str) -> bool:
    """Take a run unless someone alive has it, and reopen its conversations that ended in error."""
    row = db.execute(select(runs).where(runs.c.id == run_id).with_for_update()).first()
    if row is None or row.status not in _OPEN:
        return False
    is_takeover = _status(row) == "interrupted"
    if not (is_takeover or (row.status == "queued" and row.executor in (None, executor))):
        return False
    if _budget_is_held_elsewhere(db, row, executor):
        return False
    values = {"status": "running", "executor": executor, "summary": None, "heartbeat_at": now()}
    _update(db, runs.c.id == run_id, takeovers=row.takeovers + is_takeover, **values)
    if row.stop_requested:
        release(db, run_id, executor, "stopped")
    elif row.takeovers + is_takeover > _MOST_TAKEOVERS:
        release(db, run_id, executor, "failed", "The worker kept dying on this run. It may be out of memory.")
    else:
        results.reopen_errors(db, run_id, asks_track=row.origin_id is None)
        return True
    return False


def _budget_is_held_elsewhere(db: Connection, row: Row[Any], executor: str) -> bool:
    """Calls in flight are counted in one event loop: a command's, or the one for all of a worker's runs."""
    others = (
        select(runs.c.executor, runs.c.for_worker, runs.c.heartbeat_at)
        .join(rounds)
        .where(rounds.c.id == row.round_id, rounds.c.budget.is_not(None), runs.c.status == "running")
    )
    return any(
        is_alive(other, heartbeat_at)
        for other, for_worker, heartbeat_at in db.execute(others).all()
        if other != executor
        and not (for_worker and row.for_worker and process_of(other) == process_of(executor))
    )


def is_queued_for(db: Connection, run_id: int, executor: str) -> bool:
    """Keeps it so. One that is asked to stop meanwhile is let go."""
    own = (runs.c.id == run_id) & (runs.c.status == "queued")
    if db.scalar(select(runs.c.id).where(own)) is None:
        return False
    if is_stopped := beat(db, run_id, executor):
        release(db, run_id, executor, "stopped")
    return is_stopped is False


def beat(db: Connection, run_id: int, executor: str, **state: object) -> bool | None:
    """Whether a stop was asked for, or None if the run is no longer this executor's."""
    statement = runs.update().where(runs.c.id == run_id, runs.c.executor == executor)
    stop: bool | None = db.scalar(
        statement.values(heartbeat_at=now(), **state).returning(runs.c.stop_requested)
    )
    return stop


def release(db: Connection, run_id: int, executor: str, status: Status, message: str = "") -> None:
    owned = (runs.c.id == run_id) & (runs.c.executor == executor)
    _update(db, owned, status=status, message=message, executor=None, summary=None)
    keep_summaries(db)


def note_review(db: Connection, run: Run) -> None:
    """Bring the kept summary up to date. That of a run under way is its executor's business."""
    is_at_rest = (runs.c.id == run.id) & runs.c.summary.is_not(None) & (runs.c.status != "running")
    _update(db, is_at_rest, summary=summaries.after_review(db, run).stored())
    _update(db, runs.c.id == run.id, edits=runs.c.edits + 1)


def keep_summaries(db: Connection) -> None:
    """For the runs at rest that have none: they have just ended, or a migration has dropped it."""
    for run_id in db.scalars(
        select(runs.c.id).where(runs.c.summary.is_(None), runs.c.status.not_in(_OPEN))
    ).all():
        _update(db, runs.c.id == run_id, summary=get(db, run_id).summary.stored())


def annotate(db: Connection, run_id: int, label: str, note: str) -> None:
    _update(db, runs.c.id == run_id, label=label, note=note, edits=runs.c.edits + 1)


def request_stop(db: Connection, run_ids: Sequence[int]) -> None:
    _update(db, runs.c.id.in_(run_ids) & runs.c.status.in_(_OPEN), stop_requested=True)
    end_unclaimed(db, run_ids, "stopped")


def end_unclaimed(db: Connection, run_ids: Sequence[int], status: Status, message: str = "") -> None:
    """For runs that wait for a worker, of which there may be none."""
    if unclaimed := set(run_ids) & set(waiting_for_worker(db)):
        _update(db, runs.c.id.in_(unclaimed), status=status, message=message, executor=None, summary=None)
    keep_summaries(db)


def delete(db: Connection, run_id: int) -> None:
    db.execute(runs.delete().where(runs.c.id == run_id))
    # A pairwise judge's rulings go with the last run of either set of answers.
    held = db.scalars(
        select(func.coalesce(runs.c.origin_id, runs.c.id)).where(runs.c.against_id.is_(None))
    ).all()
    is_orphan = runs.c.against_id.not_in(held) | runs.c.origin_id.not_in(held)
    db.execute(runs.delete().where(runs.c.against_id.is_not(None), is_orphan))
    db.execute(rounds.delete().where(~exists().where(runs.c.round_id == rounds.c.id)))


def queued_for(executor: str | None) -> dict[str, Any]:
    return {
        "status": "queued",
        "message": "",
        "stop_requested": False,
        "for_worker": executor is None,
        "executor": executor,
        "heartbeat_at": now(),
        "takeovers": 0,
    }


def _update(db: Connection, condition: ColumnElement[bool], **values: Any) -> None:
    db.execute(runs.update().where(condition).values(values))


def _status(row: Row[Any]) -> Status:
    status: Status = row.status
    if status not in _OPEN:
        return status
    if row.executor and not is_alive(row.executor, row.heartbeat_at):
        return "interrupted"
    return "stopping" if row.stop_requested else status


def _summary(db: Connection, row: Row[Any], plan: Plan, status: Status) -> Summary:
    if status == "interrupted":
        # Nobody will store its summary, and it stands still until it is resumed or reviewed.
        state = (row.id, row.executor, row.heartbeat_at, row.edits)
        summary = _of_interrupted.get(state) or summaries.of_run(db, row.id, row.total, plan)
        _of_interrupted[state] = summary
    elif not row.summary:
        summary = summaries.of_run(db, row.id, row.total, plan)
    else:
        summary = Summary.model_validate_json(row.summary)
        if row.status == "running":
            summary = summaries.with_present_counts(db, row.id, summary)
    # Half-done turns and replies without an answer are no stored turns, but they were billed.
    billed = row.spent - row.evaluation_cost if row.evaluation_cost is not None else 0
    of_turns = summary.cost if summary.median_latency_ms is not None else summary.cost or 0
    is_short = of_turns is not None and billed > of_turns + _ROUNDING_DOLLARS
    return summary.but(cost=billed) if is_short else summary


def _run(db: Connection, row: Row[Any]) -> Run:
    plan, status = Plan.model_validate_json(row.plan), _status(row)
    return Run(
        id=row.id,
        round_id=row.round_id,
        benchmark_id=row.benchmark_id,
        benchmark=row.benchmark_name,
        dataset=row.dataset_name,
        track_id=row.track_id,
        track=row.track_name,
        version=row.track_version,
        colour=row.colour,
        spec=parse_track(json.loads(row.spec)),
        plan=plan,
        status=status,
        message="" if status == "interrupted" else row.message,
        summary=_summary(db, row, plan, status),
        created_at=row.created_at,
        is_draft=row.is_draft,
        label=row.label,
        note=row.note,
        budget=row.budget,
        spent=row.spent,
        withheld=row.withheld,
        columns_read=tuple(json.loads(row.columns_read)),
        evaluation_cost=row.evaluation_cost,
        kinds=tuple(row.kinds.split("\n")),
        case_stamp=row.case_stamp,
        origin_id=row.origin_id,
        is_pinned=row.is_pinned,
        started_by=row.started_by,
        is_judging=row.against_id is not None,
    )

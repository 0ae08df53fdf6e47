"""Rounds and runs. The run row is also the job: it is queued, claimed, kept alive and released."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, literal, select

from evalcore.domain.benchmarks import Benchmark, Plan
from evalcore.domain.datasets import Dataset
from evalcore.domain.errors import NotFoundError
from evalcore.domain.results import Run, Status, Summary
from evalcore.domain.tracks import RecordedTrack, Track, parse_track
from evalcore.store import results, summaries
from evalcore.store.cases import runnable
from evalcore.store.database import insert_row
from evalcore.store.executors import is_alive
from evalcore.store.tables import cases, now, round_cases, rounds, runs

_OPEN = ("queued", "running")
# A run that kills its worker every time must not be taken up for ever.
_MOST_TAKEOVERS = 3


def create_round(
    db: Connection,
    benchmark: Benchmark,
    dataset: Dataset,
    plan: Plan,
    tracks: Sequence[Track],
    executor: str | None,
) -> list[int]:
    """Freeze the cases and queue a run for each track, for `executor` or else the app's worker."""
    round_id = insert_row(
        db,
        rounds,
        benchmark_id=benchmark.id,
        benchmark_name=benchmark.name,
        dataset_name=dataset.name,
        dataset_revision=dataset.revision,
        plan=plan.stored(),
        created_at=now(),
    )
    frozen = select(literal(round_id), cases.c.position, cases.c.id).where(*runnable(dataset.id))
    db.execute(round_cases.insert().from_select(round_cases.c.keys(), frozen.order_by(cases.c.position)))
    count, trials = db.execute(
        select(func.count(), func.sum(cases.c.trials)).where(*runnable(dataset.id))
    ).one()
    return [
        insert_row(
            db,
            runs,
            round_id=round_id,
            track_id=track.id,
            track_name=track.name,
            track_version=track.published.number,
            colour=track.id,
            spec=track.published.spec.stored(),
            total=trials
            if isinstance(track.published.spec, RecordedTrack)
            else count * plan.settings.iterations,
            **_queued_for(executor),
        )
        for track in tracks
    ]


def listed(db: Connection, *, benchmark_id: int | None = None, ids: Sequence[int] | None = None) -> list[Run]:
    """The newest round first, and its runs in the order of the benchmark's tracks."""
    of_round = (
        rounds.c[name] for name in ("benchmark_id", "benchmark_name", "dataset_name", "plan", "created_at")
    )
    query = select(runs, *of_round).join(rounds).order_by(runs.c.round_id.desc(), runs.c.id)
    if benchmark_id is not None:
        query = query.where(rounds.c.benchmark_id == benchmark_id)
    if ids is not None:
        query = query.where(runs.c.id.in_([one for one in ids if 0 < one < 2**31]))
    return [_run(db, row) for row in db.execute(query).all()]


def get(db: Connection, run_id: int) -> Run:
    if found := listed(db, ids=[run_id]):
        return found[0]
    raise NotFoundError(f"There is no run {run_id}.")


def waiting_for_worker(db: Connection) -> list[int]:
    rows = db.execute(select(runs).where(runs.c.for_worker, runs.c.status.in_(_OPEN)).order_by(runs.c.id))
    return [row.id for row in rows if row.executor is None or _status(row) == "interrupted"]


def requeue(db: Connection, run_id: int, executor: str | None) -> None:
    _update(db, runs.c.id == run_id, **_queued_for(executor))


def claim(db: Connection, run_id: int, executor: str) -> bool:
    """Take a run unless someone alive has it, and reopen its conversations that ended in error."""
    row = db.execute(select(runs).where(runs.c.id == run_id).with_for_update()).first()
    if row is None or row.status not in _OPEN:
        return False
    is_takeover = _status(row) == "interrupted"
    if not (is_takeover or (row.status == "queued" and row.executor in (None, executor))):
        return False
    values = {"status": "running", "executor": executor, "summary": None, "heartbeat_at": now()}
    _update(db, runs.c.id == run_id, takeovers=row.takeovers + is_takeover, **values)
    if row.stop_requested:
        release(db, run_id, executor, "stopped")
    elif row.takeovers + is_takeover > _MOST_TAKEOVERS:
        release(db, run_id, executor, "failed", "The worker kept dying on this run. It may be out of memory.")
    else:
        results.reopen_errors(db, run_id)
        return True
    return False


def beat(db: Connection, run_id: int, executor: str, message: str) -> bool | None:
    """Whether a stop was asked for, or None if the run is no longer this executor's."""
    statement = runs.update().where(runs.c.id == run_id, runs.c.executor == executor)
    stop: bool | None = db.scalar(
        statement.values(heartbeat_at=now(), message=message).returning(runs.c.stop_requested)
    )
    return stop


def release(db: Connection, run_id: int, executor: str, status: Status, message: str = "") -> None:
    summary = get(db, run_id).summary.stored()
    owned = (runs.c.id == run_id) & (runs.c.executor == executor)
    _update(db, owned, status=status, message=message, executor=None, summary=summary)


def request_stop(db: Connection, run_id: int) -> None:
    _update(db, (runs.c.id == run_id) & runs.c.status.in_(_OPEN), stop_requested=True)


def delete(db: Connection, run_id: int) -> None:
    db.execute(runs.delete().where(runs.c.id == run_id))
    db.execute(rounds.delete().where(~exists().where(runs.c.round_id == rounds.c.id)))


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


def _update(db: Connection, condition: ColumnElement[bool], **values: Any) -> None:
    db.execute(runs.update().where(condition).values(values))


def _status(row: Row[Any]) -> Status:
    status: Status = row.status
    if status not in _OPEN:
        return status
    if row.executor and not is_alive(row.executor, row.heartbeat_at):
        return "interrupted"
    return "stopping" if row.stop_requested else status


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
        summary=Summary.model_validate_json(row.summary)
        if row.summary
        else summaries.of_run(db, row.id, row.total, plan),
        created_at=row.created_at,
    )

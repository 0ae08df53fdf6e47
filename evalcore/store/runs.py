"""Runs. Each has one task, which holds its status, spending and summary."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from evalcore.domain.errors import NotFoundError
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.decisions import Decision
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.summaries import Summary
from evalcore.domain.runs.tasks import Status
from evalcore.domain.tracks.tracks import ModelTrack, TrackSpec, parse_track
from evalcore.store import datasets, summaries
from evalcore.store.tables import connections, rounds, runs, tasks, turns
from evalcore.store.tasks import OPEN, of_runs, status_of
from evalcore.store.tasks import request_stop as stop_tasks
from evalcore.store.tasks import update as update_tasks

_ROUNDING_DOLLARS = 1e-7
_ANSWERS_FOR_A_MEAN = 2000

_of_interrupted: dict[object, Summary] = {}


def listed(
    db: Connection,
    *,
    benchmark_id: int | None = None,
    ids: Sequence[int] | None = None,
    origin_id: int | None = None,
    after_id: int | None = None,
    with_unlisted: bool = False,
) -> list[Run]:
    """The newest round first, and its runs in the order of the benchmark's tracks."""
    of_round = (
        rounds.c[name]
        for name in (
            "benchmark_id",
            "benchmark_name",
            "dataset_name",
            "plan",
            "created_at",
            "kinds",
            "case_stamp",
            "decision",
        )
    )
    of_task = (column for column in tasks.c if column is not tasks.c.id)
    query = (
        select(runs, *of_round, *of_task, tasks.c.id.label("task_id"))
        .select_from(runs)
        .join(rounds)
        .join(tasks)
    )
    query = query.order_by(runs.c.round_id.desc(), runs.c.id)
    if benchmark_id is not None:
        query = query.where(rounds.c.benchmark_id == benchmark_id)
    if origin_id is not None:
        query = query.where(func.coalesce(runs.c.origin_id, runs.c.id) == origin_id)
    if after_id is not None:
        query = query.where(runs.c.id > after_id)
    if ids is None and not with_unlisted:
        query = query.where(runs.c.against_id.is_(None))
    if ids is not None:
        query = query.where(runs.c.id.in_([run_id for run_id in ids if 0 < run_id < 2**31]))
    return [_run(db, row) for row in db.execute(query).all()]


def of_round(db: Connection, round_id: int) -> list[int]:
    return list(db.scalars(select(runs.c.id).where(runs.c.round_id == round_id)))


def get(db: Connection, run_id: int) -> Run:
    if found := listed(db, ids=[run_id]):
        return found[0]
    raise NotFoundError(f"There is no run {run_id}.")


def judging(db: Connection, baseline: Run, candidate: Run) -> list[Run]:
    """The runs of pairwise judges on these two sets of answers, the one last asked for first."""
    is_theirs = (runs.c.against_id == baseline.answers_id) & (runs.c.origin_id == candidate.answers_id)
    return [
        get(db, run_id)
        for run_id in db.scalars(
            select(runs.c.id).join(tasks).where(is_theirs).order_by(tasks.c.heartbeat_at.desc())
        ).all()
    ]


def trials(db: Connection, run: Run) -> list[Run]:
    """The runs of drafts that were meant to improve on this one, newest first."""
    is_trial = (runs.c.against_id == run.answers_id) & runs.c.origin_id.is_(None)
    return listed(db, ids=db.scalars(select(runs.c.id).where(is_trial)).all())


def stamp(db: Connection, run_ids: Sequence[int]) -> object:
    """Of these runs, of pairwise judges, of the finished runs of a history, and of labels and prices."""
    matters = runs.c.id.in_(run_ids) | runs.c.against_id.is_not(None) | (tasks.c.status == "finished")
    columns = (runs.c.id, runs.c.edits, runs.c.is_draft, tasks.c.status, tasks.c.heartbeat_at)
    query = select(*columns).join(tasks).where(matters)
    of_rounds = db.scalars(select(runs.c.round_id).distinct().where(runs.c.id.in_(run_ids))).all()
    labels = sorted(datasets.behind_round(db, round_id) for round_id in of_rounds)
    prices = db.scalars(select(connections.c.body).order_by(connections.c.name)).all()
    return tuple(map(tuple, db.execute(query.order_by(runs.c.id)))), labels, prices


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


def note_review(db: Connection, run: Run) -> None:
    """Bring the kept summary up to date. That of a run under way is its executor's business."""
    is_at_rest = (tasks.c.id == run.task_id) & tasks.c.result.is_not(None) & (tasks.c.status != "running")
    update_tasks(db, is_at_rest, result=summaries.after_review(db, run).stored())
    note_edit(db, run.id)


def note_edit(db: Connection, run_id: int) -> None:
    _update(db, runs.c.id == run_id, edits=runs.c.edits + 1)


def keep_summaries(db: Connection) -> None:
    """For the runs at rest that have none: they have just ended, or a migration has dropped it."""
    lacks_one = tasks.c.run_id.is_not(None) & tasks.c.result.is_(None) & tasks.c.status.not_in(OPEN)
    for run_id in db.scalars(select(tasks.c.run_id).where(lacks_one)).all():
        update_tasks(db, tasks.c.run_id == run_id, result=get(db, run_id).summary.stored())


def note_progress(
    db: Connection, run_id: int, evaluation_cost: float | None, columns_read: Iterable[str]
) -> None:
    _update(
        db,
        runs.c.id == run_id,
        evaluation_cost=evaluation_cost,
        columns_read=json.dumps(sorted(columns_read)),
    )


def annotate(db: Connection, run_id: int, label: str, note: str) -> None:
    _update(db, runs.c.id == run_id, label=label, note=note, edits=runs.c.edits + 1)


def request_stop(db: Connection, run_ids: Sequence[int]) -> None:
    stop_tasks(db, of_runs(db, run_ids))
    keep_summaries(db)


def delete(db: Connection, run_id: int) -> None:
    db.execute(runs.delete().where(runs.c.id == run_id))
    # A pairwise judge's rulings and a draft's trials go with the last run of either set of answers.
    held = db.scalars(
        select(func.coalesce(runs.c.origin_id, runs.c.id)).where(runs.c.against_id.is_(None))
    ).all()
    is_orphan = runs.c.against_id.not_in(held) | runs.c.origin_id.not_in(held)
    db.execute(runs.delete().where(runs.c.against_id.is_not(None), is_orphan))
    db.execute(rounds.delete().where(~exists().where(runs.c.round_id == rounds.c.id)))


def _update(db: Connection, condition: ColumnElement[bool], **values: Any) -> None:
    db.execute(runs.update().where(condition).values(values))


def _summary(db: Connection, row: Row[Any], plan: Plan, status: Status) -> Summary:
    if status == "interrupted":
        # Nobody will store its summary, and it stands still until it is resumed or reviewed.
        state = (row.id, row.executor, row.heartbeat_at, row.edits)
        summary = _of_interrupted.get(state) or summaries.of_run(db, row.id, row.total, plan)
        _of_interrupted[state] = summary
    elif not row.result:
        summary = summaries.of_run(db, row.id, row.total, plan)
    else:
        summary = Summary.model_validate_json(row.result)
        if row.status == "running":
            summary = summaries.with_present_counts(db, row.id, summary)
    # Half-done turns and replies without an answer are no stored turns, but they were billed.
    billed = row.spent - row.evaluation_cost + summary.reused_cost if row.evaluation_cost is not None else 0
    of_turns = summary.cost if summary.median_latency_ms is not None else summary.cost or 0
    is_short = of_turns is not None and billed > of_turns + _ROUNDING_DOLLARS
    return summary.but(cost=billed) if is_short else summary


def _run(db: Connection, row: Row[Any]) -> Run:
    plan, status = Plan.model_validate_json(row.plan), status_of(row)
    # A round with only a budget takes stock when it pauses, which is outdated once it goes on.
    has_decision = plan.settings.decide or status == "paused"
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
        kind=row.kind,
        task_id=row.task_id,
        is_listed=row.against_id is None,
        reached=row.reached,
        not_asked=row.not_asked,
        decision=Decision.model_validate_json(row.decision) if row.decision and has_decision else None,
    )

"""Totals over a run's results, and the per-case figures that comparing needs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, select

from evalcore.domain.benchmarks import Plan
from evalcore.domain.results import MetricSummary, Summary
from evalcore.store.tables import cases, conversations, round_cases, scores, turns


def of_run(db: Connection, run_id: int, total: int, plan: Plan) -> Summary:
    verdicts: list[Any] = [
        _count(conversations.c.verdict == verdict) for verdict in ("pass", "fail", "error", "needs_review")
    ]
    passed, failed, errors, needs_review = db.execute(
        select(*verdicts).where(conversations.c.run_id == run_id)
    ).one()
    usage = db.execute(
        select(
            *(
                _sum_if_all_known(turns.c[name]).label(name)
                for name in ("input_tokens", "output_tokens", "cost")
            ),
            _count(turns.c.cut_off).label("cut_off"),
            func.count(turns.c.latency_ms).label("timed"),
        ).where(turns.c.run_id == run_id)
    ).one()
    return Summary(
        total=total,
        passed=passed,
        failed=failed,
        errors=errors,
        needs_review=needs_review,
        metrics={metric.name: MetricSummary() for metric in plan.metrics} | _metrics(db, run_id),
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost=usage.cost,
        median_latency_ms=_median_latency(db, run_id, usage.timed),
        cut_off=usage.cut_off,
    )


def first_error(db: Connection, run_id: int) -> str | None:
    failed = select(conversations.c.error).where(
        conversations.c.run_id == run_id, conversations.c.error.is_not(None)
    )
    error: str | None = db.scalar(failed.limit(1))
    return error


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


def case_means(db: Connection, run_id: int, name: str) -> Sequence[tuple[int, float]]:
    """Each case's position and its mean of one value."""
    query = select(scores.c.position, func.avg(scores.c.value)).group_by(scores.c.position)
    scored = query.where(scores.c.run_id == run_id, scores.c.name == name, scores.c.value.is_not(None))
    return [(position, mean) for position, mean in db.execute(scored).all()]


def _count(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count(case((condition, 1)))


def _sum_if_all_known(column: ColumnElement[Any]) -> ColumnElement[Any]:
    # A sum that leaves out some turns would pass for the whole.
    return case((func.count(column) == func.count(), func.sum(column)))


def _metrics(db: Connection, run_id: int) -> dict[str, MetricSummary]:
    # A conversation counts once, however many turns it has.
    each = (
        select(
            scores.c.name,
            func.avg(scores.c.value).label("value"),
            func.min(case((scores.c.status == "error", scores.c.reason))).label("error"),
        )
        .where(scores.c.run_id == run_id)
        .group_by(scores.c.position, scores.c.iteration, scores.c.name)
        .subquery()
    )
    totals = (
        func.avg(each.c.value),
        func.count(each.c.value),
        func.count(each.c.error),
        func.min(each.c.error),
    )
    return {
        name: MetricSummary(mean=mean, scored=scored, errors=errors, first_error=error)
        for name, mean, scored, errors, error in db.execute(
            select(each.c.name, *totals).group_by(each.c.name)
        )
    }


def _median_latency(db: Connection, run_id: int, timed: int) -> float | None:
    if not timed:
        return None
    ordered = select(turns.c.latency_ms).where(turns.c.run_id == run_id, turns.c.latency_ms.is_not(None))
    middle: Sequence[float] = db.scalars(
        ordered.order_by(turns.c.latency_ms).offset((timed - 1) // 2).limit(2 - timed % 2)
    ).all()
    return sum(middle) / len(middle)

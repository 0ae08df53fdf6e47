"""Totals over a run's results."""

from collections import Counter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Float, Table, and_, case, exists, func, select

from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import RETRIED
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.summaries import CONFUSED_WITH, MetricSummary, Summary, quantile
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.repeats import reliability
from evalcore.store.positions import same_key
from evalcore.store.tables import OPEN, conversations, scores, turns

# With more, the answers are not labels, and a matrix of them would be of no use.
_MOST_CLASSES = 500
_STRAY_LABELS = 5
_OTHER = "(other)"
# Within a JSON text the quotes would be escaped, so only the key matches.
IS_RETRIED = turns.c.extras.contains(f'"{RETRIED}":[', autoescape=True)

_HAS_SCORE = exists().where(scores.c.run_id == conversations.c.run_id, same_key(scores, conversations))
# As `Conversation.is_unsure` has it.
IS_UNSURE = and_(
    conversations.c.person_verdict.is_(None),
    conversations.c.verdict.in_(["pass", "fail"]),
    _HAS_SCORE.where(scores.c.unsure, scores.c.passed.is_not(None)),
    ~_HAS_SCORE.where(~scores.c.unsure, ~scores.c.passed),
)


def of_run(db: Connection, run_id: int, total: int, plan: Plan) -> Summary:
    metric_set = MetricSet(plan.metrics)
    of_scores, of_turns = ([_is_counted(table)] * plan.settings.reuse for table in (scores, turns))
    metrics = {name: MetricSummary(metric=name) for name in metric_set.specs}
    metrics |= _metrics(db, run_id, metric_set, *of_scores)
    return Summary(
        total=total,
        metrics=metrics,
        figures=metric_set.figures(metrics),
        unsure=_unsure(db, run_id, metric_set),
        **_verdicts(db, run_id),
        **_usage(db, run_id, *of_turns),
    )


def _is_counted(table: Table) -> ColumnElement[bool]:
    """Reused answers wait as open conversations, and count only once their case is reached."""
    is_open = (conversations.c.run_id == table.c.run_id) & (conversations.c.verdict == OPEN)
    return ~exists().where(is_open, same_key(conversations, table))


def after_review(db: Connection, run: Run) -> Summary:
    """Works out again only what a person can change, so that reviewing a large run stays quick."""
    metric_set, metrics = MetricSet(run.plan.metrics), run.summary.metrics
    if rated := metric_set.of_type("rating"):
        metrics = metrics | _metrics(db, run.id, metric_set, scores.c.metric.in_(rated))
    return run.summary.but(
        metrics=metrics,
        figures=metric_set.figures(metrics),
        unsure=_unsure(db, run.id, metric_set),
        **_verdicts(db, run.id),
    )


def with_present_counts(db: Connection, run_id: int, earlier: Summary) -> Summary:
    """Of a large run under way, whose other figures take too long to work out for every reader."""
    return earlier.but(**_counts(db, run_id))


def first_error(db: Connection, run_id: int) -> str | None:
    failed = select(conversations.c.error).where(
        conversations.c.run_id == run_id, conversations.c.error.is_not(None)
    )
    error: str | None = db.scalar(failed.order_by(*conversations.primary_key).limit(1))
    return error


def count_where(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count(case((condition, 1)))


_COUNTED = {"passed": "pass", "failed": "fail", "errors": "error", "needs_review": "needs_review"}
_COUNTS = [count_where(conversations.c.verdict == verdict).label(name) for name, verdict in _COUNTED.items()]
_COUNTS.append(func.count(conversations.c.error).label("unanswered"))


def _counts(db: Connection, run_id: int) -> dict[str, Any]:
    return db.execute(select(*_COUNTS).where(conversations.c.run_id == run_id)).one()._asdict()


def _unsure(db: Connection, run_id: int, metric_set: MetricSet) -> int:
    if not any(scorer.is_local for scorer in metric_set.scorers.values()):
        return 0
    return db.scalar(select(count_where(IS_UNSURE)).where(conversations.c.run_id == run_id)) or 0


def _verdicts(db: Connection, run_id: int) -> dict[str, Any]:
    totals = (
        db.execute(
            select(
                *_COUNTS,
                count_where(conversations.c.scorer_verdict.in_(["pass", "fail"])).label("decided_by_metrics"),
                func.count(conversations.c.person_verdict).label("decided_by_people"),
                func.count(conversations.c.blind_verdict).label("blind_labels"),
                func.count(conversations.c.rating).label("rated"),
                func.avg(conversations.c.rating).label("rating"),
                func.max(conversations.c.iteration).label("iterations"),
            ).where(conversations.c.run_id == run_id)
        )
        .one()
        ._asdict()
    )
    is_repeated = (totals.pop("iterations") or 0) > 1
    return totals | {"reliability": _reliability(db, run_id) if is_repeated else {}}


def _reliability(db: Connection, run_id: int) -> dict[str, Figure]:
    verdict = conversations.c.verdict
    each = (
        select(
            count_where(verdict.in_(["pass", "fail"])).label("decided"),
            count_where(verdict == "pass").label("passed"),
        )
        .where(conversations.c.run_id == run_id)
        .group_by(conversations.c.position)
        .subquery()
    )
    counts = db.execute(select(each.c.decided, each.c.passed, func.count()).group_by(*each.c))
    return reliability({(decided, passed): count for decided, passed, count in counts})


def _usage(db: Connection, run_id: int, *conditions: ColumnElement[bool]) -> dict[str, Any]:
    # A sum that leaves out some turns would pass for the whole.
    sums = (
        case((func.count(turns.c[name]) == func.count(), func.sum(turns.c[name]))).label(name)
        for name in ("input_tokens", "output_tokens", "cost")
    )
    own = and_(turns.c.run_id == run_id, *conditions)
    counts = (count_where(turns.c.cut_off).label("cut_off"), count_where(IS_RETRIED).label("retried"))
    is_reused = turns.c.first_answered_at.is_not(None)
    reuse = (
        count_where(is_reused & (turns.c.number == 1)).label("reused"),
        func.coalesce(func.sum(case((is_reused, turns.c.cost))), 0).label("reused_cost"),
        func.min(turns.c.first_answered_at).label("first_answered_at"),
    )
    usage = db.execute(select(*sums, *counts, *reuse).where(own)).one()
    latencies = sorted(db.scalars(select(turns.c.latency_ms).where(own, turns.c.latency_ms.is_not(None))))
    return usage._asdict() | {
        "median_latency_ms": quantile(latencies, 0.5),
        "p95_latency_ms": quantile(latencies, 0.95),
    }


def _metrics(
    db: Connection, run_id: int, metric_set: MetricSet, *conditions: ColumnElement[bool]
) -> dict[str, MetricSummary]:
    # A conversation counts once, however many turns it has, unless the value is pooled.
    each = (
        select(
            scores.c.name,
            func.min(scores.c.metric).label("metric"),
            func.avg(scores.c.value).label("value"),
            func.sum(scores.c.value * scores.c.weight).label("weighted"),
            func.sum(scores.c.weight).label("weight"),
            func.min(case((scores.c.status == "error", scores.c.reason))).label("error"),
        )
        .where(scores.c.run_id == run_id, *conditions)
        .group_by(scores.c.position, scores.c.iteration, scores.c.name)
        .subquery()
    )
    totals = select(
        each.c.name,
        func.min(each.c.metric).label("metric"),
        func.coalesce(
            func.sum(each.c.weighted) / func.nullif(func.sum(each.c.weight), 0, type_=Float),
            func.avg(each.c.value),
        ).label("mean"),
        (func.count(each.c.weight) > 0).label("is_pooled"),
        func.count(each.c.value).label("scored"),
        count_where(each.c.value == 1).label("ones"),
        func.count(each.c.error).label("errors"),
        func.min(each.c.error).label("first_error"),
    ).group_by(each.c.name)
    found = {}
    # Sorted here, as databases order text differently.
    for row in sorted(db.execute(totals), key=lambda row: row.name):
        parts = row._asdict()
        name = parts.pop("name")
        if name in metric_set.scorers and metric_set.scorers[name].has_confusion:
            parts["confusion"] = _confusion(db, run_id, name)
        found[name] = MetricSummary(**parts)
    return found


def _confusion(db: Connection, run_id: int, name: str) -> list[tuple[str, str, int]]:
    query = select(scores.c.text, func.count()).group_by(scores.c.text)
    rows = db.execute(
        query.where(scores.c.run_id == run_id, scores.c.name == name, scores.c.text.is_not(None))
    )
    pairs: list[Any] = [(*text.partition(CONFUSED_WITH)[::2], count) for text, count in sorted(rows)]
    classes = {expected for expected, _, _ in pairs}
    if len(classes) > _MOST_CLASSES:
        return []
    strays: Counter[str] = Counter()
    for _, given, count in pairs:
        strays[given] += count * (given not in classes)
    shown = classes | {label for label, _ in strays.most_common(_STRAY_LABELS)}
    cells: Counter[tuple[str, str]] = Counter()
    for expected, given, count in pairs:
        cells[expected, given if given in shown else _OTHER] += count
    return [(*pair, count) for pair, count in sorted(cells.items())]

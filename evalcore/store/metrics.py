"""Saved metrics."""

from sqlalchemy import Connection, select

from evalcore.domain.metrics.metrics import Metric, MetricSpec
from evalcore.domain.runs.benchmarks import Benchmark
from evalcore.scorers import are_alike, as_set, completed
from evalcore.store.inserting import insert_row
from evalcore.store.tables import metrics


def listed(db: Connection) -> list[Metric]:
    rows = db.execute(select(metrics).order_by(metrics.c.id))
    return [Metric(row.id, completed(MetricSpec.model_validate_json(row.spec))) for row in rows]


def of_benchmark(db: Connection, benchmark: Benchmark) -> list[MetricSpec]:
    rows = db.execute(select(metrics).where(metrics.c.id.in_(benchmark.metric_ids)))
    specs = {row.id: completed(MetricSpec.model_validate_json(row.spec)) for row in rows}
    return [specs[metric_id] for metric_id in benchmark.metric_ids]


def find_or_create(db: Connection, spec: MetricSpec) -> int:
    wanted = completed(spec)
    same = next((metric for metric in listed(db) if are_alike(metric.spec, wanted)), None)
    return same.id if same else insert_row(db, metrics, spec=as_set(spec).stored())


def update(db: Connection, metric_id: int, spec: MetricSpec) -> None:
    db.execute(metrics.update().where(metrics.c.id == metric_id).values(spec=as_set(spec).stored()))


def delete(db: Connection, metric_id: int) -> None:
    db.execute(metrics.delete().where(metrics.c.id == metric_id))

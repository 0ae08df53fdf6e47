"""Saved metrics."""

from typing import Any

from evalcore.domain.cases import Case, Expected, Mission, Step
from evalcore.domain.errors import InputError
from evalcore.domain.metrics import Metric, MetricSpec, Score
from evalcore.engine.jobs import TryMetric
from evalcore.scorers import parse_metrics, scorer_for
from evalcore.store import benchmarks, metrics
from evalcore.workspace.home import Home


def metric_spec(metric_type: str, name: str | None, options: dict[str, Any]) -> MetricSpec:
    return parse_metrics([{"type": metric_type, "name": name, **options}])[0]


class Metrics:
    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> list[Metric]:
        with self._home.database.read() as db:
            return metrics.listed(db)

    def create(self, metric_type: str, name: str | None = None, **options: Any) -> Metric:
        spec = metric_spec(metric_type, name, options)
        with self._home.database.write() as db:
            return Metric(metrics.find_or_create(db, spec), spec)

    def update(self, metric: Metric, spec: MetricSpec) -> None:
        """Past runs keep the metric as it was."""
        with self._home.database.write() as db:
            namesakes = {other.id for other in metrics.listed(db) if other.spec.name == spec.name} - {
                metric.id
            }
            for benchmark in benchmarks.listed(db):
                if metric.id in benchmark.metric_ids and namesakes & set(benchmark.metric_ids):
                    raise InputError(
                        f"The benchmark '{benchmark.name}' already has a metric named '{spec.name}'."
                    )
            metrics.update(db, metric.id, spec)

    def delete(self, metric: Metric) -> None:
        with self._home.database.write() as db:
            benchmarks.refuse_if_used(db, "metric", lambda benchmark: metric.id in benchmark.metric_ids)
            metrics.delete(db, metric.id)

    def try_on(self, spec: MetricSpec, expected: str, output: str) -> list[Score]:
        step = Step(input="(not given)", expected=Expected(answers=(expected,), phrases=(expected,)))
        case = Case(steps=(step,), mission=Mission() if scorer_for(spec).judges else None)
        return [Score(**score) for score in self._home.do(TryMetric(metric=spec, case=case, output=output))]

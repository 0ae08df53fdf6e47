"""Saved metrics."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import Metric, MetricSpec, Score
from evalcore.domain.runs.benchmarks import Benchmark
from evalcore.engine.short_tasks import TryMetric
from evalcore.formats.runs.benchmark_file import with_prompt_files
from evalcore.scorers import parse_metrics
from evalcore.store import benchmarks, metrics
from evalcore.tracks.function import function_track
from evalcore.workspace.engine_bridge import perform
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.team.access import needs

MetricEntry = str | Mapping[str, Any] | MetricSpec


def metric_spec(metric_type: str, name: str | None, options: dict[str, Any]) -> MetricSpec:
    return parse_metrics([{"type": metric_type, "name": name, **options}])[0]


def with_files(entry: Mapping[str, Any], folder: Path, *, is_metric: bool = True) -> dict[str, Any]:
    """A track's or a metric's entry, with its prompts and its function loaded from `folder`."""
    code = entry.get("function") and function_track(entry["function"], folder, with_module=is_metric).plain()
    return {**with_prompt_files(entry, folder), **(code or {})}


def read_metrics(entries: Sequence[MetricEntry], folder: Path) -> list[MetricSpec]:
    """For files and Python, which alone may name code."""
    return parse_metrics(
        [with_files(entry, folder) if isinstance(entry, Mapping) else entry for entry in entries]
    )


@needs("editor")
class Metrics:
    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> list[Metric]:
        with self._home.database.read() as db:
            return metrics.listed(db)

    def of(self, benchmark: Benchmark) -> list[MetricSpec]:
        with self._home.database.read() as db:
            return metrics.of_benchmark(db, benchmark)

    def create(self, metric_type: str, name: str | None = None, **options: Any) -> Metric:
        spec = metric_spec(
            metric_type, name, with_files(options, Path.cwd()) if self._home.loads_code else options
        )
        self._home.access.require_allowed_destinations(spec := without_query_keys(self._home, spec))
        with self._home.database.write() as db:
            return Metric(metrics.find_or_create(db, spec), spec)

    def update(self, metric: Metric, spec: MetricSpec) -> None:
        """Past runs keep the metric as it was."""
        self._home.access.require_allowed_destinations(spec := without_query_keys(self._home, spec))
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

    def try_on(self, spec: MetricSpec, **example: str) -> list[Score]:
        self._home.access.require_allowed_destinations(spec)
        return [Score(**score) for score in perform(self._home, TryMetric(metric=spec, example=example))]

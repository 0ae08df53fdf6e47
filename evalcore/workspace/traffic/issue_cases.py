"""Making a case of an issue in real traffic, in a benchmark that checks it."""

from collections.abc import Sequence
from typing import NamedTuple

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Benchmark
from evalcore.domain.tracks.tracks import Track
from evalcore.domain.traffic.operations import Issue
from evalcore.scorers.suggestion import missing_metrics, suggested_metrics
from evalcore.workspace import Workspace


class AddedCase(NamedTuple):
    dataset: Dataset
    # The track's benchmark on that dataset, and the metrics that it was given to check the case.
    benchmark: Benchmark | None
    new_metrics: Sequence[MetricSpec]


def track_of(workspace: Workspace, agent: str) -> Track | None:
    """The track with an agent's name, if this person may edit it. One made in the app comes first."""
    namesakes = [
        track for track in workspace.tracks.all() if track.name == agent and workspace.access.may_edit(track)
    ]
    return min(namesakes, key=lambda track: bool(track.benchmark), default=None)


def benchmarks_of(workspace: Workspace, track: Track | None) -> dict[str, Benchmark]:
    """By the names of their datasets."""
    return {
        workspace.datasets.get(benchmark.dataset_id).name: benchmark
        for benchmark in workspace.benchmarks.all()
        if track and track.id in benchmark.track_ids
    }


def add_case(
    workspace: Workspace, issue: Issue, dataset_name: str, asked: str, expected: str, phrases: Sequence[str]
) -> AddedCase:
    benchmark = benchmarks_of(workspace, track_of(workspace, issue.agent)).get(dataset_name)
    step = {
        "input": asked,
        "expected": {"answers": [expected] if expected.strip() else [], "phrases": phrases},
    }
    labels: dict[str, object] = {
        "title": f"From real traffic ({f'{issue.tool} {issue.code}'.strip() or issue.kind})",
        "source": f"operations, turn {issue.turn_id}",
    }
    # A benchmark that filters by category or tag must not leave the new case out.
    if benchmark:
        labels |= {
            "category": "".join(benchmark.settings.categories[:1]),
            "tags": benchmark.settings.tags[:1],
        }
    case = Case.parse({"steps": [step], **labels})
    dataset = workspace.datasets.find_or_create(dataset_name)
    workspace.cases.add(dataset, case)
    if benchmark is None or benchmark.from_file:
        return AddedCase(dataset, benchmark, ())
    if missing := missing_metrics([case], workspace.metrics.of(benchmark)):
        workspace.benchmarks.add_metrics(benchmark, missing)
    return AddedCase(dataset, benchmark, missing)


def new_benchmark(workspace: Workspace, track: Track, dataset: Dataset) -> Benchmark:
    return workspace.benchmarks.save(
        workspace.benchmarks.unused_name(dataset.name),
        dataset_id=dataset.id,
        track_ids=[track.id],
        metric_specs=suggested_metrics(workspace.cases.sample(dataset)),
    )

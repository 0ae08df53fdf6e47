"""Runs and comparisons."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from evalcore.api.common import Json, OpenWorkspace, Paging, file
from evalcore.api.set_up_routes import benchmark_of, metric_specs
from evalcore.domain.runs.benchmarks import Start
from evalcore.domain.runs.results import Verdict
from evalcore.domain.runs.runs import Run
from evalcore.domain.value import Value
from evalcore.workspace import Workspace

router = APIRouter()

_POLL_SECONDS = 0.2


class Resumption(Value):
    budget: float | None = Field(default=None, gt=0, description="A new budget for a paused round.")
    to_the_end: bool = Field(default=False, description="Also ask the cases that its question did not need.")


class Scoring(Value):
    metrics: list[int | str | dict[str, Any]] | None = Field(
        default=None, description="Left out, the benchmark's."
    )


def _records(workspace: Workspace, runs: Sequence[Run]) -> list[Json]:
    return [readiness.to_dict() for readiness in workspace.runs.readiness_of(runs)]


def _record(workspace: Workspace, run: Run | int) -> Json:
    return _records(workspace, [workspace.runs.get(run)])[0]


@router.post("/benchmarks/{benchmark}/runs", tags=["Runs"], status_code=202)
def start_benchmark(workspace: OpenWorkspace, benchmark: str, body: Start | None = None) -> Json:
    """Queues a run for each track."""
    return {"runs": _records(workspace, workspace.runs.start(benchmark_of(workspace, benchmark).id, body))}


@router.get("/runs", tags=["Runs"])
def list_runs(workspace: OpenWorkspace, paging: Paging, benchmark: str | None = None) -> Json:
    runs = workspace.runs.all(benchmark_of(workspace, benchmark).id if benchmark else None)
    return paging.page("runs", _records(workspace, paging.part(runs)), len(runs))


@router.get("/runs/{run}", tags=["Runs"])
def get_run(workspace: OpenWorkspace, run: int, wait: Annotated[float, Query(ge=0, le=60)] = 0) -> Json:
    """Its status and metrics. With `wait`, the reply comes when it ends or after that many seconds."""
    deadline = time.monotonic() + wait
    while time.monotonic() < deadline and workspace.runs.get(run).is_active:
        time.sleep(_POLL_SECONDS)
    return _record(workspace, run)


@router.post("/runs/{run}/stop", tags=["Runs"], status_code=202)
def stop_run(workspace: OpenWorkspace, run: int) -> Json:
    workspace.runs.stop(workspace.runs.get(run))
    return _record(workspace, run)


@router.post("/runs/{run}/resume", tags=["Runs"], status_code=202)
def resume_run(workspace: OpenWorkspace, run: int, body: Resumption | None = None) -> Json:
    return _record(workspace, workspace.runs.resume(run, **(body or Resumption()).model_dump())[0])


@router.post("/runs/{run}/restart", tags=["Runs"], status_code=202)
def restart_run(workspace: OpenWorkspace, run: int) -> Json:
    """Queues a new run of the same track version on the same cases."""
    return _record(workspace, workspace.runs.restart(run))


@router.post("/runs/{run}/score", tags=["Runs"], status_code=202)
def score_run_again(workspace: OpenWorkspace, run: int, body: Scoring | None = None) -> Json:
    """Queues a new run that scores this one's answers."""
    metrics = metric_specs(workspace, body.metrics) if body and body.metrics is not None else None
    return _record(workspace, *workspace.runs.score_again(run, metrics=metrics))


@router.delete("/runs/{run}", tags=["Runs"], status_code=204)
def delete_run(workspace: OpenWorkspace, run: int) -> None:
    workspace.runs.delete(run)


@router.get("/runs/{run}/rows", tags=["Runs"])
def list_rows(workspace: OpenWorkspace, run: int, paging: Paging, verdict: Verdict | None = None) -> Json:
    page = workspace.runs.records(run, verdict, paging.offset, paging.limit)
    return paging.page("rows", page.items, page.total)


@router.get("/runs/{run}/export", tags=["Runs"])
def export_run(
    workspace: OpenWorkspace, run: int, format: Literal["json", "csv", "xlsx"] = "json"
) -> Response:
    return file(workspace.runs.export(run, format), f"run-{run}", format)


@router.get("/runs/{run}/explanation", tags=["Runs"])
def explain_run(workspace: OpenWorkspace, run: int, against: int | None = None) -> Json:
    """Why its cases fail or, against a baseline, why they regressed."""
    return workspace.explain(run, against).to_dict()


@router.get("/comparisons", tags=["Comparisons"])
def compare(workspace: OpenWorkspace, baseline: int, candidate: Annotated[list[int], Query()]) -> Json:
    return {
        "comparisons": [
            comparison.to_dict() for comparison in workspace.compare(baseline, *dict.fromkeys(candidate))
        ]
    }


@router.get("/comparisons/report", tags=["Comparisons"])
def report(
    workspace: OpenWorkspace,
    baseline: int,
    candidate: Annotated[list[int] | None, Query()] = None,
    format: Literal["html", "md", "csv", "xlsx"] = "html",
    with_text: bool = True,
) -> Response:
    others = dict.fromkeys(candidate or ())
    return file(
        workspace.comparing.report(baseline, *others, file_format=format, with_text=with_text),
        "report",
        format,
    )

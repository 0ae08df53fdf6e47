"""Connections, tracks, metrics and benchmarks."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import Field

from evalcore.api.common import Json, OpenWorkspace, Paging, found, refuse_own_access
from evalcore.api.data_routes import dataset_of
from evalcore.domain.metrics.metrics import Metric, MetricSpec
from evalcore.domain.runs.benchmarks import Benchmark, Settings
from evalcore.domain.tracks.connections import Connection, Price
from evalcore.domain.tracks.tracks import Track, TrackSpec, parse_track
from evalcore.domain.value import Name, Value
from evalcore.scorers import catalogue, parse_metrics, scorer_for
from evalcore.workspace import Workspace

router = APIRouter()

TrackBody = Annotated[
    Json, Body(examples=[{"name": "ours", "connection": "Ours", "model": "llama3", "system": "Be brief."}])
]
MetricBody = Annotated[Json, Body(examples=[{"type": "number_match", "name": "total", "tolerance": 0.01}])]


class NewConnection(Value):
    name: Name
    address: str | None = None
    provider: str | None = None
    key: str = Field(default="", description="It is never given back.")
    serves_models: bool = Field(default=True, description="False for the server of an agent or of tools.")
    prices: dict[str, Price] = Field(
        default_factory=dict, description="Dollars for a million tokens, by model."
    )


class Publication(Value):
    note: str


class NewSharing(Value):
    owner: str | None
    co_editors: list[str] = Field(default_factory=list)
    draft_is_open: bool = Field(default=False, description="Other editors can try its draft.")


class NewBenchmark(Settings):
    name: Name
    description: str = ""
    dataset: int | str
    tracks: list[int | str] = Field(description="Ids or names. The first is the baseline.")
    metrics: list[int | str | dict[str, Any]] = Field(
        default_factory=list,
        description="Saved metrics' ids or names, types, or entries as in a benchmark file.",
    )


def _connection(connection: Connection) -> Json:
    return connection.model_dump(include={"name", "address", "provider", "serves_models", "prices"}) | {
        "has_key": bool(connection.secret_name)
    }


def _track(track: Track) -> Json:
    published, draft = (
        version and {"version": version.number, **version.spec.plain()}
        for version in (track.published, track.draft)
    )
    return {
        "id": track.id,
        "name": track.name,
        "published": published,
        "draft": draft,
        "published_by": track.published.published_by,
        **track.sharing._asdict(),
    }


def _metric(metric: Metric) -> Json:
    return {
        "id": metric.id,
        "name": metric.spec.name,
        "type": metric.spec.type,
        "options": metric.spec.options,
    }


def _benchmark(benchmark: Benchmark) -> Json:
    parts = {"id": benchmark.id, "name": benchmark.name, "description": benchmark.description}
    members = {
        "dataset": benchmark.dataset_id,
        "tracks": benchmark.track_ids,
        "metrics": benchmark.metric_ids,
    }
    return parts | members | benchmark.settings.model_dump(mode="json")


def track_of(workspace: Workspace, key: str | int) -> Track:
    return found("track", key, workspace.tracks.all(), lambda track: track.name)


def benchmark_of(workspace: Workspace, key: str) -> Benchmark:
    return found("benchmark", key, workspace.benchmarks.all(), lambda benchmark: benchmark.name)


def _metric_of(workspace: Workspace, key: str | int) -> Metric:
    return found("metric", key, workspace.metrics.all(), lambda metric: metric.spec.name)


def _track_spec(options: Json) -> TrackSpec:
    refuse_own_access(
        spec := parse_track(
            {name: value for name, value in options.items() if name not in ("name", "version")}
        )
    )
    return spec


def metric_specs(workspace: Workspace, entries: list[Any]) -> list[MetricSpec]:
    """A type's name always means that type with its defaults."""
    is_new = [isinstance(entry, dict) or entry in catalogue() for entry in entries]
    given = [
        entry if new else _metric_of(workspace, entry).spec
        for entry, new in zip(entries, is_new, strict=True)
    ]
    specs = parse_metrics(given)
    for spec in (spec for spec, new in zip(specs, is_new, strict=True) if new):
        refuse_own_access(scorer_for(spec))
    return specs


@router.get("/connections", tags=["Connections"])
def list_connections(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("connections", workspace.connections.all(), _connection)


@router.post("/connections", tags=["Connections"], status_code=201)
def add_connection(workspace: OpenWorkspace, body: NewConnection) -> Json:
    workspace.connections.add(
        body.name,
        address=body.address,
        provider=body.provider,
        key=body.key,
        serves_models=body.serves_models,
    )
    workspace.connections.set_prices(body.name, body.prices)
    return _connection(workspace.connections.get(body.name))


@router.delete("/connections/{name:path}", tags=["Connections"], status_code=204)
def delete_connection(workspace: OpenWorkspace, name: str) -> None:
    workspace.connections.delete(name)


@router.get("/tracks", tags=["Tracks"])
def list_tracks(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("tracks", workspace.tracks.all(), _track)


@router.post("/tracks", tags=["Tracks"], status_code=201)
def create_track(workspace: OpenWorkspace, body: TrackBody) -> Json:
    """A name, and the options of a track in a benchmark file."""
    return _track(workspace.tracks.create(str(body.get("name") or ""), **_track_spec(body).plain()))


@router.get("/tracks/{track}", tags=["Tracks"])
def get_track(workspace: OpenWorkspace, track: str) -> Json:
    return _track(track_of(workspace, track))


@router.put("/tracks/{track}/draft", tags=["Tracks"])
def save_draft(workspace: OpenWorkspace, track: str, body: TrackBody) -> Json:
    return _track(
        workspace.tracks.save_draft(track_of(workspace, track), _track_spec(body), body.get("name"))
    )


@router.post("/tracks/{track}/publish", tags=["Tracks"])
def publish_draft(workspace: OpenWorkspace, track: str, body: Publication) -> Json:
    return _track(workspace.tracks.publish(track_of(workspace, track), body.note))


@router.put("/tracks/{track}/sharing", tags=["Tracks"])
def share_track(workspace: OpenWorkspace, track: str, body: NewSharing) -> Json:
    return _track(workspace.tracks.share(track_of(workspace, track), **body.model_dump()))


@router.delete("/tracks/{track}", tags=["Tracks"], status_code=204)
def delete_track(workspace: OpenWorkspace, track: str) -> None:
    workspace.tracks.delete(track_of(workspace, track))


@router.get("/metrics", tags=["Metrics"])
def list_metrics(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("metrics", workspace.metrics.all(), _metric)


@router.post("/metrics", tags=["Metrics"], status_code=201)
def create_metric(workspace: OpenWorkspace, body: MetricBody) -> Json:
    """As a metric in a benchmark file."""
    (spec,) = metric_specs(workspace, [body])
    return _metric(workspace.metrics.create(spec.type, spec.name, **spec.options))


@router.get("/metrics/{metric}", tags=["Metrics"])
def get_metric(workspace: OpenWorkspace, metric: str) -> Json:
    return _metric(_metric_of(workspace, metric))


@router.put("/metrics/{metric}", tags=["Metrics"])
def update_metric(workspace: OpenWorkspace, metric: str, body: MetricBody) -> Json:
    held = _metric_of(workspace, metric)
    workspace.metrics.update(held, *metric_specs(workspace, [{"name": held.spec.name} | body]))
    return _metric(_metric_of(workspace, held.id))


@router.delete("/metrics/{metric}", tags=["Metrics"], status_code=204)
def delete_metric(workspace: OpenWorkspace, metric: str) -> None:
    workspace.metrics.delete(_metric_of(workspace, metric))


@router.get("/benchmarks", tags=["Benchmarks"])
def list_benchmarks(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("benchmarks", workspace.benchmarks.all(), _benchmark)


@router.post("/benchmarks", tags=["Benchmarks"], status_code=201)
def create_benchmark(workspace: OpenWorkspace, body: NewBenchmark) -> Json:
    return _saved(workspace, body, None)


@router.get("/benchmarks/{benchmark}", tags=["Benchmarks"])
def get_benchmark(workspace: OpenWorkspace, benchmark: str) -> Json:
    return _benchmark(benchmark_of(workspace, benchmark))


@router.put("/benchmarks/{benchmark}", tags=["Benchmarks"])
def update_benchmark(workspace: OpenWorkspace, benchmark: str, body: NewBenchmark) -> Json:
    return _saved(workspace, body, benchmark_of(workspace, benchmark))


@router.delete("/benchmarks/{benchmark}", tags=["Benchmarks"], status_code=204)
def delete_benchmark(workspace: OpenWorkspace, benchmark: str) -> None:
    workspace.benchmarks.delete(benchmark_of(workspace, benchmark))


def _saved(workspace: Workspace, body: NewBenchmark, replacing: Benchmark | None) -> Json:
    refuse_own_access(body.simulator)
    saved = workspace.benchmarks.save(
        body.name,
        description=body.description,
        dataset_id=dataset_of(workspace, body.dataset).id,
        track_ids=[track_of(workspace, key).id for key in body.tracks],
        metric_specs=metric_specs(workspace, body.metrics),
        settings=body.settings,
        replacing=replacing,
    )
    return _benchmark(saved)

"""Alerts and their sources: the scoring of real turns, schedules, and the channels that are told."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from evalcore.api.common import Json, OpenWorkspace, Paging, found
from evalcore.api.set_up_routes import benchmark_of, metric_specs
from evalcore.domain.alerts.channels import Channel, ChannelKind
from evalcore.domain.errors import NotFoundError
from evalcore.domain.traffic.watching import Watch
from evalcore.domain.value import Name, Value
from evalcore.workspace import Workspace

router = APIRouter()


class NewWatch(Value):
    metrics: list[int | str | dict[str, Any]] = Field(default_factory=list, description="As a benchmark's.")
    share: float = 1
    daily_budget: float | None = None
    lower_is_better: dict[str, bool] = Field(default_factory=dict, description="By the names of scores.")


class NewSchedule(Value):
    when: str = Field(description="'nightly', 'weekly' or a cron expression.")
    time_zone: str = "UTC"


class NewChannel(Value):
    name: Name
    kind: ChannelKind
    address: str | dict[str, Any] = Field(description="It is never given back.")
    app_address: str | None = Field(default=None, description="For the links. Default: that of this request.")


def _channel(channel: Channel) -> Json:
    return {"id": channel.id, "name": channel.name, "kind": channel.kind, "problem": channel.problem or None}


def _channel_of(workspace: Workspace, key: str) -> Channel:
    return found("channel", key, workspace.channels.all(), lambda channel: channel.name)


@router.get("/alerts", tags=["Operations"])
def list_alerts(workspace: OpenWorkspace, paging: Paging, time_zone: str = "UTC") -> Json:
    """The open ones."""
    return paging.of("alerts", workspace.alerts.open(time_zone), lambda alert: alert.to_dict())


@router.post("/alerts/{alert}/dismiss", tags=["Operations"])
def dismiss_alert(workspace: OpenWorkspace, alert: int) -> Json:
    workspace.alerts.dismiss(alert)
    return workspace.alerts.get(alert).to_dict()


@router.get("/scoring/{agent:path}", tags=["Operations"])
def get_scoring(workspace: OpenWorkspace, agent: str) -> Json:
    return _watch(workspace.watching.of(agent))


@router.put("/scoring/{agent:path}", tags=["Operations"])
def set_scoring(workspace: OpenWorkspace, agent: str, body: NewWatch) -> Json:
    """How the text that comes with the agent's turns is scored."""
    specs = metric_specs(workspace, body.metrics) if body.metrics else []
    watch = workspace.watching.set(agent, specs, body.share, body.daily_budget, body.lower_is_better)
    return _watch(watch)


def _watch(watch: Watch) -> Json:
    """As it can be sent back."""
    metrics = [{"type": spec.type, "name": spec.name, **spec.options} for spec in watch.metrics]
    return watch.model_dump(mode="json") | {"metrics": metrics}


@router.get("/benchmarks/{benchmark}/schedule", tags=["Benchmarks"])
def get_schedule(workspace: OpenWorkspace, benchmark: str) -> Json:
    if not (schedule := workspace.schedules.all().get(benchmark_of(workspace, benchmark).id)):
        raise NotFoundError("The benchmark has no schedule.")
    return schedule.to_dict()


@router.put("/benchmarks/{benchmark}/schedule", tags=["Benchmarks"])
def set_schedule(workspace: OpenWorkspace, benchmark: str, body: NewSchedule) -> Json:
    return workspace.schedules.set(benchmark_of(workspace, benchmark), body.when, body.time_zone).to_dict()


@router.delete("/benchmarks/{benchmark}/schedule", tags=["Benchmarks"], status_code=204)
def remove_schedule(workspace: OpenWorkspace, benchmark: str) -> None:
    workspace.schedules.remove(benchmark_of(workspace, benchmark))


@router.get("/channels", tags=["Channels"])
def list_channels(workspace: OpenWorkspace, paging: Paging) -> Json:
    return paging.of("channels", workspace.channels.all(), _channel)


@router.post("/channels", tags=["Channels"], status_code=201)
def add_channel(workspace: OpenWorkspace, request: Request, body: NewChannel) -> Json:
    app_address = body.app_address or f"{request.url.scheme}://{request.url.netloc}"
    return _channel(workspace.channels.add(body.name, body.kind, body.address, app_address))


@router.post("/channels/{channel}/test", tags=["Channels"], status_code=204)
def test_channel(workspace: OpenWorkspace, channel: str) -> None:
    workspace.channels.test(_channel_of(workspace, channel))


@router.delete("/channels/{channel}", tags=["Channels"], status_code=204)
def delete_channel(workspace: OpenWorkspace, channel: str) -> None:
    workspace.channels.delete(_channel_of(workspace, channel))

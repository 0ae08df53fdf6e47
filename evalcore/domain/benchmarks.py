"""Benchmarks, and the frozen plan of one start of them."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from evalcore.domain.datasets import Layout
from evalcore.domain.metrics import MetricSpec
from evalcore.domain.value import Value


class Settings(Value):
    iterations: int = Field(default=1, ge=1, le=1000)
    # The most calls in flight on each connection. None adapts to the provider.
    concurrency: int | None = Field(default=None, ge=1, le=1024)


@dataclass(frozen=True)
class Benchmark:
    id: int
    name: str
    description: str
    dataset_id: int
    track_ids: tuple[int, ...]
    metric_ids: tuple[int, ...]
    settings: Settings
    from_file: bool
    updated_at: datetime


class Plan(Value):
    """Everything but the cases that a round freezes."""

    metrics: tuple[MetricSpec, ...]
    settings: Settings = Settings()
    layout: Layout = Layout()

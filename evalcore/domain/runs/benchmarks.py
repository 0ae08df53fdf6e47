"""Benchmarks, the choices made when starting one, and the frozen plan of that start."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field

from evalcore.domain.datasets.cases import PLAIN
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.decisions import Question
from evalcore.domain.tracks.connections import Price
from evalcore.domain.tracks.tracks import ModelSpec, ModelTrack, TrackSpec, TrackVersion
from evalcore.domain.value import ONE_OR_MANY, Name, Value


class Settings(Value):
    iterations: int = Field(default=1, ge=1, le=1000)
    # The most calls in flight on each connection. None adapts to the provider.
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    # Seconds after each turn. Without `concurrency`, the cases then go one at a time.
    pause: float = Field(default=0, ge=0, le=3600)
    # US dollars for a round: its tracks, judges and simulator together.
    budget: float | None = Field(default=None, gt=0)
    # A case needs one of the tags and one of the categories, where any are given.
    tags: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    categories: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    variables: dict[Name, str] = Field(default_factory=dict)
    simulator: ModelSpec | None = None
    # For every mission, in place of its own.
    max_turns: int | None = Field(default=None, ge=1, le=200)
    # A run is green only if it has a case of each.
    required_kinds: Annotated[tuple[str, ...], ONE_OR_MANY] = (PLAIN,)
    # So many cases at random, in proportion to their categories.
    sample: int | None = Field(default=None, ge=1)
    # Of the sample and of the order.
    seed: int = 0
    # The round stops as soon as this is settled.
    decide: Question | None = None
    # Whether unchanged tracks' answers are taken from their earlier runs.
    reuse: bool = False

    @property
    def settings(self) -> Settings:
        """These alone, out of a file or a request that holds more."""
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})

    @property
    def on_answers(self) -> tuple[object, ...]:
        """Those that bear on what is asked and answered, rather than on how fast."""
        return self.iterations, self.variables, self.simulator, self.max_turns


class Start(Value):
    """What holds for one round only. Nothing of it is saved with the benchmark."""

    live: bool = False
    # Also run each track's draft, beside its published version.
    drafts: bool = False
    case_ids: tuple[str, ...] = ()
    # In place of the benchmark's own tracks.
    track_ids: tuple[int, ...] = ()
    # These three go before the benchmark's own settings.
    sample: int | None = Field(default=None, ge=1)
    seed: int | None = None
    reuse: bool | None = None
    # Ask every case, whatever the benchmark's question.
    to_the_end: bool = False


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
    # Of one that was just loaded from its file: each track's version in that file, by the track's id.
    versions: Mapping[int, TrackVersion] = field(default_factory=dict, compare=False)


class Plan(Value):
    """Everything but the cases that a round freezes."""

    metrics: tuple[MetricSpec, ...] = ()
    settings: Settings = Settings()
    layout: Layout = Layout()
    live: bool = False
    of_chosen_cases: bool = False
    # Whether its runs take the cases in one random order, and in step.
    is_shuffled: bool = False
    # A hash of where each of its tracks' connections led, by their names.
    servers: dict[str, str] = Field(default_factory=dict)
    # What each of those connections charged, by its name and the model's.
    prices: dict[str, dict[str, Price]] = Field(default_factory=dict)
    # Of a draft's check on unseen cases: how many checks they have served, with this one.
    check: int = 0

    def price_for(self, spec: TrackSpec) -> Price | None:
        """The one that was entered, with the track or its connection."""
        if not isinstance(spec, ModelTrack):
            return None
        return spec.price or self.prices.get(spec.connection or "", {}).get(spec.model)


@dataclass(frozen=True)
class Estimate:
    conversations: int
    calls: int
    # Missions can end early and tools add calls, so the count is not always exact.
    is_exact: bool
    # Of what has a price.
    cost: float
    unpriced: tuple[str, ...]
    is_limit: bool = False
    # The priced tracks that have no earlier run to tell how long their answers are.
    untried: tuple[str, ...] = ()
    # Of the conversations, those whose answers are taken from earlier runs.
    reused: int = 0

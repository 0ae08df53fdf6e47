"""Choosing how an agent's real turns are scored."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Estimate, Plan
from evalcore.domain.text import quoted
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.domain.traffic.watching import Watch
from evalcore.domain.value import valid_name
from evalcore.engine.estimate import estimate_reading
from evalcore.engine.short_tasks import CheckTracks
from evalcore.scorers import as_set, parse_metrics, scorer_for, title_of
from evalcore.store.traffic import watches
from evalcore.workspace.engine_bridge import perform, runtime_of
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.metrics import MetricEntry
from evalcore.workspace.team.access import needs

ESTIMATED_TURNS, ESTIMATED_CHARACTERS = 1000, 4000


class Judging(NamedTuple):
    """What a metric's judge would do with an agent's turns."""

    metric: str
    model: str
    # Where their text goes. None for a model on this machine.
    place: str | None
    # For ESTIMATED_TURNS.
    estimate: Estimate


@needs("editor")
class Watching:
    def __init__(self, home: Home) -> None:
        self._home = home

    def of(self, agent: str) -> Watch:
        self._home.access.require_agent(agent)
        with self._home.database.read() as db:
            return watches.by_agent(db).get(agent, Watch())

    def judging(self, metrics: Sequence[MetricSpec]) -> list[Judging]:
        runtime, readings = runtime_of(self._home), [("." * ESTIMATED_CHARACTERS, ESTIMATED_TURNS)]
        return [
            Judging(
                title_of(spec), judge.model, self._place(judge), estimate_reading(runtime, judge, readings)
            )
            for spec in metrics
            for judge in scorer_for(spec).judges
        ]

    def set(
        self,
        agent: str,
        metrics: Sequence[MetricEntry] = (),
        share: float = 1,
        daily_budget: float | None = None,
        lower_is_better: Mapping[str, bool] | None = None,
    ) -> Watch:
        """The agent need have no turns yet. With no metrics, its turns are no longer scored."""
        self._home.access.require_agent(agent := valid_name(agent))
        specs = list(map(partial(without_query_keys, self._home), parse_metrics(metrics)))
        if unfit := [title_of(spec) for spec in specs if not scorer_for(spec).scores_traffic]:
            raise InputError(f"{quoted(unfit)} needs more than a real turn has, such as an expected answer.")
        self._home.access.require_allowed_destinations(*specs)
        directions = {**self.of(agent).lower_is_better, **(lower_is_better or {})}
        for spec in specs:
            directions |= scorer_for(spec).traffic_directions(spec.name)
        given = {"share": share, "daily_budget": daily_budget, "lower_is_better": directions}
        watch = Watch.parse(given | {"metrics": list(map(as_set, specs))})
        self._check_budget(watch)
        perform(self._home, CheckTracks(tracks=(), plan=Plan(metrics=tuple(specs))))
        with self._home.database.write() as db:
            watches.save(db, agent, watch)
        return watch

    def _check_budget(self, watch: Watch) -> None:
        estimates = [judging.estimate for judging in self.judging(watch.metrics)]
        if watch.daily_budget and (unpriced := [name for own in estimates for name in own.unpriced]):
            raise InputError(
                f"A budget needs a price, and there is none for {quoted(unpriced)}. Enter one in Settings."
            )
        if not watch.daily_budget and any(own.cost for own in estimates):
            raise InputError("A judge that costs money needs a daily budget, as traffic has no end.")

    def _place(self, judge: ModelSpec) -> str | None:
        if judge.is_local:
            return None
        endpoint = runtime_of(self._home).endpoint(judge, with_key=False)
        provider = endpoint.model.partition("/")[0] if "/" in endpoint.model else "its provider"
        return (endpoint.address or provider).partition("?")[0]

"""Short jobs that need a model or its server. Pages hand them to the worker as JSON."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from evalcore.domain.benchmarks import Plan
from evalcore.domain.cases import Step
from evalcore.domain.errors import InputError
from evalcore.domain.metrics import MetricSpec
from evalcore.domain.results import Reply
from evalcore.domain.tracks import ModelSpec, TrackSpec
from evalcore.domain.value import Value
from evalcore.engine.runtime import Runtime
from evalcore.models.halt import Halt
from evalcore.scorers import scorer_for
from evalcore.scorers.base import Answer


class CheckTracks(Value):
    """Finds, before anything is paid for, what would keep each track from running."""

    job: Literal["check_tracks"] = "check_tracks"
    tracks: tuple[tuple[str, TrackSpec], ...]
    plan: Plan

    async def run(self, runtime: Runtime) -> None:
        problems = await asyncio.gather(*(self._problem(runtime, *track) for track in self.tracks))
        if any(problems):
            raise InputError("\n".join(filter(None, problems)))

    async def _problem(self, runtime: Runtime, name: str, spec: TrackSpec) -> str | None:
        try:
            await runtime.responder(spec, self.plan).check()
        except InputError as error:
            return f"Track '{name}': {error}"
        return None


class ListModels(Value):
    job: Literal["list_models"] = "list_models"
    connection: str

    async def run(self, runtime: Runtime) -> list[str]:
        return await runtime.models.list_models(
            runtime.endpoint(ModelSpec(model="any", connection=self.connection))
        )


class AskModel(Value):
    """One short question, which shows that a model, its address and its key work together."""

    job: Literal["ask_model"] = "ask_model"
    spec: ModelSpec

    async def run(self, runtime: Runtime) -> str:
        model = runtime.models.chat(self.spec, runtime.endpoint(self.spec))
        await model.check()
        await model.prepare()
        return (await model.complete([{"role": "user", "content": "Say OK."}], Halt())).output


class TryMetric(Value):
    job: Literal["try_metric"] = "try_metric"
    metric: MetricSpec
    step: Step
    output: str

    async def run(self, runtime: Runtime) -> list[dict[str, Any]]:
        answer = Answer(1, self.step, Reply(self.output), runtime.models)
        return [asdict(score) for score in await scorer_for(self.metric).scores(self.metric.name, answer)]


Job = CheckTracks | ListModels | AskModel | TryMetric


def parse_job(request: str) -> Job:
    adapter: TypeAdapter[Job] = TypeAdapter(Annotated[Job, Field(discriminator="job")])
    return adapter.validate_json(request)

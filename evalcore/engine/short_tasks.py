"""Tasks that a page waits for. A class's fields are the payload, and its `run` gives the result."""

import asyncio
import json
import logging
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar

from pydantic import TypeAdapter

from evalcore.domain.datasets.cases import Case, document_ids_for
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.errors import EvalcoreError, InputError, StorageError
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import Reply, Turn
from evalcore.domain.tracks.tracks import ModelSpec, ModelTrack, TrackSpec
from evalcore.domain.value import Value
from evalcore.engine.deliveries import Deliveries
from evalcore.engine.lease import Ending, Lease
from evalcore.engine.runtime import Runtime
from evalcore.engine.services import Services
from evalcore.models.halt import Halt
from evalcore.scorers.base import Scorer
from evalcore.scorers.judges.failures import suggested_prompts
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.own_number import PythonFunction
from evalcore.scorers.trial import staged
from evalcore.store import effects, journals, runs
from evalcore.tracks.agent import AgentResponder
from evalcore.tracks.agent_reply import merged
from evalcore.tracks.base import Ask, Responder
from evalcore.tracks.toolbox import Toolbox

_log = logging.getLogger(__name__)

# How long a page waits, which may have to cover a model's download.
PATIENCE = timedelta(minutes=5)
_LOOK_SECONDS, _RENEW_SECONDS = 0.2, 2


class ShortTask(Value):
    kind: ClassVar[str]

    @abstractmethod
    async def run(self, runtime: Runtime) -> object: ...


class CheckTracks(ShortTask):
    """Finds, before anything is paid for, what would keep each track from running."""

    kind = "check_tracks"
    tracks: tuple[tuple[str, TrackSpec], ...]
    plan: Plan
    # One of each kind that the cases have.
    documents: tuple[DocumentInfo, ...] = ()

    async def run(self, runtime: Runtime) -> None:
        settings = self.plan.settings
        checks = [
            (f"Track '{name}'", partial(self._check_track, runtime, spec)) for name, spec in self.tracks
        ]
        for metric, scorer in MetricSet(self.plan.metrics).scorers.items():
            checks.append((f"Metric '{metric}'", partial(self._check_metric, runtime, scorer)))
        if settings.simulator and self.tracks:
            checks.append(("The simulator", partial(self._check_model, runtime, settings.simulator)))
        problems = await asyncio.gather(*(self._problem(*check) for check in checks))
        if any(problems):
            raise InputError("\n".join(dict.fromkeys(filter(None, problems))))

    async def _check_track(self, runtime: Runtime, spec: TrackSpec) -> None:
        track = runtime.responder(spec, self.plan)
        for document in self.documents:
            track.delivery(document)
        await track.check()

    async def _check_metric(self, runtime: Runtime, scorer: Scorer) -> None:
        if isinstance(scorer, PythonFunction):
            runtime.code(scorer.code)
        for judge in scorer.judges:
            await self._check_model(runtime, judge)

    async def _check_model(self, runtime: Runtime, spec: ModelSpec) -> None:
        await runtime.chat(spec).check()

    async def _problem(self, subject: str, check: Callable[[], Awaitable[None]]) -> str | None:
        try:
            await check()
        except InputError as error:
            return f"{subject}: {error}"
        return None


class ListModels(ShortTask):
    kind = "list_models"
    connection: str

    async def run(self, runtime: Runtime) -> list[str]:
        return await runtime.models.list_models(
            runtime.endpoint(ModelSpec(model="any", connection=self.connection))
        )


class AskModel(ShortTask):
    """One short question, which shows that a model, its address and its key work together."""

    kind = "ask_model"
    spec: ModelSpec

    async def run(self, runtime: Runtime) -> str:
        model = runtime.chat(self.spec)
        await model.check()
        await model.prepare()
        return (await model.complete([{"role": "user", "content": "Say OK."}], Halt()))[0].output


class TryMetric(ShortTask):
    kind = "try_metric"
    metric: MetricSpec
    example: dict[str, str]

    async def run(self, runtime: Runtime) -> list[dict[str, Any]]:
        answer = staged(self.metric, self.example, Services(runtime, Halt()))
        return [asdict(score) for score in await MetricSet([self.metric]).scores(answer, [self.metric.name])]


class SuggestPrompt(ShortTask):
    kind = "suggest_prompt"
    model: ModelSpec
    system: str
    prompt: str
    failures: list[dict[str, Any]]

    async def run(self, runtime: Runtime) -> dict[str, Any]:
        said = await suggested_prompts(
            Services(runtime, Halt()), self.model, self.system, self.prompt, self.failures
        )
        return {**said.values, "reason": said.reason, "cost": said.cost}


class _HandTurn(ShortTask):
    """A turn outside any run, and so always in Proposal mode."""

    spec: TrackSpec
    case: Case
    turns: list[Turn]
    layout: Layout
    conversation_id: str

    async def _ready(self, runtime: Runtime) -> tuple[Responder, Ask]:
        track = runtime.responder(self.spec, Plan(layout=self.layout))
        await track.check()
        await track.prepare()
        attached = document_ids_for(self.case.steps, self.layout.fields)
        documents = await Deliveries(Services(runtime, Halt()), track).of(attached)
        return track, Ask(self.case, 1, self.case.steps, self.turns, documents, self.conversation_id)


class PlayTurn(_HandTurn):
    kind = "play_turn"

    async def run(self, runtime: Runtime) -> Any:
        track, ask = await self._ready(runtime)
        return TypeAdapter(Reply).dump_python(await track.reply(ask, Halt()), mode="json")


class ProbeAgent(_HandTurn):
    kind = "probe_agent"

    async def run(self, runtime: Runtime) -> Any:
        track, ask = await self._ready(runtime)
        if not isinstance(track, AgentResponder):
            raise InputError("Only an HTTP agent has a reply to pick fields from.")
        return merged((await track.exchange(ask, Halt()))[0])


class UndoRun(ShortTask):
    """Calls the undo request for each record that a Live run created, newest first."""

    kind = "undo_run"
    run_id: int

    async def run(self, runtime: Runtime) -> None:
        with runtime.database.read() as db:
            spec, made = runs.get(db, self.run_id).spec, effects.of_run(db, self.run_id)
        for _, effect in reversed(made):
            if isinstance(spec, ModelTrack) and effect.may_remain:
                state, note = await Toolbox(spec, runtime.servers(live=True), None).undo(effect)
                with runtime.database.write() as db:
                    effects.update(db, effect.id, state=state, note=note)
                    # Half-done turns would go on from records that are gone.
                    journals.drop(db, self.run_id)


SHORT_TASKS: dict[str, type[ShortTask]] = {
    task.kind: task
    for task in (CheckTracks, ListModels, AskModel, TryMetric, SuggestPrompt, PlayTurn, ProbeAgent, UndoRun)
}


def parse_reply(result: object) -> Reply:
    return TypeAdapter(Reply).validate_python(result)


async def answer(lease: Lease) -> Ending:
    def renew() -> bool:
        with suppress(StorageError), lease.runtime.database.write() as db:
            return lease.renew(db)
        return False

    work, renewed_at = asyncio.create_task(_ending(lease)), time.monotonic()
    try:
        while not (await asyncio.wait([work], timeout=_LOOK_SECONDS))[0]:
            if lease.is_shutting_down:
                return Ending("queued")
            if time.monotonic() > renewed_at + _RENEW_SECONDS:
                renewed_at = time.monotonic()
                if await asyncio.to_thread(renew):
                    return Ending("stopped")
        return work.result()
    finally:
        work.cancel()


async def _ending(lease: Lease) -> Ending:
    try:
        short_task = SHORT_TASKS[lease.task.kind].model_validate_json(lease.task.payload)
        return Ending("finished", result=json.dumps(await short_task.run(lease.runtime)))
    except EvalcoreError as error:
        return Ending("failed", str(error))
    except Exception as error:
        _log.exception("A task failed")
        return Ending(
            "failed", f"An unexpected {type(error).__name__} occurred. The app's log has the details."
        )

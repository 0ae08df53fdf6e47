"""Scoring real turns in memory. Only numbers leave here: no reason, no error's text and no embedding."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from evalcore.chat.reasoning import separated
from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.errors import BudgetError, StorageError
from evalcore.domain.metrics.metrics import Score
from evalcore.domain.runs.results import Reply, Turn
from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.traffic.watching import Outcome, Said, Watch
from evalcore.engine.errand import Errand
from evalcore.engine.lease import Ending, Lease
from evalcore.engine.runtime import Runtime
from evalcore.engine.tasks import execute_task
from evalcore.engine.waiting_texts import WaitingTexts
from evalcore.models.pool import ModelPool
from evalcore.scorers import completed
from evalcore.scorers.answer import Answer, Scene
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import tasks
from evalcore.store.database import Transaction
from evalcore.store.executors import new_executor
from evalcore.store.traffic import turn_rows, watches
from evalcore.store.traffic.watches import Note

KIND = "traffic_scoring"
_AT_ONCE = 32
_POLL_SECONDS = 0.1
# After so long the settings and the day are read again.
_SHIFT_SECONDS = 20


class _NoCache:
    """An embedding tells much of its text, so none may reach the workspace's cache."""

    def get(self, key: bytes) -> None:
        return None

    def put(self, results: Mapping[bytes, bytes]) -> None:
        return None


class _Scored(NamedTuple):
    turn_id: str
    scores: dict[str, float]
    outcome: Outcome
    cost: float


async def score_texts(
    runtime: Runtime,
    waiting: WaitingTexts,
    is_over: Callable[[], bool],
    shutdown: asyncio.Event | None = None,
) -> None:
    """Each agent's by itself, so that one's slow judge holds up no other."""
    shifts: dict[str, asyncio.Task[None]] = {}
    while shifts or not is_over():
        for agent in [agent for agent, shift in shifts.items() if shift.done()]:
            # A worker can wait until there is room. A command has to end.
            with suppress(*[StorageError] * bool(shutdown)):
                shifts.pop(agent).result()
        for agent in waiting.agents():
            if agent not in shifts and not is_over():
                shifts[agent] = asyncio.create_task(_shift(runtime, waiting, agent, shutdown))
        await asyncio.sleep(_POLL_SECONDS)


async def _shift(runtime: Runtime, waiting: WaitingTexts, agent: str, shutdown: asyncio.Event | None) -> None:
    task_id, watch = await asyncio.to_thread(_day_s_task, runtime, agent, executor := new_executor())
    if task_id is None:
        return
    # A pool of its own, as a pool remembers the texts that its local models have read.
    private = replace(runtime, models=ModelPool(_NoCache()))
    try:
        await execute_task(
            private,
            task_id,
            executor,
            shutdown=shutdown,
            handler=lambda lease: _Scorer(lease, agent, watch, waiting).ending(),
        )
    finally:
        await private.models.close()


def _day_s_task(runtime: Runtime, agent: str, executor: str) -> tuple[int | None, Watch]:
    """It holds the day's spending, and only one process has it at a time. None while another has."""
    group = f"scoring of {agent} on day {watches.today()}"
    with runtime.database.write() as db:
        watch = watches.by_agent(db).get(agent, Watch())
        if not (task := tasks.latest(db, group)):
            return tasks.submit(
                db, KIND, executor=executor, budget=watch.daily_budget, budget_group=group
            ), watch
        if task.status == "running":
            return None, watch
        tasks.requeue(db, task.id, executor)
        tasks.set_budget(db, group, watch.daily_budget)
        return task.id, watch


class _Scorer(Errand[_Scored]):
    def __init__(self, lease: Lease, agent: str, watch: Watch, waiting: WaitingTexts) -> None:
        super().__init__(lease)
        self._agent, self._watch, self._waiting = agent, watch, waiting

    async def ending(self) -> Ending:
        await self.supervise()
        return Ending("finished")

    def said(self, *, is_over: bool) -> str:
        return ""

    async def work(self) -> None:
        until, scoring = time.monotonic() + _SHIFT_SECONDS, set[asyncio.Task[None]]()
        while True:
            is_open = time.monotonic() < until and not self.halt.requested
            while is_open and len(scoring) < _AT_ONCE and (said := self._waiting.take(self._agent)):
                scoring.add(asyncio.create_task(self._score(said)))
            if not scoring:
                return
            _, scoring = await asyncio.wait(
                scoring, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )

    async def _score(self, said: Said) -> None:
        scores: list[Score] = []
        troubles: set[Outcome] = set()
        for spec in self._watch.metrics:
            try:
                await MetricSet([completed(spec)]).add_scores(scores, self._answer(said), [spec.name])
            except Exception as error:
                troubles.add("over_budget" if isinstance(error, BudgetError) else "failed")
        if any(score.status == "error" for score in scores):
            troubles.add("failed")
        numbers = _numbers(scores)
        outcome: Outcome = min(troubles) if troubles else "scored" if numbers else "no_verdict"
        self.unstored.append(
            _Scored(said.turn_id, numbers, outcome, sum(score.cost or 0 for score in scores))
        )

    def _answer(self, said: Said) -> Answer:
        step = Step(input=said.input or "?")
        reply = separated(Reply(said.output, extras=retrieval_extras(said.context)))
        return Answer(Scene(self.services), Case(steps=(step,)), [step], [Turn(1, said.input, reply)], 1)

    def store(self, db: Transaction, results: list[_Scored]) -> None:
        rows = turn_rows.rows_of(db, (result.turn_id for result in results))
        # A turn may have been deleted meanwhile.
        found = ((rows[result.turn_id].get(self._agent), result.scores) for result in results)
        turn_rows.write(db, [], {row_id: {"scores": scores} for row_id, scores in found if row_id and scores})
        outcomes = Counter(Note(self._agent, result.outcome) for result in results)
        watches.add_notes(db, {**outcomes, Note(self._agent, "cost"): sum(result.cost for result in results)})


def _numbers(scores: list[Score]) -> dict[str, float]:
    """A metric's verdict, or else its value. A user's own judge has neither, and gives its variables."""
    valued = [score for score in scores if score.value is not None]
    mains = {
        score.name: score.value if score.passed is None else score.passed
        for score in valued
        if score.name == score.metric
    }
    parts = {score.name: score.value for score in valued if score.metric not in mains}
    return {name: float(value or 0) for name, value in (mains | parts).items()}

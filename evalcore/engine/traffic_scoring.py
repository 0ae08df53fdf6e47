"""Scoring real turns in memory. Only numbers leave here: no reason, no error's text and no embedding."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from evalcore.chat.reasoning import separated
from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.errors import (
    BudgetError,
    EvalcoreError,
    InputError,
    StorageError,
    UnreadableJudgeReplyError,
)
from evalcore.domain.metrics.metrics import MetricSpec, Score
from evalcore.domain.runs.results import Reply, Turn
from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.traffic.watching import Said, Watch
from evalcore.engine.errand import Errand
from evalcore.engine.lease import Ending, Lease
from evalcore.engine.runtime import Runtime
from evalcore.engine.tasks import execute_task
from evalcore.engine.waiting_texts import MOST_CHARACTERS, WaitingTexts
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
# The most turns that models score at once, and the most that wait for a model with their other scores done.
_AT_ONCE, _MOST_BEGUN = 32, 2000
_POLL_SECONDS, _WAIT_SECONDS, _CHECK_SECONDS = 0.05, 0.2, 1
_WANTED = '{"is_wanted": true}'
_OVER_BUDGET = "over the budget"


class _NoCache:
    """An embedding tells much of its text, so none may reach the workspace's cache."""

    def get(self, key: bytes) -> None:
        return None

    def put(self, results: Mapping[bytes, bytes]) -> None:
        return None


class _Scored(NamedTuple):
    turn_id: str
    scores: dict[str, float]
    # What became of the turn, once that is settled.
    outcome: Note | None = None
    cost: float = 0


class _DiscreetMetrics(MetricSet):
    """An error may quote the text, so only its kind is given as the reason."""

    def unscored(self, metric: str, turn: int, cause: Exception) -> Score:
        if isinstance(cause, BudgetError):
            reason = _OVER_BUDGET
        elif isinstance(cause, UnreadableJudgeReplyError):
            reason = "the judge's reply could not be read"
        elif status := re.search(r"\bHTTP [345]\d\d\b", str(cause)):
            reason = f"the judge's server answered {status[0]}"
        else:
            reason = (
                "a judge or a local model could not be reached or loaded"
                if isinstance(cause, EvalcoreError)
                else f"a metric ended in {type(cause).__name__}"
            )
        return replace(super().unscored(metric, turn, cause), reason=reason)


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
            try:
                shifts.pop(agent).result()
            except StorageError:
                # A worker can wait until there is room. A command has to end.
                if shutdown is None:
                    raise
        for agent in waiting.agents():
            if agent not in shifts and not is_over():
                shifts[agent] = asyncio.create_task(_shift(runtime, waiting, agent, shutdown))
        await asyncio.sleep(_POLL_SECONDS)


async def _shift(runtime: Runtime, waiting: WaitingTexts, agent: str, shutdown: asyncio.Event | None) -> None:
    """Scores the agent's texts for as long as this process may."""
    if not (taken := await asyncio.to_thread(_take_task, runtime, agent, executor := new_executor())):
        await asyncio.sleep(_WAIT_SECONDS)
        return
    (task_id, watch), troubles = taken, list[str]()
    # A pool of its own, as a pool remembers the texts that its local models have read.
    private = replace(runtime, models=ModelPool(_NoCache()))

    async def handler(lease: Lease) -> Ending:
        await (scorer := _Scorer(lease, agent, watch, waiting)).supervise()
        troubles.append(scorer.fatal)
        return Ending("finished")

    try:
        await execute_task(private, task_id, executor, shutdown=shutdown, handler=handler)
    finally:
        await private.models.close()
    if any(troubles):
        raise StorageError(f"Scores could not be stored. {troubles[0]}")
    # Texts are left when another process has asked for its turn.
    if agent in waiting.agents():
        await asyncio.sleep(2 * _WAIT_SECONDS)


def _take_task(runtime: Runtime, agent: str, executor: str) -> tuple[int, Watch] | None:
    """An agent's budget for a day is one task's, which one process has at a time. Another asks for it."""
    group = f"scoring of {agent} on day {watches.today()}"
    with runtime.database.write() as db:
        watch = watches.by_agent(db).get(agent, Watch())
        if not (task := tasks.latest(db, group)):
            return tasks.submit(
                db, KIND, executor=executor, budget=watch.daily_budget, budget_group=group
            ), watch
        if task.status == "running":
            tasks.set_payload(db, task.id, _WANTED)
            return None
        tasks.requeue(db, task.id, executor)
        tasks.set_payload(db, task.id, "{}")
        tasks.set_budget(db, group, watch.daily_budget)
        return task.id, watch


def _usable(specs: Sequence[MetricSpec]) -> list[MetricSpec]:
    """Without those that can no longer be loaded."""
    found = []
    for spec in specs:
        with suppress(InputError):
            found.append(completed(spec))
    return found


class _Scorer(Errand[_Scored]):
    def __init__(self, lease: Lease, agent: str, watch: Watch, waiting: WaitingTexts) -> None:
        super().__init__(lease)
        self._agent, self._watch, self._waiting = agent, watch, waiting
        self._metrics = _DiscreetMetrics(_usable(watch.metrics))
        self._noted_cost = self.spent
        self._turns_at_once = asyncio.Semaphore(_AT_ONCE)

    def said(self, *, is_over: bool) -> str:
        return ""

    async def work(self) -> None:
        """Until no text is left, the settings or the day have changed, or another process wants its turn."""
        scoring: dict[asyncio.Task[None], int] = {}
        day, is_open, checked_at = watches.today(), True, time.monotonic()
        while True:
            if time.monotonic() > checked_at + _CHECK_SECONDS:
                is_open = is_open and watches.today() == day and self._may_go_on()
                checked_at = time.monotonic()
            while is_open and self._has_room(scoring.values()) and (said := self._waiting.take(self._agent)):
                scoring[asyncio.create_task(self._score(said))] = said.characters
            if not scoring:
                return
            done, _ = await asyncio.wait(scoring, timeout=_POLL_SECONDS)
            for task in done:
                del scoring[task]

    def _may_go_on(self) -> bool:
        with self.database.read() as db:
            task, watch = tasks.find(db, self.lease.task.id), watches.by_agent(db).get(self._agent)
        return watch == self._watch and task is not None and task.payload != _WANTED

    def _has_room(self, sizes: Collection[int]) -> bool:
        return not self.halt.requested and len(sizes) < _MOST_BEGUN and sum(sizes) < MOST_CHARACTERS / 2

    async def _score(self, said: Said) -> None:
        """What needs no model is stored at once, and does not wait for a slow judge."""
        scores = await self._scores(said, needs_model=False)
        self.unstored.append(_Scored(said.turn_id, _numbers(scores)))
        async with self._turns_at_once:
            if self.halt.requested or not self._waiting.is_fresh(said):
                return
            scores += (later := await self._scores(said, needs_model=True))
        causes = [score.reason for score in scores if score.status == "error"]
        causes += ["a metric can no longer be loaded"] * (len(self._watch.metrics) - len(self._metrics.specs))
        if failures := [cause for cause in causes if cause != _OVER_BUDGET]:
            note = Note(self._agent, "failed", failures[0])
        else:
            note = Note(
                self._agent, "over_budget" if causes else "scored" if _numbers(scores) else "no_verdict"
            )
        # From the meters, as a call is billed also where it led to no score.
        cost, self._noted_cost = self.spent - self._noted_cost, self.spent
        self.unstored.append(_Scored(said.turn_id, _numbers(later), note, cost))

    async def _scores(self, said: Said, *, needs_model: bool) -> list[Score]:
        scores: list[Score] = []
        for name, scorer in self._metrics.scorers.items():
            if needs_model == bool(scorer.judges or scorer.is_local):
                try:
                    await self._metrics.add_scores(scores, self._answer(said), [name])
                except Exception as error:
                    scores.append(self._metrics.unscored(name, 1, error))
        return scores

    def _answer(self, said: Said) -> Answer:
        step = Step(input=said.input or "?")
        reply = separated(Reply(said.output, extras=retrieval_extras(said.context)))
        return Answer(Scene(self.services), Case(steps=(step,)), [step], [Turn(1, said.input, reply)], 1)

    def store(self, db: Transaction, results: list[_Scored]) -> None:
        rows = turn_rows.rows_of(db, (result.turn_id for result in results))
        # A turn may have been deleted meanwhile.
        changed: dict[int, dict[str, Any]] = {}
        for result in results:
            if result.scores and (row_id := rows[result.turn_id].get(self._agent)):
                changed.setdefault(row_id, {"scores": {}})["scores"] |= result.scores
        turn_rows.write(db, [], changed)
        outcomes = Counter(result.outcome for result in results if result.outcome)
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

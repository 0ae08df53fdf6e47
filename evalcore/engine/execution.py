"""Executing one run: claim it, hold its conversations, honour a stop, release it."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from evalcore.domain.errors import BudgetError, EvalcoreError, OutageError, StorageError
from evalcore.domain.runs import Run, Status
from evalcore.domain.tracks import ModelTrack, RecordedTrack
from evalcore.engine.conversation import Conversations
from evalcore.engine.helpers import Helpers
from evalcore.engine.ledger import StoredLedger
from evalcore.engine.recorder import Progress, Recorder, RunLostError
from evalcore.engine.runtime import Runtime
from evalcore.engine.scoring import Scoring
from evalcore.models.budget import Budget, Meter
from evalcore.models.halt import Halt
from evalcore.models.local import BATCH_SIZE
from evalcore.models.pacing import ADAPTIVE_CEILING
from evalcore.store import results, rounds, runs
from evalcore.tracks.base import Responder

_log = logging.getLogger(__name__)

_FLUSH_SECONDS = 0.2
_STORAGE_RETRY_SECONDS = 1
# How long a stop waits for calls in flight before it gives them up.
_GRACE_SECONDS = 20
# Conversations beyond those in flight, so that scoring overlaps with the track's calls.
_BEING_SCORED = 128


async def execute_run(
    runtime: Runtime,
    run_id: int,
    executor: str,
    *,
    progress: Progress | None = None,
    shutdown: asyncio.Event | None = None,
) -> Status | None:
    """Do what is left of a run, and return how it was left. None if it was not, or no longer, ours.

    On `shutdown` it goes back to the queue, for the next worker.
    """
    if run := await asyncio.to_thread(_claim, runtime, run_id, executor):
        recorder = Recorder(runtime.database, run, executor, progress)
        with suppress(RunLostError):
            execution = _Execution(runtime, run, recorder, is_worker=shutdown is not None)
            await execution.supervise(shutdown)
            while True:
                try:
                    await recorder.flush(always=True)
                    return await asyncio.to_thread(_release, runtime, run_id, executor, *execution.outcome())
                except StorageError:
                    # The worker can hold the last answers until there is room. A command has to end.
                    if shutdown is None or shutdown.is_set():
                        raise
                    await asyncio.sleep(_STORAGE_RETRY_SECONDS)
    return None


def _claim(runtime: Runtime, run_id: int, executor: str) -> Run | None:
    with runtime.database.write() as db:
        return runs.get(db, run_id) if runs.claim(db, run_id, executor) else None


def _release(runtime: Runtime, run_id: int, executor: str, status: Status, message: str) -> Status:
    with runtime.database.write() as db:
        runs.release(db, run_id, executor, status, message)
    return status


class _Execution:
    def __init__(self, runtime: Runtime, run: Run, recorder: Recorder, *, is_worker: bool) -> None:
        self._is_worker = is_worker
        self._runtime = runtime
        self._run = run
        self._recorder = recorder
        self._halt = Halt()
        self._failure: tuple[Status, str] | None = None
        budget = self._budget()
        self._meter = Meter(budget)
        self._helpers = Helpers(runtime, self._halt, run, budget)
        self._scoring = Scoring(run, self._helpers)
        self._is_scored_across = not self._scoring.over_iterations
        recorder.spending = self._spending

    def _budget(self) -> Budget | None:
        if self._run.budget is None:
            return None
        with self._runtime.database.read() as db:
            fresh = Budget(self._run.budget, rounds.spent(db, self._run.round_id))
        budget = self._runtime.budgets.setdefault(self._run.round_id, fresh)
        budget.limit = self._run.budget
        return budget

    def _spending(self) -> dict[str, float | None]:
        earlier, helping = self._run.evaluation_cost, sum(meter.spent for meter in self._helpers.meters)
        is_known = all(meter.is_known for meter in self._helpers.meters)
        return {
            "spent": self._run.spent + self._meter.spent + helping,
            "evaluation_cost": earlier + helping if is_known and earlier is not None else None,
        }

    async def supervise(self, shutdown: asyncio.Event | None) -> None:
        work = asyncio.create_task(self._work())
        summarising = asyncio.create_task(self._recorder.summarise_now_and_then())
        deadline = float("inf")
        try:
            while not work.done() and time.monotonic() < deadline:
                try:
                    await self._recorder.flush()
                except StorageError as error:
                    self._fail(error)
                if self._recorder.stop_requested or (shutdown and shutdown.is_set()):
                    self._halt.request()
                if self._halt.requested:
                    deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
                await asyncio.wait([work], timeout=_FLUSH_SECONDS)
        except RunLostError:
            raise
        except Exception as error:
            self._fail(error)
        finally:
            self._halt.request()
            summarising.cancel()
            work.cancel()
            await asyncio.wait([work])

    def outcome(self) -> tuple[Status, str]:
        if self._recorder.done == self._run.summary.total and self._is_scored_across:
            return "finished", ""
        if self._failure:
            return self._failure
        # A Live run goes on only when a person says so.
        return ("stopped" if self._recorder.stop_requested or self._run.plan.live else "queued"), ""

    async def _work(self) -> None:
        try:
            # The answers of a run that is scored again are all there, or never will be.
            track = Responder() if self._run.origin_id else await self._track()
            conversations = Conversations(
                self._run, track, self._helpers, self._scoring, self._recorder, self._halt
            )
            pending = self._pending()
            lanes = min(self._conversations_at_once(), self._run.summary.unfinished)
            await asyncio.gather(
                *(self._lane(conversations, pending) for _ in range(lanes)), return_exceptions=True
            )
            if not (self._is_scored_across or self._halt.requested):
                await self._score_across()
        except RunLostError:
            self._halt.request()
        except Exception as error:
            self._fail(error)

    async def _track(self) -> Responder:
        ledger = StoredLedger(self._runtime.database, self._run.id) if self._run.plan.live else None
        track = self._runtime.responder(self._run.spec, self._run.plan, self._meter, ledger)
        if isinstance(self._run.spec, ModelTrack) and self._run.spec.is_local:
            self._recorder.message = "Loading the model. The first time, it is downloaded."
        with self._halt.interruptible():
            await track.prepare()
            if not isinstance(self._run.spec, RecordedTrack):
                if self._scoring.has_local_model:
                    self._recorder.message = (
                        "Loading the metrics' models. The first time, they are downloaded."
                    )
                await self._scoring.prepare()
        self._recorder.message = ""
        return track

    async def _score_across(self) -> None:
        self._recorder.message, position = "Comparing each case's iterations.", -1
        while not self._halt.requested:
            # Shielded, as a batch that is taken for writing must not be given up halfway.
            await asyncio.shield(self._recorder.flush(always=True))
            with self._runtime.database.read() as db:
                waiting = results.undecided_after(db, self._run, self._scoring.over_iterations, position)
            if not waiting:
                self._is_scored_across = True
                return
            scores = await self._scoring.across(waiting)
            self._recorder.batch.amended.update(scores)
            position = waiting[-1].position

    def _conversations_at_once(self) -> int:
        settings, spec = self._run.plan.settings, self._run.spec
        if self._run.origin_id:
            return (settings.concurrency or ADAPTIVE_CEILING) + _BEING_SCORED
        if settings.pause:
            return settings.concurrency or 1
        if isinstance(spec, ModelTrack) and spec.is_local:
            # More would only begin conversations that then wait, and progress would stand at zero.
            return (settings.concurrency or BATCH_SIZE) + BATCH_SIZE // 2
        return (settings.concurrency or ADAPTIVE_CEILING) + _BEING_SCORED

    async def _lane(self, conversations: Conversations, pending: Iterator[results.Pending]) -> None:
        try:
            while not self._halt.requested and (conversation := next(pending, None)):
                await conversations.hold(conversation)
                if self._recorder.is_full:
                    await self._recorder.wait_for_room()
        except RunLostError:
            self._halt.request()
        except Exception as error:
            self._fail(error)

    def _pending(self) -> Iterator[results.Pending]:
        position: int | None = -1
        while position is not None:
            with self._runtime.database.read() as db:
                pending, position = results.pending_after(db, self._run, position)
            yield from pending

    def _fail(self, error: Exception) -> None:
        # After an outage, a worker hands the run back to the queue.
        if not (self._failure or (self._is_worker and isinstance(error, OutageError))):
            is_expected = isinstance(error, EvalcoreError)
            if not is_expected:
                _log.error("Run %s failed", self._run.id, exc_info=error)
            message = str(error) if is_expected else f"An unexpected error stopped the run: {error}"
            self._failure = ("paused" if isinstance(error, BudgetError) else "failed", message)
        self._halt.request()

"""The handler of a run's task: it holds the conversations that are left, and honours a stop."""

import asyncio
import logging
import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from evalcore.domain.errors import BudgetError, EvalcoreError, OutageError, StorageError
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.tasks import Status
from evalcore.domain.tracks.tracks import ModelTrack, RecordedTrack
from evalcore.engine.conversation import Conversations
from evalcore.engine.lease import Ending, Lease, LeaseLostError
from evalcore.engine.ledger import StoredLedger
from evalcore.engine.recorder import Recorder, Usage
from evalcore.engine.scoring import Scoring
from evalcore.engine.services import Services
from evalcore.models.budget import Meter
from evalcore.models.halt import Halt
from evalcore.models.local import BATCH_SIZE
from evalcore.models.pacing import ADAPTIVE_CEILING
from evalcore.store import decisions, results, runs
from evalcore.tracks.base import Responder
from evalcore.tracks.function import FunctionResponder

if TYPE_CHECKING:
    from evalcore.engine.in_step import InStep

_log = logging.getLogger(__name__)

_FLUSH_SECONDS = 0.2
# A run that waits for others looks more often, as it does nothing meanwhile.
_WAITING_SECONDS = 0.04
# How long a stop waits for calls in flight before it gives them up.
_GRACE_SECONDS = 20
# Conversations beyond those in flight, so that scoring overlaps with the track's calls.
_BEING_SCORED = 128
_TIGHT_BUDGET = "Slowed by the budget, as each call reserves its longest answer."


async def fill_run(lease: Lease) -> Ending:
    run = await lease.persisting(partial(asyncio.to_thread, _reopened, lease))
    recorder = Recorder(lease, run)
    execution = _Execution(lease, run, recorder)
    await execution.supervise()
    await lease.persisting(partial(recorder.flush, always=True))
    if recorder.in_step:
        await lease.persisting(
            partial(
                asyncio.to_thread,
                _conclude,
                lease,
                recorder.in_step,
                recorder.done if execution.is_done else None,
            )
        )
    return Ending(*execution.outcome())


def _conclude(lease: Lease, in_step: InStep, done: int | None) -> None:
    """`done` is given where the run has no more to do."""
    with lease.runtime.database.write() as db:
        lease.renew(db)
        in_step.record(db, in_step.reached, is_ending=True)
        if done is not None:
            decisions.end_early(db, lease.task.run_id or 0, done)


def _reopened(lease: Lease) -> Run:
    """With its conversations that ended in error open again."""
    with lease.runtime.database.write() as db:
        lease.renew(db)
        run_id = lease.task.run_id or 0
        results.reopen_errors(db, run_id, asks_track=lease.task.kind == "run")
        return runs.get(db, run_id)


class _Execution:
    def __init__(self, lease: Lease, run: Run, recorder: Recorder) -> None:
        self._lease = lease
        self._runtime = runtime = lease.runtime
        self._run = run
        self._recorder = recorder
        self._halt = Halt()
        self._failure: tuple[Status, str] | None = None
        self._columns_read: set[str] = set()
        self._meter = Meter(lease.budget)
        self._services = Services(runtime, self._halt, run, lease.budget)
        self._scoring = Scoring(run, self._services)
        self._is_scored_across = not self._scoring.over_iterations
        recorder.usage = self._usage
        if run.plan.is_shuffled:
            # Only here, as it loads NumPy.
            from evalcore.engine.in_step import InStep

            recorder.in_step = InStep(lease, run, self._halt)
        self._in_step = recorder.in_step

    def _usage(self) -> Usage:
        run, helping = self._run, self._services.meters
        evaluation_cost = None
        if run.evaluation_cost is not None and all(meter.is_known for meter in helping):
            evaluation_cost = run.evaluation_cost + sum(meter.spent for meter in helping)
        return Usage(
            run.spent + sum(meter.spent for meter in (self._meter, *helping)),
            run.withheld + sum(meter.withheld for meter in (self._meter, *helping)),
            evaluation_cost,
            self._columns_read.union(run.columns_read),
        )

    async def supervise(self) -> None:
        work = asyncio.create_task(self._work())
        summarising = asyncio.create_task(self._recorder.summarise_now_and_then())
        deadline = float("inf")
        try:
            while not work.done() and time.monotonic() < deadline:
                self._note_a_tight_budget()
                try:
                    await self._recorder.flush()
                    if self._in_step:
                        await self._in_step.follow()
                except StorageError as error:
                    self._fail(error)
                if self._recorder.stop_requested or self._lease.is_shutting_down:
                    self._halt.request()
                if self._halt.requested:
                    deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
                await self._pause(work)
        except LeaseLostError:
            raise
        except Exception as error:
            self._fail(error)
        finally:
            self._halt.request()
            summarising.cancel()
            work.cancel()
            await asyncio.wait([work])

    def _note_a_tight_budget(self) -> None:
        """The note stays, as it would flicker with each call."""
        if self._lease.budget and self._lease.budget.holds_calls_back and not self._recorder.message:
            self._recorder.message = _TIGHT_BUDGET

    async def _pause(self, work: asyncio.Task[None]) -> None:
        step = _WAITING_SECONDS if self._in_step else _FLUSH_SECONDS
        for _ in range(round(_FLUSH_SECONDS / step)):
            await asyncio.wait([work], timeout=step)
            if work.done() or (self._in_step and self._in_step.is_stalled):
                return

    @property
    def is_done(self) -> bool:
        has_ended_early = self._in_step is not None and self._in_step.has_ended_early
        return (self._recorder.done == self._run.summary.total or has_ended_early) and self._is_scored_across

    def outcome(self) -> tuple[Status, str]:
        if self.is_done:
            return "finished", ""
        if self._failure:
            return self._failure
        if self._in_step and self._in_step.ending and not self._recorder.stop_requested:
            return self._in_step.ending[:2]
        # A Live run goes on only when a person says so.
        return ("stopped" if self._recorder.stop_requested or self._run.plan.live else "queued"), ""

    async def _work(self) -> None:
        try:
            # The answers of a run that is scored again are all there, or never will be.
            track = await self._track() if self._run.asks_track else Responder()
            conversations = Conversations(
                self._run, track, self._services, self._scoring, self._recorder, self._halt
            )
            pending = self._in_step.pending if self._in_step else self._pending()
            lanes = min(self._conversations_at_once(), self._run.summary.unfinished)
            await asyncio.gather(
                *(self._lane(conversations, pending) for _ in range(lanes)), return_exceptions=True
            )
            is_cut_short = self._halt.requested or (self._in_step and self._in_step.ending)
            if not (self._is_scored_across or is_cut_short):
                await self._score_across()
        except LeaseLostError:
            self._halt.request()
        except Exception as error:
            self._fail(error)

    async def _track(self) -> Responder:
        ledger = StoredLedger(self._runtime.database, self._run.id) if self._run.plan.live else None
        track = self._runtime.responder(self._run.spec, self._run.plan, self._meter, ledger)
        if isinstance(track, FunctionResponder):
            self._columns_read = track.columns_read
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
        if not self._run.asks_track:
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
                if self._in_step and not await self._in_step.admits(conversation):
                    return
                await conversations.hold(conversation)
                if self._in_step:
                    self._in_step.finish(conversation)
                if self._recorder.is_full:
                    await self._recorder.wait_for_room()
        except LeaseLostError:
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
        if not (self._failure or (self._lease.shutdown and isinstance(error, OutageError))):
            is_expected = isinstance(error, EvalcoreError)
            if not is_expected:
                _log.error("Run %s failed", self._run.id, exc_info=error)
            message = str(error) if is_expected else f"An unexpected error stopped the run: {error!r}"
            self._failure = ("paused" if isinstance(error, BudgetError) else "failed", message)
        self._halt.request()

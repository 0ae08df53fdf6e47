"""Storing a run's results in small batches. Each write also renews its task's lease."""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from evalcore.domain.errors import StorageError
from evalcore.domain.runs.runs import Run
from evalcore.engine.lease import Lease
from evalcore.store import results, runs, summaries
from evalcore.store.batches import Batch

if TYPE_CHECKING:
    from evalcore.engine.in_step import InStep

_BATCH_CONVERSATIONS = 1000
_HEARTBEAT_SECONDS = 0.5
_SMALL_RUN = 5000
# In multiples of the time that it took.
_REST_AFTER_SUMMARY = 20


class Usage(NamedTuple):
    """Of the whole run so far."""

    spent: float
    withheld: float
    evaluation_cost: float | None
    columns_read: Collection[str]


class Recorder:
    def __init__(self, lease: Lease, run: Run) -> None:
        self._lease = lease
        self._database = database = lease.runtime.database
        self._run = run
        self._writing = asyncio.Lock()
        self._written_at = 0.0
        self._summary: dict[str, str] = {}
        self.batch = Batch(run.id)
        self.message = ""
        self.usage: Callable[[], Usage] = lambda: Usage(
            run.spent, run.withheld, run.evaluation_cost, run.columns_read
        )
        self.in_step: InStep | None = None
        self.stop_requested = False
        with database.read() as db:
            self.done = results.count_done(db, run.id)

    @property
    def is_full(self) -> bool:
        return len(self.batch) >= _BATCH_CONVERSATIONS

    async def wait_for_room(self) -> None:
        """Holds back a track that answers faster than results are stored."""
        async with self._writing:
            if self.is_full:
                await self._flush()

    async def flush(self, *, always: bool = False) -> None:
        async with self._writing:
            is_due = time.monotonic() - self._written_at > _HEARTBEAT_SECONDS
            if len(self.batch) or is_due or always:
                await self._flush()

    async def summarise_now_and_then(self) -> None:
        """For readers of a large run. Those of a small one work out its figures themselves."""
        while True:
            started = time.monotonic()
            if self._run.summary.total > _SMALL_RUN:
                with suppress(StorageError):
                    self._summary = {"result": await asyncio.to_thread(self._summarised)}
            await asyncio.sleep(max(1, (time.monotonic() - started) * _REST_AFTER_SUMMARY))

    def _summarised(self) -> str:
        with self._database.read() as db:
            return summaries.of_run(db, self._run.id, self._run.summary.total, self._run.plan).stored()

    async def _flush(self) -> None:
        batch, self.batch = self.batch, Batch(self._run.id)
        reached = self.in_step.reached if self.in_step else 0
        try:
            await asyncio.to_thread(self._write, batch, self.usage(), reached)
        except StorageError:
            # These answers are paid for, and there may be room for them later.
            self.batch.take_back(batch)
            raise
        self._written_at = time.monotonic()
        self.done += batch.done
        if self._lease.progress:
            self._lease.progress(self._run.id, self.done)

    def _write(self, batch: Batch, usage: Usage, reached: int) -> None:
        with self._database.write() as db:
            self.stop_requested = self._lease.renew(
                db, message=self.message, spent=usage.spent, withheld=usage.withheld, **self._summary
            )
            runs.note_progress(db, self._run.id, usage.evaluation_cost, usage.columns_read)
            batch.store(db)
            if self.in_step:
                self.in_step.record(db, reached)

"""Storing a run's results in small batches. Each write is also the run's heartbeat."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from evalcore.domain.errors import StorageError
from evalcore.domain.runs import Run
from evalcore.store import results, runs, summaries
from evalcore.store.batches import Batch
from evalcore.store.database import Database

Progress = Callable[[int, int], None]

_BATCH_CONVERSATIONS = 1000
_HEARTBEAT_SECONDS = 0.5
_SMALL_RUN = 5000
# In multiples of the time that it took.
_REST_AFTER_SUMMARY = 20


class RunLostError(Exception):
    """The run was deleted or taken over, so nothing more may be stored for it."""


class Recorder:
    def __init__(self, database: Database, run: Run, executor: str, progress: Progress | None) -> None:
        self._database = database
        self._run = run
        self._executor = executor
        self._progress = progress
        self._writing = asyncio.Lock()
        self._written_at = 0.0
        self._summary: dict[str, str] = {}
        self.batch = Batch(run.id)
        self.message = ""
        # The run's spending and the like as they stand, by their columns.
        self.state: Callable[[], dict[str, object]] = dict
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
                    self._summary = {"summary": await asyncio.to_thread(self._summarised)}
            await asyncio.sleep(max(1, (time.monotonic() - started) * _REST_AFTER_SUMMARY))

    def _summarised(self) -> str:
        with self._database.read() as db:
            return summaries.of_run(db, self._run.id, self._run.summary.total, self._run.plan).stored()

    async def _flush(self) -> None:
        batch, self.batch = self.batch, Batch(self._run.id)
        try:
            await asyncio.to_thread(self._write, batch, self.state())
        except StorageError:
            # These answers are paid for, and there may be room for them later.
            self.batch.take_back(batch)
            raise
        self._written_at = time.monotonic()
        self.done += batch.done
        if self._progress:
            self._progress(self._run.id, self.done)

    def _write(self, batch: Batch, state: dict[str, object]) -> None:
        with self._database.write() as db:
            # Ownership is checked in the transaction that writes, so no result is stored twice.
            stop_requested = runs.beat(
                db, self._run.id, self._executor, message=self.message, **state, **self._summary
            )
            if stop_requested is None:
                raise RunLostError
            self.stop_requested = stop_requested
            batch.store(db)

"""Running local models off the event loop, with requests gathered into batches."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

_GATHER_SECONDS = 0.01


def in_thread[T](work: Callable[[], T]) -> asyncio.Future[T]:
    """A daemon thread, so that a download or a long batch never holds up the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return _quiet(asyncio.wrap_future(future))


def _quiet[T](future: asyncio.Future[T]) -> asyncio.Future[T]:
    """Keep asyncio from logging an error that is reported elsewhere."""
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future


class Batcher[T, R]:
    """Runs `work` on the items that concurrent callers submit, one batch at a time."""

    def __init__(self, work: Callable[[list[T]], list[R]], size: int) -> None:
        self._work = work
        self._size = size
        self._queue: list[tuple[T, asyncio.Future[R]]] = []
        self._draining: asyncio.Task[None] | None = None

    def submit(self, item: T) -> asyncio.Future[R]:
        future: asyncio.Future[R] = _quiet(asyncio.get_running_loop().create_future())
        self._queue.append((item, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._queue:
            if len(self._queue) < self._size:
                await asyncio.sleep(_GATHER_SECONDS)
            batch = [entry for entry in self._queue[: self._size] if not entry[1].done()]
            del self._queue[: self._size]
            if batch:
                await self._run(batch)

    async def _run(self, batch: list[tuple[T, asyncio.Future[R]]]) -> None:
        outcome = in_thread(lambda: self._work([item for item, _ in batch]))
        await asyncio.wait([outcome])
        for index, (_, future) in enumerate(batch):
            if future.done():
                continue
            if error := outcome.exception():
                future.set_exception(error)
            else:
                future.set_result(outcome.result()[index])

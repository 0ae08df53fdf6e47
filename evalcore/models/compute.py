"""Loading and running local models off the event loop, with requests gathered into batches."""

import asyncio
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from evalcore.domain.errors import FatalCallError
from evalcore.domain.text import excerpt

T = TypeVar("T")
R = TypeVar("R")

# Long enough that a failed download is not tried again for every case of a run.
_RETRY_LOADING_SECONDS = 20
_GATHER_SECONDS = 0.01
_REMEMBERED_ITEMS = 100_000

_importing = threading.Lock()
_loading: dict[tuple[object, str], Future[Any]] = {}
_failed_at: dict[tuple[object, str], float] = {}


def in_thread(work: Callable[[], T]) -> Future[T]:
    """A daemon thread, so that a download or a long batch never holds up the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def load(loader: Callable[[str], T], name: str) -> T:
    """Load a model once for the process, however many runs ask for it."""
    key = (loader, name)

    def attempt() -> T:
        # Spinning threads make a batch many times slower as soon as anything else wants a core.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        try:
            # transformers' lazy imports and weight loading are not safe across threads.
            with _importing:
                return loader(name)
        except Exception as error:
            _failed_at[key] = time.monotonic()
            raise FatalCallError(
                f"The model '{name}' could not be downloaded or loaded. Check its name and that "
                f"huggingface.co can be reached. ({excerpt(str(error), 200)})"
            ) from None

    if time.monotonic() - _failed_at.get(key, float("inf")) > _RETRY_LOADING_SECONDS:
        del _loading[key], _failed_at[key]
    if key not in _loading:
        _loading[key] = in_thread(attempt)
    future: Future[T] = _loading[key]
    if not future.done():
        await asyncio.wait([_quiet(asyncio.wrap_future(future))])
    if error := future.exception():
        raise FatalCallError(str(error))
    return future.result()


def _quiet(future: asyncio.Future[T]) -> asyncio.Future[T]:
    """Keep asyncio from logging an error that is reported elsewhere."""
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future


class Batcher(Generic[T, R]):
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
            await asyncio.sleep(_GATHER_SECONDS)
            batch = [entry for entry in self._queue[: self._size] if not entry[1].done()]
            del self._queue[: self._size]
            if batch:
                await self._run(batch)

    async def _run(self, batch: list[tuple[T, asyncio.Future[R]]]) -> None:
        outcome = _quiet(asyncio.wrap_future(in_thread(lambda: self._work([item for item, _ in batch]))))
        await asyncio.wait([outcome])
        for index, (_, future) in enumerate(batch):
            if future.done():
                continue
            if error := outcome.exception():
                future.set_exception(error)
            else:
                future.set_result(outcome.result()[index])


class Memo(Generic[T, R]):
    """Computes each distinct item once, in batches shared by all who ask."""

    def __init__(self, loaded: Callable[[], Awaitable[Callable[[list[T]], list[R]]]], size: int) -> None:
        self._loaded = loaded
        self._size = size
        self._batcher: Batcher[T, R] | None = None
        self._known: OrderedDict[T, asyncio.Future[R]] = OrderedDict()

    async def of(self, items: Sequence[T]) -> list[R]:
        if self._batcher is None:
            work = await self._loaded()
            self._batcher = self._batcher or Batcher(work, self._size)
        futures = [self._future(item, self._batcher) for item in items]
        # Shielded, because another run may be waiting for the same item.
        return [await asyncio.shield(future) for future in futures]

    def _future(self, item: T, batcher: Batcher[T, R]) -> asyncio.Future[R]:
        future = self._known.pop(item, None)
        if future is None or (future.done() and future.exception()):
            future = batcher.submit(item)
        self._known[item] = future
        if len(self._known) > _REMEMBERED_ITEMS:
            self._known.popitem(last=False)
        return future

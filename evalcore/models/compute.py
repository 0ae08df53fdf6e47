"""Loading and running local models off the event loop, with requests gathered into batches."""

import asyncio
import hashlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from evalcore.domain.errors import FatalCallError
from evalcore.domain.text import excerpt

T = TypeVar("T")
R = TypeVar("R")

# Long enough that a failed download is not tried again for every case of a run.
_RETRY_LOADING_SECONDS = 20
_GATHER_SECONDS = 0.01

_SETTINGS = {
    # Threads that spin for long make a batch many times slower as soon as anything else wants a core.
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "5000",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
}


@dataclass(frozen=True)
class ModelVersion:
    name: str
    # A hub's commit, or a stamp of a folder's files. None where it cannot be told.
    revision: str | None


_importing = threading.Lock()
_loading: dict[tuple[object, ModelVersion], Future[Any]] = {}
_failed_at: dict[tuple[object, ModelVersion], float] = {}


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


async def version_of(name: str) -> ModelVersion:
    """A model from the hub stays at the commit that was first downloaded, so its results do not drift."""
    for setting, value in _SETTINGS.items():
        os.environ.setdefault(setting, value)
    return ModelVersion(name, await _quiet(asyncio.wrap_future(in_thread(lambda: _revision(name)))))


def _revision(name: str) -> str | None:
    # Whatever is wrong with the name or the network, loading will say.
    with suppress(Exception):
        if Path(name).is_dir():
            files = {str(file.resolve()): file.stat() for file in Path(name).rglob("*") if file.is_file()}
            stamps = sorted((path, about.st_size, about.st_mtime_ns) for path, about in files.items())
            return hashlib.sha256(repr(stamps).encode()).hexdigest()
        with _importing:
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

        held = try_to_load_from_cache(name, "config.json")
        return Path(held if isinstance(held, str) else hf_hub_download(name, "config.json")).parent.name
    return None


async def load(loader: Callable[[ModelVersion], T], version: ModelVersion) -> T:
    """Load a model once for the process, however many runs ask for it."""
    key, name = (loader, version), version.name

    def attempt() -> T:
        try:
            # transformers' lazy imports and weight loading are not safe across threads.
            with _importing:
                return loader(version)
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
            if len(self._queue) < self._size:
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

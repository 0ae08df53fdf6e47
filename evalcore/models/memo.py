"""Computing a local model's result for each distinct item once, in this process and in later ones."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import orjson

from evalcore.models.compute import Batcher, in_thread
from evalcore.models.shelf import ModelVersion, Shelf, version_of

_HELD_ITEMS = 10_000


class Cache(Protocol):
    """Keeps results between processes. It may lose any of them."""

    def get(self, key: bytes) -> bytes | None: ...

    def put(self, results: Mapping[bytes, bytes]) -> None: ...


class Memo[T, R]:
    """The model is not even loaded while the cache has every result."""

    def __init__(
        self,
        shelf: Shelf[Callable[[list[T]], list[bytes]]],
        name: str,
        unpack: Callable[[bytes], R],
        batch_size: int,
        cache: Cache,
    ) -> None:
        self._shelf = shelf
        self._name = name
        self._unpack = unpack
        self._cache = cache
        self._version: ModelVersion | None = None
        self._identifying = asyncio.Lock()
        self._batcher = Batcher(self._work, batch_size)
        self._held: OrderedDict[T, asyncio.Future[bytes]] = OrderedDict()

    async def of(self, items: Sequence[T]) -> list[R]:
        version = self._version or await self._identify()
        found = [self._cache.get(self._key(version, item)) if version.revision else None for item in items]
        futures = [self._future(item) for item, known in zip(items, found, strict=True) if not known]
        # Shielded, because another run may be waiting for the same item.
        computed = iter([await asyncio.shield(future) for future in futures])
        return [self._unpack(known or next(computed)) for known in found]

    async def _identify(self) -> ModelVersion:
        async with self._identifying:
            self._version = self._version or await version_of(self._name)
            return self._version

    async def load(self) -> None:
        version = await self._identify()
        await in_thread(lambda: self._shelf.use(version, lambda model: None))

    def _work(self, items: list[T]) -> list[bytes]:
        version = self._version
        assert version, "of() comes first"
        results = self._shelf.use(version, lambda model: model(items))
        if version.revision:
            self._cache.put(dict(zip((self._key(version, item) for item in items), results, strict=True)))
        return results

    def _key(self, version: ModelVersion, item: T) -> bytes:
        return hashlib.blake2b(orjson.dumps([version.name, version.revision, item]), digest_size=16).digest()

    def _future(self, item: T) -> asyncio.Future[bytes]:
        future = self._held.pop(item, None)
        if future is None or (future.done() and future.exception()):
            future = self._batcher.submit(item)
        self._held[item] = future
        if len(self._held) > _HELD_ITEMS:
            self._held.popitem(last=False)
        return future

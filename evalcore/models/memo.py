"""Computing a local model's result for each distinct item once, in this process and in later ones."""

import asyncio
import hashlib
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, Protocol, TypeVar

import orjson

from evalcore.models import compute
from evalcore.models.compute import Batcher, ModelVersion

T = TypeVar("T")
R = TypeVar("R")

_HELD_ITEMS = 10_000


class Cache(Protocol):
    """Keeps results between processes. It may lose any of them."""

    def get(self, key: bytes) -> bytes | None: ...

    def put(self, results: Mapping[bytes, bytes]) -> None: ...


class Memo(Generic[T, R]):
    """The model is not even loaded while the cache has every result."""

    def __init__(
        self,
        loader: Callable[[ModelVersion], Callable[[list[T]], list[bytes]]],
        name: str,
        unpack: Callable[[bytes], R],
        batch_size: int,
        cache: Cache,
    ) -> None:
        self._loader = loader
        self._name = name
        self._unpack = unpack
        self._batch_size = batch_size
        self._cache = cache
        self._version: ModelVersion | None = None
        self._identifying = asyncio.Lock()
        self._batcher: Batcher[T, bytes] | None = None
        self._held: OrderedDict[T, asyncio.Future[bytes]] = OrderedDict()

    async def of(self, items: Sequence[T]) -> list[R]:
        version = self._version or await self._identify()
        found = [self._cache.get(self._key(version, item)) if version.revision else None for item in items]
        futures = [
            self._future(item, self._batcher or await self.load())
            for item, known in zip(items, found, strict=True)
            if not known
        ]
        # Shielded, because another run may be waiting for the same item.
        computed = iter([await asyncio.shield(future) for future in futures])
        return [self._unpack(known or next(computed)) for known in found]

    async def _identify(self) -> ModelVersion:
        async with self._identifying:
            self._version = self._version or await compute.version_of(self._name)
            return self._version

    async def load(self) -> Batcher[T, bytes]:
        version = await self._identify()
        model = await compute.load(self._loader, version)

        def work(items: list[T]) -> list[bytes]:
            results = model(items)
            if version.revision:
                self._cache.put(dict(zip((self._key(version, item) for item in items), results, strict=True)))
            return results

        self._batcher = self._batcher or Batcher(work, self._batch_size)
        return self._batcher

    def _key(self, version: ModelVersion, item: T) -> bytes:
        return hashlib.blake2b(orjson.dumps([version.name, version.revision, item]), digest_size=16).digest()

    def _future(self, item: T, batcher: Batcher[T, bytes]) -> asyncio.Future[bytes]:
        future = self._held.pop(item, None)
        if future is None or (future.done() and future.exception()):
            future = batcher.submit(item)
        self._held[item] = future
        if len(self._held) > _HELD_ITEMS:
            self._held.popitem(last=False)
        return future

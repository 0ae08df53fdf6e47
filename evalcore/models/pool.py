"""What the runs in one event loop share: connections, their pacing and loaded models."""

import asyncio
from typing import TYPE_CHECKING

from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt
from evalcore.domain.tracks import ModelSpec
from evalcore.models import entailment
from evalcore.models.budget import Meter
from evalcore.models.chat import ChatModel
from evalcore.models.litellm_route import LitellmTransport
from evalcore.models.local import BATCH_SIZE, LocalTransport
from evalcore.models.memo import Cache, Memo
from evalcore.models.pacing import Pacer
from evalcore.models.redaction import Redactor
from evalcore.models.transport import Endpoint, Transport, TransportError, check_reachable

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from evalcore.models.embeddings import Vector
    from evalcore.models.http import HttpTransport

_LISTING_SECONDS = 15


class ModelPool:
    """aiohttp and numpy are imported only by runs that need them."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._session: ClientSession | None = None
        self._pacers: dict[object, Pacer] = {}
        self._embedders: dict[str, Memo[str, Vector]] = {}
        self.entailment = entailment.memo(entailment.MODEL, cache)
        self.multilingual_entailment = entailment.memo(entailment.MULTILINGUAL_MODEL, cache)

    def chat(self, spec: ModelSpec, endpoint: Endpoint, concurrency: int | None, meter: Meter) -> ChatModel:
        if endpoint.route == "local":
            return ChatModel(
                spec, endpoint, LocalTransport(endpoint), Pacer(concurrency or BATCH_SIZE), meter
            )
        transport: Transport = self.http(endpoint) if endpoint.route == "http" else LitellmTransport(endpoint)
        return ChatModel(spec, endpoint, transport, self.pacer(endpoint, concurrency), meter)

    def pacer(self, endpoint: Endpoint, concurrency: int | None) -> Pacer:
        connection = (endpoint.address or endpoint.model.split("/")[0], endpoint.key, concurrency)
        return self._pacers.setdefault(connection, Pacer(concurrency))

    def embedder(self, name: str) -> Memo[str, Vector]:
        if name not in self._embedders:
            from evalcore.models.embeddings import embedder

            self._embedders[name] = embedder(name, self._cache)
        return self._embedders[name]

    async def list_models(self, endpoint: Endpoint) -> list[str]:
        """The models that an OpenAI-compatible address offers."""
        await check_reachable(endpoint.address or "")
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                return await self.http(endpoint).list_models()
        except (TransportError, TimeoutError) as failure:
            said = Redactor([endpoint.key]).error(str(failure))
            raise InputError(excerpt(said, 300) or "The server did not answer in time.") from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def http(self, endpoint: Endpoint) -> HttpTransport:
        from evalcore.models.http import HttpTransport, open_session

        self._session = self._session or open_session()
        return HttpTransport(endpoint, self._session)

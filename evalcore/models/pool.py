"""What the runs in one event loop share: connections, their pacing and loaded models."""

import asyncio
from typing import TYPE_CHECKING

from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.models import entailment
from evalcore.models.budget import Meter
from evalcore.models.calls import Caller
from evalcore.models.chat import ChatModel
from evalcore.models.http import HttpTransport
from evalcore.models.litellm_route import LitellmTransport
from evalcore.models.local import BATCH_SIZE, LocalTransport
from evalcore.models.memo import Cache, Memo
from evalcore.models.network import Network, check_reachable
from evalcore.models.pacing import Pacer
from evalcore.models.redaction import Redactor
from evalcore.models.transport import Endpoint, Transport, TransportError

if TYPE_CHECKING:
    from evalcore.models.embeddings import Vector

_LISTING_SECONDS = 15


class ModelPool:
    """numpy is imported only by runs that need it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._network = Network()
        self._slots: dict[object, asyncio.Semaphore] = {}
        self._pacers: dict[object, Pacer] = {}
        self._embedders: dict[str, Memo[str, Vector]] = {}
        self.entailment = entailment.memo(entailment.MODEL, cache)
        self.multilingual_entailment = entailment.memo(entailment.MULTILINGUAL_MODEL, cache)

    def chat(self, spec: ModelSpec, endpoint: Endpoint, concurrency: int | None, meter: Meter) -> ChatModel:
        if endpoint.route == "local":
            # No time-out: a local call only waits for its batch, which always ends.
            caller = Caller(spec.model, Pacer(concurrency or BATCH_SIZE), None)
            return ChatModel(spec, endpoint, LocalTransport(endpoint), caller, meter)
        transport: Transport = (
            self.http(endpoint)
            if endpoint.route == "http"
            else LitellmTransport(endpoint, self._network, spec.timeout)
        )
        return ChatModel(
            spec, endpoint, transport, self.caller(spec.model, endpoint, concurrency, spec.timeout), meter
        )

    def caller(
        self,
        name: str,
        endpoint: Endpoint,
        concurrency: int | None,
        timeout: float,
        *,
        may_repeat: bool = True,
    ) -> Caller:
        """Providers limit each model by itself, while `concurrency` is for a whole connection."""
        connection = (endpoint.address or endpoint.model.split("/")[0], endpoint.key, concurrency)
        pacer = self._pacers.setdefault((connection, endpoint.model), Pacer(concurrency))
        slots = self._slots.setdefault(connection, asyncio.Semaphore(concurrency)) if concurrency else None
        return Caller(name, pacer, timeout, slots, may_repeat=may_repeat)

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
            said = Redactor([endpoint.key], in_query=endpoint.hidden.values()).error(str(failure))
            raise InputError(excerpt(said, 300) or "The server did not answer in time.") from None

    async def close(self) -> None:
        await self._network.close()

    def http(self, endpoint: Endpoint) -> HttpTransport:
        return HttpTransport(endpoint, self._network)

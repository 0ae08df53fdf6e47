"""The models that help to evaluate a run: judges, the simulator and embeddings."""

import asyncio
from typing import TYPE_CHECKING

from evalcore.domain.errors import CallError, FatalCallError
from evalcore.domain.results import Reply
from evalcore.domain.tracks import ModelSpec
from evalcore.engine.runtime import Runtime
from evalcore.models.budget import Budget, Meter
from evalcore.models.chat import ChatModel
from evalcore.models.halt import Halt
from evalcore.models.transport import Json

if TYPE_CHECKING:
    from evalcore.models.embeddings import Vector


class Helpers:
    def __init__(
        self, runtime: Runtime, halt: Halt, concurrency: int | None = None, budget: Budget | None = None
    ) -> None:
        self._runtime = runtime
        self._halt = halt
        self._concurrency = concurrency
        self._budget = budget
        self._chats: dict[str, ChatModel] = {}
        self._preparing = asyncio.Lock()
        self.meters: list[Meter] = []

    async def ask(self, spec: ModelSpec, messages: list[Json]) -> Reply:
        if (key := spec.stored()) not in self._chats:
            with self._halt.interruptible():
                async with self._preparing:
                    if key not in self._chats:
                        self.meters.append(meter := Meter(self._budget))
                        chat = self._runtime.chat(spec, self._concurrency, meter)
                        await chat.prepare()
                        self._chats[key] = chat
        return (await self._chats[key].complete(messages, self._halt))[0]

    async def embed(self, name: str, texts: list[str]) -> list["Vector"]:
        try:
            with self._halt.interruptible():
                return await self._runtime.models.embedder(name).embed(texts)
        except FatalCallError as error:
            # The answers are still worth having, and resuming scores them once the model is there.
            raise CallError(str(error)) from None

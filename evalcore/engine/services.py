"""What helps to evaluate a run: judges, the simulator, local models, documents and users' functions."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.documents import Document
from evalcore.domain.errors import CallError, FatalCallError, InputError, RejectedError
from evalcore.domain.metrics.metrics import Inference
from evalcore.domain.runs.results import Conversation, Reply
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import wording
from evalcore.domain.tracks.tracks import FunctionTrack, ModelSpec
from evalcore.engine.runtime import Runtime
from evalcore.models.budget import Budget, Meter
from evalcore.models.chat import ChatModel, structured
from evalcore.models.halt import Halt
from evalcore.models.journal import once
from evalcore.models.memo import Memo
from evalcore.models.transport import Json
from evalcore.parsing.json_text import write_json
from evalcore.store import documents, results, runs
from evalcore.tracks.function import Code
from evalcore.tracks.prompt_columns import PromptColumns

if TYPE_CHECKING:
    from evalcore.models.embeddings import Vector


class Services:
    def __init__(
        self, runtime: Runtime, halt: Halt, run: Run | None = None, budget: Budget | None = None
    ) -> None:
        self._run = run
        self._runtime = runtime
        self._halt = halt
        self._concurrency = run.plan.settings.concurrency if run else None
        self.budget = budget
        self._chats: dict[str, ChatModel] = {}
        self._takes_schema: dict[ChatModel, bool] = {}
        self._functions: dict[FunctionTrack, Code] = {}
        self._rivals: dict[int, tuple[Run, dict[str, int]]] = {}
        self._documents = lru_cache(maxsize=32)(self._read_document)
        self._wordings = lru_cache(maxsize=32)(self._read_wordings)
        self._preparing = asyncio.Lock()
        self.lulls = runtime.lulls
        self.meters: list[Meter] = []

    async def ask(self, spec: ModelSpec, messages: list[Json], schema: Json | None = None) -> Reply:
        name = hashlib.blake2b(write_json([spec.stored(), messages, schema]), digest_size=16).hexdigest()
        return await once(name, Reply, partial(self._ask, spec, messages, schema))

    async def _ask(self, spec: ModelSpec, messages: list[Json], schema: Json | None) -> Reply:
        chat = await self._chat(spec)
        if (
            schema
            and not spec.is_local
            and await self._may_take(chat, options := structured("ruling", schema))
        ):
            try:
                return (await chat.complete(messages, self._halt, **options))[0]
            except RejectedError:
                # Some servers have no structured output. The prompt asks for the same.
                reply = (await chat.complete(messages, self._halt))[0]
                self._takes_schema[chat] = False
                return reply
        return (await chat.complete(messages, self._halt))[0]

    async def embed(self, name: str, texts: Sequence[str]) -> list[Vector]:
        return await self._computed(self._runtime.models.embedder(name), texts)

    async def entail(
        self, pairs: Sequence[tuple[str, str]], *, multilingual: bool = False
    ) -> list[Inference]:
        models = self._runtime.models
        return await self._computed(
            models.multilingual_entailment if multilingual else models.entailment, pairs
        )

    async def load(self, embedder: str, *, entailment: bool = False) -> None:
        models = self._runtime.models
        with suppress(FatalCallError):
            await models.embedder(embedder).load()
            if entailment:
                await models.entailment.load()

    async def call(self, function: FunctionTrack, answer: str, offered: Json) -> object:
        if function not in self._functions:
            self._functions[function] = self._runtime.code(function, self._concurrency)
        return (await self._functions[function].call(answer, offered, self._halt))[0]

    def rival(self, run_id: int, case: Case) -> Conversation | None:
        with self._runtime.database.read() as db:
            if run_id not in self._rivals:
                run = runs.get(db, run_id)
                self._rivals[run_id] = run, results.positions_by_id(db, run)
            run, positions = self._rivals[run_id]
            found = results.at_key(db, run, (positions[case.id], 1) if case.id in positions else None)
        if found is None or found.case.fingerprint() != case.fingerprint():
            return None
        return None if PromptColumns(run, self._run or run).differ(found.case, case) else found

    def document(self, document_id: str) -> Document:
        return self._documents(document_id)

    def content_of(self, document_id: str) -> bytes:
        with self._runtime.database.read() as db:
            return documents.content(db, document_id)

    def wordings_of(self, document_name: str) -> list[str]:
        return self._wordings(document_name)

    def _read_wordings(self, document_name: str) -> list[str]:
        with self._runtime.database.read() as db:
            return list(map(wording, documents.texts_named(db, document_name)))

    async def _chat(self, spec: ModelSpec) -> ChatModel:
        if (key := spec.stored()) not in self._chats:
            with self._halt.interruptible():
                async with self._preparing:
                    if key not in self._chats:
                        self.meters.append(meter := Meter(self.budget))
                        chat = self._runtime.chat(spec, self._concurrency, meter)
                        await chat.prepare()
                        self._chats[key] = chat
        return self._chats[key]

    async def _may_take(self, chat: ChatModel, options: Json) -> bool:
        async with self._preparing:
            if chat not in self._takes_schema:
                try:
                    await chat.check(**options)
                    self._takes_schema[chat] = True
                except InputError:
                    self._takes_schema[chat] = False
        return self._takes_schema[chat]

    async def _computed[T, R](self, memo: Memo[T, R], items: Sequence[T]) -> list[R]:
        try:
            with self._halt.interruptible():
                results = await memo.of(items)
                await self.lulls.wait()
                return results
        except FatalCallError as error:
            # The answers are still worth having, and resuming scores them once the model is there.
            raise CallError(str(error)) from None

    def _read_document(self, document_id: str) -> Document:
        with self._runtime.database.read() as db:
            return documents.get(db, document_id)

"""Sentence embeddings that cover a text of any length."""

import asyncio
from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.models import compute

Vector = NDArray[np.float32]

_BATCH_SIZE = 256
_REMEMBERED_TEXTS = 20_000
# Room for the marker tokens, and for a piece that splits differently on its own.
_SPARE_TOKENS = 8


class _Encoder:
    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model: Any = SentenceTransformer(name, device="cpu")
        self._window: int = self._model.max_seq_length - _SPARE_TOKENS

    def encode(self, texts: list[str]) -> list[Vector]:
        """Unit vectors. A long text's is the mean of its pieces', weighted by their length."""
        spans = self._model.tokenizer(
            texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        pieces = [self._pieces(text, offsets) for text, offsets in zip(texts, spans, strict=True)]
        flat = [piece for of_text in pieces for piece, _ in of_text]
        encoded = iter(self._model.encode(flat, normalize_embeddings=True, show_progress_bar=False))
        sums = [np.sum([next(encoded) * weight for _, weight in of_text], axis=0) for of_text in pieces]
        return [vector / np.linalg.norm(vector) for vector in sums]

    def _pieces(self, text: str, offsets: list[tuple[int, int]]) -> list[tuple[str, int]]:
        if len(offsets) <= self._window:
            return [(text, 1)]
        windows = [offsets[start : start + self._window] for start in range(0, len(offsets), self._window)]
        return [(text[window[0][0] : window[-1][1]], len(window)) for window in windows]


class Embedder:
    """Embeds each distinct text once, in batches shared by all who ask."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._batcher: compute.Batcher[str, Vector] | None = None
        self._known: OrderedDict[str, asyncio.Future[Vector]] = OrderedDict()

    async def embed(self, texts: list[str]) -> list[Vector]:
        if self._batcher is None:
            encoder = await compute.load(_Encoder, self._name)
            self._batcher = self._batcher or compute.Batcher(encoder.encode, _BATCH_SIZE)
        futures = [self._future(text, self._batcher) for text in texts]
        # Shielded, because another run may be waiting for the same text.
        return [await asyncio.shield(future) for future in futures]

    def _future(self, text: str, batcher: compute.Batcher[str, Vector]) -> asyncio.Future[Vector]:
        future = self._known.pop(text, None)
        if future is None or (future.done() and future.exception()):
            future = batcher.submit(text)
        self._known[text] = future
        if len(self._known) > _REMEMBERED_TEXTS:
            self._known.popitem(last=False)
        return future

"""Sentence embeddings that cover a text of any length."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.models import compute

Vector = NDArray[np.float32]

_BATCH_SIZE = 256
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


def embedder(name: str) -> compute.Memo[str, Vector]:
    async def loaded() -> Callable[[list[str]], list[Vector]]:
        return (await compute.load(_Encoder, name)).encode

    return compute.Memo(loaded, _BATCH_SIZE)

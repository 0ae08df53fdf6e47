"""Sentence embeddings that cover a text of any length."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.models.memo import Cache, Memo
from evalcore.models.shelf import ModelVersion, Shelf

Vector = NDArray[np.float32]

_PACKED = np.dtype("<f4")
_BATCH_SIZE = 512
# Room for the marker tokens, and for a piece that splits differently on its own.
_SPARE_TOKENS = 8


class _Encoder:
    def __init__(self, version: ModelVersion) -> None:
        from sentence_transformers import SentenceTransformer

        from evalcore.models.kernels import in_32_bits

        self._model: Any = in_32_bits(
            SentenceTransformer(version.name, revision=version.revision, device="cpu")
        )
        self._window: int = self._model.max_seq_length - _SPARE_TOKENS

    def __call__(self, texts: list[str]) -> list[bytes]:
        """Unit vectors. A long text's is the mean of its pieces', weighted by their length."""
        spans = self._model.tokenizer(
            texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        pieces = [self._pieces(text, offsets) for text, offsets in zip(texts, spans, strict=True)]
        flat = [piece for of_text in pieces for piece, _ in of_text]
        encoded = iter(self._model.encode(flat, normalize_embeddings=True, show_progress_bar=False))
        sums = [np.sum([next(encoded) * weight for _, weight in of_text], axis=0) for of_text in pieces]
        return [(vector / np.linalg.norm(vector)).astype(_PACKED).tobytes() for vector in sums]

    def _pieces(self, text: str, offsets: list[tuple[int, int]]) -> list[tuple[str, int]]:
        if len(offsets) <= self._window:
            return [(text, 1)]
        windows = [offsets[start : start + self._window] for start in range(0, len(offsets), self._window)]
        return [(text[window[0][0] : window[-1][1]], len(window)) for window in windows]


_encoders: Shelf[Callable[[list[str]], list[bytes]]] = Shelf(_Encoder, most=2)


def embedder(name: str, cache: Cache) -> Memo[str, Vector]:
    return Memo(_encoders, name, lambda packed: np.frombuffer(packed, _PACKED), _BATCH_SIZE, cache)

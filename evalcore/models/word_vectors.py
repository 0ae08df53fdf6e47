"""Embeddings as the mean of a table's rows: thousands of texts a second, with no torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalcore.models.shelf import ModelVersion, Shelf, held_version

MODEL = "minishlab/potion-base-8M"
# A text's subject shows early, and this bounds the work.
_CHARACTERS = 1000


class _Table:
    def __init__(self, version: ModelVersion) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        tokens, weights = (
            hf_hub_download(version.name, file, revision=version.revision)
            for file in ("tokenizer.json", "model.safetensors")
        )
        self.tokenizer: Any = Tokenizer.from_file(tokens)
        self.rows: NDArray[np.float32] = load_file(weights)["embeddings"].astype(np.float32)


_tables = Shelf(_Table, most=1)


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """Not normalised. It blocks."""

    def work(table: _Table) -> NDArray[np.float32]:
        encoded = table.tokenizer.encode_batch_fast(
            [text[:_CHARACTERS] for text in texts], add_special_tokens=False
        )
        return np.array([table.rows[text.ids].sum(axis=0) / max(1, len(text.ids)) for text in encoded])

    return _tables.use(held_version(MODEL), work)

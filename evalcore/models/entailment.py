"""Whether one text follows from another, by a local cross-encoder."""

import struct
from collections.abc import Callable
from typing import Any

from evalcore.domain.metrics import Inference
from evalcore.models.memo import Cache, Memo
from evalcore.models.shelf import ModelVersion, Shelf

# The weights of `contextual_match` and `groundedness` are fitted to this model's output.
MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

Pair = tuple[str, str]

_PACKED = struct.Struct("<2f")
_GATHERED_PAIRS = 128
_TOKENS_A_PASS = 1024


class _CrossEncoder:
    def __init__(self, version: ModelVersion) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        from evalcore.models.kernels import in_32_bits

        self._tokenizer: Any = AutoTokenizer.from_pretrained(version.name, revision=version.revision)
        self._model: Any = in_32_bits(
            AutoModelForSequenceClassification.from_pretrained(version.name, revision=version.revision)
        )
        self._labels = [self._model.config.label2id[label] for label in Inference._fields]

    def __call__(self, pairs: list[Pair]) -> list[bytes]:
        """Positions in this model are relative, so a pair of any length is read whole."""
        import torch

        encoded = self._tokenizer(*map(list, zip(*pairs, strict=True)), verbose=False)
        waiting = sorted(range(len(pairs)), key=lambda at: -len(encoded["input_ids"][at]))
        found: dict[int, list[float]] = {}
        while waiting:
            count = max(1, _TOKENS_A_PASS // len(encoded["input_ids"][waiting[0]]))
            alike, waiting = waiting[:count], waiting[count:]
            rows = {key: [column[at] for at in alike] for key, column in encoded.items()}
            with torch.inference_mode():
                logits = self._model(**self._tokenizer.pad(rows, return_tensors="pt")).logits
            found.update(zip(alike, logits.softmax(-1)[:, self._labels].tolist(), strict=True))
        return [_PACKED.pack(*found[at]) for at in range(len(pairs))]


_encoders: Shelf[Callable[[list[Pair]], list[bytes]]] = Shelf(_CrossEncoder, most=2)


def memo(name: str, cache: Cache) -> Memo[Pair, Inference]:
    """Of pairs of a premise and a hypothesis."""
    return Memo(_encoders, name, lambda packed: Inference(*_PACKED.unpack(packed)), _GATHERED_PAIRS, cache)

"""Whether one text follows from another, by a local cross-encoder."""

import struct
from collections.abc import Callable
from typing import Any

from evalcore.domain.metrics.metrics import Inference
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

        from evalcore.models.deberta import Classifier

        self._tokenizer: Any = AutoTokenizer.from_pretrained(version.name, revision=version.revision)
        model = AutoModelForSequenceClassification.from_pretrained(version.name, revision=version.revision)
        self._classifier = Classifier(model)
        self._labels = [model.config.label2id[label] for label in Inference._fields]

    def __call__(self, pairs: list[Pair]) -> list[bytes]:
        """Positions in this model are relative, so a pair of any length is read whole."""
        passes: list[list[list[int]]] = [[]]
        for tokens in self._tokenizer(*map(list, zip(*pairs, strict=True)), verbose=False)["input_ids"]:
            if sum(map(len, passes[-1])) >= _TOKENS_A_PASS:
                passes.append([])
            passes[-1].append(tokens)
        found = (chances for texts in passes for chances in self._classifier.chances(texts))
        return [_PACKED.pack(*(chances[label] for label in self._labels)) for chances in found]


_encoders: Shelf[Callable[[list[Pair]], list[bytes]]] = Shelf(_CrossEncoder, most=2)


def memo(name: str, cache: Cache) -> Memo[Pair, Inference]:
    """Of pairs of a premise and a hypothesis."""
    return Memo(_encoders, name, lambda packed: Inference(*_PACKED.unpack(packed)), _GATHERED_PAIRS, cache)

"""Whether one text follows from another, by a local cross-encoder."""

from collections.abc import Callable
from typing import Any

from evalcore.domain.metrics import Inference
from evalcore.models import compute

# The weights of `contextual_match` and `groundedness` are fitted to this model's output.
MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

Pair = tuple[str, str]

_GATHERED_PAIRS = 128
_TOKENS_A_PASS = 1024


class _CrossEncoder:
    def __init__(self, name: str) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
        # In a shorter type a result would depend on its batch, and equal answers could score apart.
        self._model: Any = AutoModelForSequenceClassification.from_pretrained(name, dtype="float32").eval()
        self._labels = [self._model.config.label2id[label] for label in Inference._fields]

    def infer(self, pairs: list[Pair]) -> list[Inference]:
        """Positions in this model are relative, so a pair of any length is read whole."""
        import torch

        encoded = self._tokenizer(*map(list, zip(*pairs, strict=True)), verbose=False)
        waiting = sorted(range(len(pairs)), key=lambda at: -len(encoded["input_ids"][at]))
        found: dict[int, Inference] = {}
        while waiting:
            count = max(1, _TOKENS_A_PASS // len(encoded["input_ids"][waiting[0]]))
            alike, waiting = waiting[:count], waiting[count:]
            rows = {key: [column[at] for at in alike] for key, column in encoded.items()}
            with torch.inference_mode():
                logits = self._model(**self._tokenizer.pad(rows, return_tensors="pt")).logits
            found.update(
                zip(alike, map(Inference._make, logits.softmax(-1)[:, self._labels].tolist()), strict=True)
            )
        return [found[at] for at in range(len(pairs))]


def memo() -> compute.Memo[Pair, Inference]:
    """Of pairs of a premise and a hypothesis."""

    async def loaded() -> Callable[[list[Pair]], list[Inference]]:
        return (await compute.load(_CrossEncoder, MODEL)).infer

    return compute.Memo(loaded, _GATHERED_PAIRS)

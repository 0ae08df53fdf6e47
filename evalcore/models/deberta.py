"""A DeBERTa-v3 classifier's result, from the work that it depends on. Importing this imports torch.

transformers pads the texts of a batch, projects all 512 relative positions again for each batch, and
computes the last layer for every token, although only the first is read.
"""

from itertools import accumulate, chain
from typing import Any, NamedTuple

import torch

from evalcore.models.kernels import in_32_bits


class _Distances(NamedTuple):
    """The relative positions that a text uses, and which of those lies between each two of its tokens."""

    used: slice
    between: Any


class Classifier:
    def __init__(self, model: Any) -> None:
        self._model = in_32_bits(model)
        self._encoder = model.deberta.encoder
        self._heads: int = model.config.num_attention_heads
        with torch.inference_mode():
            positions = self._encoder.LayerNorm(self._encoder.rel_embeddings.weight)
            self._positions = [
                (self._by_head(attention.query_proj(positions)), self._by_head(attention.key_proj(positions)))
                for attention in (layer.attention.self for layer in self._encoder.layer)
            ]

    def chances(self, texts: list[list[int]]) -> list[list[float]]:
        """Of each label, for texts given as tokens."""
        lengths, embeddings = list(map(len, texts)), self._model.deberta.embeddings
        with torch.inference_mode():
            distances = list(map(self._distances, lengths))
            hidden = embeddings.LayerNorm(embeddings.word_embeddings(torch.tensor([*chain(*texts)])))
            for layer, positions in zip(self._encoder.layer, self._positions, strict=True):
                attention, is_last = layer.attention.self, layer is self._encoder.layer[-1]
                keys = self._by_head(attention.key_proj(hidden)).split(lengths, 1)
                values = self._by_head(attention.value_proj(hidden)).split(lengths, 1)
                if is_last:
                    hidden = hidden[[*accumulate(lengths[:-1], initial=0)]]
                queries = self._by_head(attention.query_proj(hidden)).split(1 if is_last else lengths, 1)
                of_texts = zip(queries, keys, values, distances, strict=True)
                attended = torch.cat([_attended(*of_text, *positions) for of_text in of_texts])
                hidden = layer.attention.output(attended, hidden)
                hidden = layer.output(layer.intermediate(hidden), hidden)
            logits = self._model.classifier(self._model.pooler(hidden[:, None]))
            return list(logits.softmax(-1).tolist())

    def _by_head(self, rows: Any) -> Any:
        return rows.unflatten(1, (self._heads, -1)).transpose(0, 1)

    def _distances(self, length: int) -> _Distances:
        span = self._encoder.position_buckets
        places = (self._encoder.get_rel_pos(torch.empty(length, 0))[0] + span).clamp(0, 2 * span - 1)
        first, last = map(int, places.aminmax())
        return _Distances(slice(first, last + 1), (places - first).expand(self._heads, -1, -1))


def _attended(
    queries: Any, keys: Any, values: Any, distances: _Distances, position_queries: Any, position_keys: Any
) -> Any:
    """The sum of three scores: content to content, content to position, and position to content."""
    between = distances.between[:, : queries.shape[1]]
    scores = queries @ keys.mT
    scores += (queries @ position_keys[:, distances.used].mT).gather(2, between)
    scores += (position_queries[:, distances.used] @ keys.mT).gather(1, between)
    weights = scores.div_((3 * queries.shape[2]) ** 0.5).softmax(-1)
    return (weights @ values).transpose(0, 1).flatten(1)

"""Arithmetic in 32 bits on weights that stay as small as they are stored. Importing this imports torch.

In 16 bits a result would depend on which other cases share its batch. Widening all weights ahead would
double a model's memory, so each block of them is widened as it is used.
"""

import threading
from typing import Any

import torch

# Few enough to stay in the processor's cache between widening and multiplying.
_BLOCK_WEIGHTS = 2**22
# Multiplying copies its rows and their results, so few are taken at a time.
_ROWS = 512
# On x86, torch multiplies with MKL. oneDNN is up to three times as fast.
_USES_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()

_scratch = threading.local()


class _Layer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self._stored = layer.weight.detach()

    @property
    def weight(self) -> Any:
        """For the few architectures that read it directly."""
        return self._stored.float()


class _Embedding(_Layer):
    def forward(self, tokens: Any) -> Any:
        return self._stored[tokens].float()


class _Linear(_Layer):
    def __init__(self, layer: Any) -> None:
        super().__init__(layer)
        self.in_features, self.out_features, self.bias = layer.in_features, layer.out_features, layer.bias

    def forward(self, values: Any) -> Any:
        product = values.new_empty(*values.shape[:-1], self.out_features)
        rows, results = values.reshape(-1, self.in_features), product.view(-1, self.out_features)
        width = _BLOCK_WEIGHTS // self.in_features
        for block, columns in zip(self._stored.split(width), results.split(width, 1), strict=True):
            weights = _widened(block)
            for some, place in zip(rows.split(_ROWS), columns.split(_ROWS), strict=True):
                given = some.to_mkldnn() if _USES_ONEDNN else some
                place.copy_(torch.nn.functional.linear(given, weights).to_dense())
        return product if self.bias is None else product.add_(self.bias)


def _widened(block: Any) -> Any:
    if block.dtype == torch.float32:
        return block
    if not hasattr(_scratch, "room"):
        with torch.inference_mode(False):
            _scratch.room = torch.empty(_BLOCK_WEIGHTS)
    return _scratch.room[: block.numel()].view_as(block).copy_(block)


def in_32_bits(model: Any) -> Any:
    for module in list(model.modules()):
        for name, child in list(module.named_children()):
            if type(child) is torch.nn.Linear:
                setattr(module, name, _Linear(child))
            elif type(child) is torch.nn.Embedding and child.weight.dtype != torch.float32:
                setattr(module, name, _Embedding(child))
    return model.float().eval()

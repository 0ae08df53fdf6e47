"""Faster matrix products for the local models. Importing this imports torch."""

from functools import cached_property
from typing import Any

import torch

_USUAL_ROWS = 32


class _PackedLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.in_features, self.out_features, self.bias = linear.in_features, linear.out_features, linear.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_ROWS)

    @cached_property
    def weight(self) -> Any:
        """For the few architectures that read it directly."""
        return self._packed.to_dense()

    def forward(self, values: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(values, self._packed, self.bias, "none", [], "")


def speed_up(model: Any) -> Any:
    """On x86, torch multiplies with MKL. oneDNN on packed weights is up to three times as fast in float32."""
    if torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available():
        for name, child in list(model.named_children()):
            is_plain = type(child) is torch.nn.Linear and child.weight.dtype == torch.float32
            setattr(model, name, _PackedLinear(child) if is_plain else speed_up(child))
    return model

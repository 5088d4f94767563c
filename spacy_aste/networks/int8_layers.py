"""Layers with int8 weights, to export to ONNX, and the way back to float32 weights.

Activations get a scale for each row, so that a sentence's result does not depend on its batch.
"""

from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of byte products in 16 bits. Weights up to 63 cannot overflow that.
_WEIGHT_LIMIT = 63
_OUTLIER = 4  # a channel this many times the usual size would take up most of a row's range


def _round_rows(weight: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    scale = weight.abs().amax(1).clamp(min=1e-12) / limit
    return (weight / scale[:, None]).round().to(torch.int8), scale


class Int8Embedding(nn.Module):
    def __init__(self, layer: nn.Embedding) -> None:
        super().__init__()
        rows, scale = _round_rows(layer.weight, 127)
        self.rows, self.scale = nn.Buffer(rows), nn.Buffer(scale)
        self.padding_idx = layer.padding_idx

    @property
    def weight(self) -> Tensor:
        return self.rows.float() * self.scale.unsqueeze(-1)

    def forward(self, ids: Tensor) -> Tensor:
        return self.rows[ids].float() * self.scale[ids].unsqueeze(-1)


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear, seen: Tensor | None) -> None:
        """`seen` holds typical inputs, one a row. If some channels stand out in them, inputs are
        centred and those channels shrunk before rounding, and the weights make up for it."""
        super().__init__()
        weight: Tensor = layer.weight
        self.bias = layer.bias
        self.evens_out = False
        if seen is not None and (size := seen.abs().amax(0)).max() > _OUTLIER * size.median():
            self.evens_out = True
            self.centre = nn.Buffer(seen.mean(0))
            spread = (seen - self.centre).abs().amax(0)
            self.shrink = nn.Buffer((spread / spread.median()).clamp(min=1).rsqrt())
            self.offset = nn.Buffer(weight @ self.centre)
            weight = weight / self.shrink
        rows, scale = _round_rows(weight, _WEIGHT_LIMIT)
        self.columns, self.scale = nn.Buffer(rows.T.contiguous()), nn.Buffer(scale)

    @property
    def weight(self) -> Tensor:
        """T5 looks at its type."""
        return self.columns.T

    def forward(self, x: Tensor) -> Tensor:
        bias: Tensor | None = self.bias
        if self.evens_out:
            x = (x - self.centre) * self.shrink
            bias = self.offset if bias is None else bias + self.offset
        step = x.abs().amax(-1, keepdim=True) + 1e-12
        product = _ByteProduct.apply(x * step.reciprocal(), self.columns, self.scale) * step
        return product if bias is None else product + bias


class _ByteProduct(torch.autograd.Function):
    """Round values between -1 and 1 to bytes, and multiply them by int8 weights."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, columns: Tensor, scale: Tensor) -> Tensor:
        return (x * 127).round() / 127 @ columns.float() * scale

    @staticmethod
    def symbolic(g: Any, x: Any, columns: Any, scale: Any) -> Any:
        unit = g.op("Constant", value_t=torch.tensor(1 / 127))
        middle = g.op("Constant", value_t=torch.tensor(128, dtype=torch.uint8))
        rounded = g.op("QuantizeLinear", x, unit, middle)
        product = g.op("com.microsoft::MatMulIntegerToFloat", rounded, columns, unit, scale, middle)
        return product.setType(x.type().with_sizes([None] * x.type().dim()))


def float_weights(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """A graph's tensors, with the int8 layers' ones turned back into each layer's `weight`."""
    weights = {}
    for name, value in stored.items():
        layer, _, leaf = name.rpartition(".")
        if leaf in ("rows", "columns"):
            rows = (value if leaf == "rows" else value.T) * stored[f"{layer}.scale"][:, None]
            weights[f"{layer}.weight"] = rows * stored.get(f"{layer}.shrink", 1)
        elif leaf not in ("scale", "centre", "shrink", "offset"):
            weights[name] = value
    return weights

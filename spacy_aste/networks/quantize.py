"""A torch network to one ONNX graph with int8 weights.

Activations get a scale for each row, so that a sentence's result does not depend on its batch.
"""

import copy
import io
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from ..encoders.transformer import TransformerEncoder, pool_pieces
from ..errors import InputError
from ..heads.base import Head
from .int8_network import GRAPH, INPUTS, Int8Network
from .model import AsteModel

# Without VNNI, x86 adds pairs of byte products in 16 bits. Weights up to 63 cannot overflow that.
_WEIGHT_LIMIT = 63
_SMALLEST_INT8_LAYER = 4096  # weights; smaller layers stay in float32


def quantize(model: AsteModel) -> None:
    """Replace the model's network by its int8 form."""
    network = model.network
    if isinstance(network, Int8Network):
        return
    encoder = network.encoder
    if not isinstance(encoder, TransformerEncoder):
        raise InputError("Only a transformer encoder can be quantised, and this is a tok2vec.")
    whole = copy.deepcopy(_Whole(encoder.transformer, network.head)).cpu().eval()
    whole.transformer.set_attn_implementation("eager")
    _swap_layers(whole)
    sample = encoder.pieces.arrays([encoder.pieces.cut(["the", "food", "was", "good"] * 3)] * 2)
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            whole,
            tuple(map(torch.from_numpy, sample)),
            graph,  # type: ignore[arg-type]
            input_names=list(INPUTS),
            dynamic_axes={
                name: dict(enumerate(("sentence", "piece")[: array.ndim]))
                for name, array in zip(INPUTS, sample, strict=True)
            },
            opset_version=20,
            custom_opsets={"com.microsoft": 1},
            do_constant_folding=False,  # keeps the weights' names, to load them back into torch
            dynamo=False,
        )
    files = {**encoder.description(), GRAPH: graph.getvalue()}
    model.network = Int8Network(files, copy.deepcopy(network.head), network.width)


class _Whole(nn.Module):
    """Pieces to the head's arrays, for sentences of one length: there is no padding to mask."""

    def __init__(self, transformer: Any, head: Head) -> None:
        super().__init__()
        self.transformer = transformer
        self.head = head

    def forward(self, ids: Tensor, owners: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        return self.head(pool_pieces(self.transformer(ids)[0], owners, lengths), lengths)


def _swap_layers(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) in _SWAPS and child.weight.numel() >= _SMALLEST_INT8_LAYER:  # type: ignore[operator]
                setattr(parent, name, _SWAPS[type(child)](child))


def _round_rows(weight: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    scale = weight.detach().abs().amax(1).clamp(min=1e-12) / limit
    return (weight.detach() / scale[:, None]).round().to(torch.int8), scale


class _Int8Embedding(nn.Module):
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


class _Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        rows, scale = _round_rows(layer.weight, _WEIGHT_LIMIT)
        self.columns, self.scale = nn.Buffer(rows.T.contiguous()), nn.Buffer(scale)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        step = (x.abs().amax(-1, keepdim=True) + 1e-12) / 127
        product = _ByteProduct.apply(x / step, self.columns, self.scale) * step
        return product if self.bias is None else product + self.bias


class _ByteProduct(torch.autograd.Function):
    """Round to bytes and multiply by int8 weights."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, columns: Tensor, scale: Tensor) -> Tensor:
        return x.round() @ columns.float() * scale

    @staticmethod
    def symbolic(g: Any, x: Any, columns: Any, scale: Any) -> Any:
        one = g.op("Constant", value_t=torch.tensor(1.0))
        middle = g.op("Constant", value_t=torch.tensor(128, dtype=torch.uint8))
        rounded = g.op("QuantizeLinear", x, one, middle)
        product = g.op("com.microsoft::MatMulIntegerToFloat", rounded, columns, one, scale, middle)
        return product.setType(x.type().with_sizes([None] * x.type().dim()))


_SWAPS: dict[type, Any] = {nn.Linear: _Int8Linear, nn.Embedding: _Int8Embedding}

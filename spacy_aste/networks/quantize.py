"""A network's encoder, and its head if that can be fused, to an ONNX graph with int8 weights."""

import copy
import io
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from ..encoders.transformer import TransformerEncoder, pool_pieces
from ..errors import InputError
from ..heads.base import FusedHead
from .int8_graph import GRAPH, INPUTS
from .int8_layers import Int8Embedding, Int8Linear
from .int8_network import Int8Encoder, Int8Network
from .model import AsteModel
from .torch_network import TorchNetwork

# A transformer's outsized channels are the same on any text, so one passage shows them.
_SAMPLE = (
    "We ordered two of these in March , and the second one arrived late . The fabric feels great "
    ", but the zipper is n't very sturdy ! Friendly staff , slow service and a tiny $ 30 pizza ."
)
_SMALLEST_INT8_LAYER = 4096  # weights; smaller layers stay in float32


def quantize(model: AsteModel) -> None:
    """Replace the model's network by its int8 form."""
    network = model.network
    if isinstance(network, Int8Network) or network.is_int8:
        return
    encoder = network.encoder
    if not isinstance(encoder, TransformerEncoder):
        raise InputError("Only a transformer encoder can be quantised, and this is a tok2vec.")
    fused = network.head if isinstance(network.head, FusedHead) else None
    whole = copy.deepcopy(_Whole(encoder.transformer, fused)).cpu().eval()
    whole.transformer.set_attn_implementation("eager")
    arrays = encoder.pieces.arrays([encoder.pieces.cut(_SAMPLE.split())] * 2)
    sample = tuple(map(torch.from_numpy, arrays))
    _swap_layers(whole, sample, encoder.transformer.config.hidden_size)
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            whole,
            sample,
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
    if fused:
        model.network = Int8Network(files, copy.deepcopy(fused))
    else:
        model.network = TorchNetwork(Int8Encoder(files, encoder.width), network.head)


class _Whole(nn.Module):
    """Pieces to word vectors, or on to the head's arrays. There is no padding to mask."""

    def __init__(self, transformer: Any, head: FusedHead | None) -> None:
        super().__init__()
        self.transformer = transformer
        self.head = head

    def forward(self, ids: Tensor, owners: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        words = pool_pieces(self.transformer(ids)[0], owners, lengths)
        return self.head(words, lengths) if self.head else (words,)


@torch.no_grad()
def _swap_layers(network: nn.Module, sample: tuple[Tensor, ...], width: int) -> None:
    seen: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda own, x: seen.update({own: x[0].flatten(0, -2)}))
        for layer in network.modules()
        if type(layer) is nn.Linear and layer.in_features == width
    ]
    network(*sample)
    for hook in hooks:
        hook.remove()
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear and child.weight.numel() >= _SMALLEST_INT8_LAYER:
                setattr(parent, name, Int8Linear(child, seen.get(child)))
            elif type(child) is nn.Embedding and child.weight.numel() >= _SMALLEST_INT8_LAYER:
                setattr(parent, name, Int8Embedding(child))

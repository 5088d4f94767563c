"""T5's decoder on a tree of paths: a node attends to its ancestors and to its sentence.

So a prefix that several paths share is computed once, and a beam search only adds nodes to its
cache and never reorders it. Padding is left out of all but the attention.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import T5Config
from transformers.models.t5.modeling_t5 import T5Block, T5LayerNorm

# What describes a decoder, in a T5 config.
SHAPE = (
    "d_model",
    "d_kv",
    "d_ff",
    "num_heads",
    "num_decoder_layers",
    "feed_forward_proj",
    "layer_norm_epsilon",
    "relative_attention_num_buckets",
    "relative_attention_max_distance",
    "dropout_rate",
)
_HIDDEN = -1e9  # finite, so that a row of padding has a softmax


@dataclass
class Cache:
    """Each layer's keys and values, of shape (sentence, head, word or node, head width)."""

    words: list[tuple[Tensor, Tensor]]
    word_bias: Tensor
    nodes: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)


class TreeDecoder(nn.Module):
    def __init__(self, shape: dict[str, Any]) -> None:
        super().__init__()
        config = T5Config(**shape)
        config.is_decoder = True
        self.heads = config.num_heads
        layers = range(shape["num_decoder_layers"])
        self.block: Any = nn.ModuleList(T5Block(config, i == 0, layer_idx=i) for i in layers)
        self.final_layer_norm = T5LayerNorm(config.d_model, config.layer_norm_epsilon)
        self.dropout = nn.Dropout(config.dropout_rate)

    def read(self, states: Tensor, present: Tensor) -> Cache:
        """A cache with no nodes, from (sentence, word, width) and the mask (sentence, word)."""
        attentions = [block.layer[1].EncDecAttention for block in self.block]
        words = [(self._split(own.k(states)), self._split(own.v(states))) for own in attentions]
        return Cache(words, torch.where(present, 0.0, _HIDDEN)[:, None, None])

    def forward(self, inputs: Tensor, visible: Tensor, slots: Tensor, cache: Cache) -> Tensor:
        """Add nodes to the cache, and return their states before the final norm.

        inputs: (sentence, new node, width), as is the result.
        visible: (sentence, new node, node), each one's ancestors and itself. Parents come first.
        slots: which of the flattened new nodes are not padding.
        """
        grid = inputs.shape[:2]

        def padded(rows: Tensor) -> Tensor:
            blank = rows.new_zeros(grid.numel(), rows.shape[1])
            return blank.index_copy_(0, slots, rows).unflatten(0, grid)

        def attend(layer: Any, query: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
            weights = self.dropout((query @ keys.mT + bias).softmax(-1))
            mixed = (weights @ values).transpose(1, 2).flatten(2).flatten(0, 1)
            return self.dropout(layer.o(mixed.index_select(0, slots)))  # type: ignore[no-any-return]

        node_bias = self._position_bias(visible)
        x = self.dropout(inputs.flatten(0, 1).index_select(0, slots))
        for i, block in enumerate(self.block):
            own, across, feed_forward = block.layer
            layer, normed = own.SelfAttention, own.layer_norm(x)
            joined = padded(torch.cat([layer.q(normed), layer.k(normed), layer.v(normed)], -1))
            query, keys, values = map(self._split, joined.chunk(3, -1))
            if i in cache.nodes:
                keys = torch.cat([cache.nodes[i][0], keys], 2)
                values = torch.cat([cache.nodes[i][1], values], 2)
            cache.nodes[i] = keys, values
            x = x + attend(layer, query, keys, values, node_bias)
            layer = across.EncDecAttention
            query = self._split(padded(layer.q(across.layer_norm(x))))
            x = feed_forward(x + attend(layer, query, *cache.words[i], cache.word_bias))
        return padded(x)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2).contiguous()  # type: ignore[no-any-return]

    def _position_bias(self, visible: Tensor) -> Tensor:
        """(sentence, head, new node, node), by the number of steps up to each ancestor."""
        steps = visible.sum(-1, keepdim=True) - visible.cumsum(-1)
        size = visible.shape[-1]
        by_steps = self.block[0].layer[0].SelfAttention.compute_bias(size, 1)[0, :, :, 0]
        bias = nn.functional.embedding(steps.clamp(max=size - 1), by_steps.T.contiguous())
        return bias.permute(0, 3, 1, 2).masked_fill(~visible[:, None], _HIDDEN)

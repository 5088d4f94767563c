"""Attention in which each node reads only its neighbours."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class GraphAttention(nn.Module):
    """Masked multi-head attention and a feed-forward layer, each added to its input."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
            nn.Dropout(dropout),
        )

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        """`nodes` is (graph, node, width). `edges` is (graph, reader, source), with every loop."""
        projected = self.project(nodes).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        scores = queries @ keys.mT * queries.shape[-1] ** -0.5
        weights = scores.where(edges[:, None], -torch.inf).softmax(-1)
        nodes = nodes + self.mix((weights @ values).transpose(1, 2).flatten(2))
        return nodes + self.feed(nodes)  # type: ignore[no-any-return]


class GraphStack(nn.Module):
    """Graph attention layers, each on a graph of its own."""

    def __init__(self, depth: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphAttention(width, heads, dropout) for _ in range(depth))
        self.norm = nn.LayerNorm(width)

    def forward(self, nodes: Tensor, graphs: Iterable[Tensor]) -> Tensor:
        for layer, edges in zip(self.layers, graphs, strict=True):
            nodes = layer(nodes, edges)
        return self.norm(nodes)  # type: ignore[no-any-return]

"""BiSyn-GAT+: an aspect's polarity from its phrases, its dependencies and its neighbouring aspects.

Liang, Wei, Mao, Wang and He, Findings of ACL 2022.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from ..encoders.base import SEPARATOR, START, Encoder
from ..layers.graph_attention import GraphStack
from ..layers.phrases import Merge, derive_phrases, level_graphs, phrase_depths, separating_words
from ..layers.polarity import PolarityHead
from .base import N_POLARITIES, Passage

HOPS = 2  # from an aspect to the words that link it, and on to its neighbour


@dataclass(frozen=True)
class BiSynSettings:
    parser: str = "en_core_web_sm"  # for text that comes without a parse
    syntax: bool = True  # if not, all words are neighbours, and no parser is needed
    derive_phrases: bool = False  # from the dependencies, even where a constituency tree is given
    merge: Merge = "conditional_sum"  # how the dependencies join each level's phrases
    levels: PositiveInt = 3  # of the tree; a block has one attention layer for each
    blocks: NonNegativeInt = 1
    inter_context: bool = True  # neighbouring aspects inform each other
    hidden: PositiveInt = 192
    attention_heads: PositiveInt = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1

    def __post_init__(self) -> None:
        if self.hidden % self.attention_heads:
            raise ValueError("hidden must be a multiple of attention_heads")
        if self.syntax and not self.parser:
            raise ValueError("parser must name a spaCy pipeline unless syntax is false")


class Graphs(NamedTuple):
    """The structure of a batch. Each aspect has its own reading of its sentence."""

    levels: np.ndarray  # (level, aspect, word, word): the neighbours
    pools: np.ndarray  # (aspect, 3, word): weights of its own words and its left and right links
    places: np.ndarray  # (2, aspect): its sentence, and its rank there


class BiSynHead(PolarityHead):
    kind = "bisyn_gat"
    Settings = BiSynSettings

    def __init__(self, width: int, settings: BiSynSettings) -> None:
        super().__init__(width, settings)
        hidden, shape = settings.hidden, (settings.attention_heads, settings.dropout)
        self.dropout = nn.Dropout(settings.dropout)
        self.narrow = nn.Linear(width, hidden)
        self.summary = nn.Sequential(nn.Linear(width, hidden), nn.Tanh())
        self.intra = GraphStack(settings.blocks * settings.levels, hidden, *shape)
        if settings.inter_context:
            self.link = nn.Linear(hidden, 2 * hidden)
            self.inter = GraphStack(HOPS, 2 * hidden, *shape)
        self.out = nn.Linear(2 * hidden, N_POLARITIES)

    @property
    def parser(self) -> str | None:
        return super().parser if self.settings.syntax else None

    def _logits(self, encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
        """(aspect, polarity)"""
        graphs = self.graphs(batch)
        vectors = self.dropout(_read_pairs(encoder, batch))
        levels, pools, places = (torch.from_numpy(x).to(vectors.device) for x in graphs)
        words = self.narrow(vectors[:, 1 : 1 + pools.shape[-1]])
        pooled = pools @ words
        in_tree = pools[:, :1] @ self.intra(words, [*levels] * self.settings.blocks)
        aspects = torch.cat([pooled[:, 0] + in_tree[:, 0], self.summary(vectors[:, 0])], -1)
        if self.settings.inter_context:
            counts = [len(passage.aspects or ()) for passage in batch]
            aspects = aspects + self._relate(aspects, self.link(pooled[:, 1:]), places, counts)
        return self.out(self.dropout(aspects))  # type: ignore[no-any-return]

    def _relate(self, aspects: Tensor, links: Tensor, places: Tensor, counts: list[int]) -> Tensor:
        """What each aspect learns from its neighbours, along the chain aspect, link, aspect, ...

        `links` is (aspect, side, width). A link is the sum of its two aspects' readings of it.
        """
        sentences, at = places[0], 2 * places[1]
        chains = aspects.new_zeros(len(counts), 2 * max(counts) + 1, aspects.shape[-1])
        chains[sentences, at] = links[:, 0].to(chains.dtype)
        chains[sentences, at + 1] = aspects
        chains[sentences, at + 2] += links[:, 1].to(chains.dtype)
        edges = torch.from_numpy(chain_graphs(counts)).to(aspects.device).flatten(0, 1)
        related = self.inter(chains[:, 1:-1].repeat(2, 1, 1), [edges] * HOPS)
        has_neighbours = aspects.new_tensor([count > 1 for count in counts])[:, None, None]
        return (related.unflatten(0, (2, -1)).mean(0) * has_neighbours)[sentences, at]  # type: ignore[no-any-return]

    def graphs(self, batch: Sequence[Passage]) -> Graphs:
        settings, longest = self.settings, max(len(passage.words) for passage in batch)
        places = [(i, rank) for i, p in enumerate(batch) for rank in range(len(p.aspects or ()))]
        levels = np.tile(np.eye(longest, dtype=bool), (settings.levels, len(places), 1, 1))
        pools = np.zeros((len(places), 3, longest), np.float32)
        row = 0
        for passage in batch:
            aspects, n = passage.aspects or [], len(passage.words)
            depths, neighbours = self._trees(passage)
            levels[:, row : row + len(aspects), :n, :n] = neighbours
            for i, (first, last) in enumerate(aspects, row):
                pools[i, 0, first : last + 1] = 1
            for i, pair in enumerate(pairwise(aspects), row):
                link = separating_words(depths, *pair)
                pools[i, 2, link] = pools[i + 1, 1, link] = 1
            row += len(aspects)
        return Graphs(levels, pools / pools.sum(-1, keepdims=True).clip(1), np.transpose(places))

    def _trees(self, passage: Passage) -> tuple[np.ndarray, np.ndarray]:
        """The phrase tree's depths, and the neighbours as (level, aspect, word, word)."""
        settings, trees, n = self.settings, passage.syntax, len(passage.words)
        if not settings.syntax:
            return phrase_depths([], n), np.array(True)
        assert trees and passage.aspects
        phrases = trees.phrases
        if phrases is None or settings.derive_phrases:
            phrases = derive_phrases(trees.heads, trees.deps)
        depths = phrase_depths(phrases, n)
        graphs = level_graphs(depths, trees.heads, passage.aspects, settings.levels, settings.merge)
        return depths, graphs.swapaxes(0, 1)


def chain_graphs(counts: Sequence[int]) -> np.ndarray:
    """(direction, sentence, reader, source) for sentences with these numbers of aspects, whose
    nodes are aspects and links in turn. In one direction the first, third, ... aspects inform
    those beside them through the links. The other is its reverse."""
    nodes = np.arange(2 * max(counts) - 1)
    stage = np.array([0, 1, 2, 1])[nodes % 4]
    is_real = nodes < 2 * np.array(counts)[:, None] - 1
    flows = (abs(nodes[:, None] - nodes) == 1) & (stage[:, None] > stage)
    edges = flows & is_real[:, None] & is_real[:, :, None] | (nodes[:, None] == nodes)
    return np.stack([edges, edges.swapaxes(1, 2)])


def _read_pairs(encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
    """(aspect, word, width) of `[CLS] sentence [SEP] aspect [SEP]`. Equal pairs are read once."""
    pairs: dict[tuple[str, ...], int] = {}
    rows = [
        pairs.setdefault((START, *p.words, SEPARATOR, *p.words[first : last + 1]), len(pairs))
        for p in batch
        for first, last in p.aspects or ()
    ]
    vectors: Tensor = encoder(list(pairs))
    return vectors if len(pairs) == len(rows) else vectors[rows]

"""EMC-GCN: triplets from a grid of word-pair relations, refined by a multi-channel convolution.

Five edge tensors, one from biaffine attention and four from linguistic features, each score the
ten relations. A layer on joined vectors equals a sum of projections, so each word is projected
once and no pair's word vectors are ever concatenated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..encoders.base import Encoder
from ..errors import InputError
from ..layers.biaffine import Biaffine
from ..layers.grid import ASPECT, N_RELATIONS, NONE, compatible, from_grids, to_grids
from ..layers.word_pairs import PairFeatures
from .base import (
    IMPLICIT,
    Decoded,
    Gold,
    Head,
    Lesson,
    Passage,
    Syntax,
    WordTriplet,
    encode,
    overlap,
)

_NEVER = -1e4
_DIAGONAL_PRIOR, _PAIR_PRIOR = -3.0, -6.0  # a relation's first logit, against 0 for none
_FEATURE_GAIN = 8.0  # Adam moves a weight by about the rate a step, too little for a logit
_EDGES = (1 + PairFeatures.count) * N_RELATIONS


@dataclass(frozen=True)
class EmcGcnSettings:
    parser: Annotated[str, Field(min_length=1)] = "en_core_web_sm"
    hidden: PositiveInt = 128  # of the biaffine attention and of the pair classifier
    node_width: PositiveInt = 64  # of the convolution's output
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    relation_weight: PositiveFloat = 2.0  # of a cell with a relation, against 1 for one without
    biaffine_loss: NonNegativeFloat = 0.1  # the weight of the biaffine tensor's constraint
    feature_loss: NonNegativeFloat = 0.01  # the weight of each linguistic tensor's constraint
    tags: tuple[str, ...] = ()  # the labels that it tells apart; if empty, the training data's
    deps: tuple[str, ...] = ()


class EmcGcnHead(Head):
    kind = "emc_gcn"
    Settings = EmcGcnSettings

    def __init__(self, width: int, settings: EmcGcnSettings) -> None:
        super().__init__(width, settings)
        hidden, nodes = settings.hidden, settings.node_width
        self.features = PairFeatures(settings.tags, settings.deps)
        self.dropout = nn.Dropout(settings.dropout)
        self.biaffine = Biaffine(width, hidden, N_RELATIONS)
        self.feature_edges = nn.Embedding(self.features.size, N_RELATIONS)
        nn.init.zeros_(self.feature_edges.weight)
        self.channels = nn.Linear(width, N_RELATIONS * nodes)
        self.node_norm = nn.LayerNorm(nodes)
        self.pair_nodes = nn.Linear(width + nodes + _EDGES, 2 * hidden)
        self.pair_edge = nn.Linear(_EDGES, hidden, bias=False)
        self.pair_out = nn.Linear(hidden, N_RELATIONS)
        priors = torch.full((N_RELATIONS, 2), _NEVER)  # off the diagonal, and on it
        priors[NONE], priors[1:ASPECT, 1], priors[ASPECT:, 0] = 0.0, _DIAGONAL_PRIOR, _PAIR_PRIOR
        self.priors: Tensor
        self.register_buffer("priors", priors)

    @classmethod
    def start(
        cls, encoder: Encoder, settings: EmcGcnSettings, lessons: Callable[[], list[Lesson]]
    ) -> Self:
        trees = [_syntax(passage) for passage, _ in lessons()]
        tags = settings.tags or tuple(sorted({tag for tree in trees for tag in tree.tags}))
        deps = settings.deps or tuple(sorted({dep for tree in trees for dep in tree.deps}))
        return cls(encoder.width, replace(settings, tags=tags, deps=deps))

    def forward(self, encoder: Encoder, batch: Sequence[Passage]) -> tuple[Tensor, Tensor, Tensor]:
        """The grid's logits (sentence, relation, word, word), the edge tensors' logits (sentence,
        tensor, relation, word, word), and which cells are real (sentence, word, word)."""
        features = torch.from_numpy(self.features([_syntax(passage) for passage in batch]))
        features = features.to(self.priors.device)
        words, lengths = encode(encoder, batch)
        words = self.dropout(words)
        word = torch.arange(words.shape[1], device=words.device)
        real = torch.maximum(word[:, None], word) < lengths[:, None, None]
        priors = self.priors[:, (word[:, None] == word).long()]
        linguistic = _FEATURE_GAIN * self.feature_edges(features).movedim(-1, 2)
        edges = torch.cat([self.biaffine(words).float()[:, None], linguistic], 1)
        edge_logits = edges + priors
        nodes = self._convolve(words, edge_logits.softmax(2) * real[:, None, None])
        logits = self._refine(words, nodes, edges) + edges[:, 0]
        return (logits + logits.transpose(2, 3)) / 2 + priors, edge_logits, real

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        logits, edge_logits, real = self(encoder, batch)
        relations, scores = (
            torch.from_numpy(grid).to(real.device) for grid in to_grids(gold, real.shape[1])
        )
        settings = self.settings
        log_p = torch.cat([logits[:, None], edge_logits], 1).log_softmax(2)
        related = log_p.take_along_dim(relations[:, None, None], 2)[:, :, 0]
        cells = related * (settings.relation_weight * scores)[:, None]
        cells = cells + log_p[:, :, NONE] * (1 - scores)[:, None]
        # Two words have two cells, so each counts half.
        shares = real * (1 + torch.eye(real.shape[1], device=real.device)) / 2
        losses = -(cells * shares[:, None]).sum((0, 2, 3))
        constraints = settings.biaffine_loss * losses[1] + settings.feature_loss * losses[2:].sum()
        return losses[0] + constraints  # type: ignore[no-any-return]

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        grids = self(encoder, batch)[0].softmax(1).cpu().numpy()
        return from_grids(grids, np.array([len(passage.words) for passage in batch]), threshold)

    def obstacle(self, triplet: WordTriplet) -> str | None:
        if triplet.opinion == IMPLICIT or triplet.polarity < 0:
            return "no opinion or no polarity"
        if triplet.aspect == IMPLICIT:
            return "implicit aspect (the grid has no cell for it)"
        if overlap(triplet.aspect, triplet.opinion):
            return "the aspect and the opinion share a word"
        return None

    def clashes(self, gold: Sequence[WordTriplet]) -> int:
        return len(gold) - len(compatible(gold))

    def _convolve(self, words: Tensor, adjacency: Tensor) -> Tensor:
        """Each relation is a channel with its own weights. Channels and tensors are averaged."""
        messages = self.channels(words).unflatten(-1, (N_RELATIONS, -1))
        adjacency = adjacency / adjacency.sum(-1, keepdim=True).clamp(min=1)
        gathered = torch.einsum("btcij,bjcd->bctid", adjacency, messages)
        return self.dropout(self.node_norm(gathered.relu().mean((1, 2)).float()))  # type: ignore[no-any-return]

    def _refine(self, words: Tensor, nodes: Tensor, edges: Tensor) -> Tensor:
        """Classify each pair from both nodes, its edge and the two diagonal cells."""
        edges = edges.flatten(1, 2).movedim(1, -1)
        own = torch.cat([words, nodes, edges.diagonal(dim1=1, dim2=2).transpose(1, 2)], -1)
        rows, columns = self.pair_nodes(own).chunk(2, -1)
        hidden = self.pair_edge(edges) + rows[:, :, None] + columns[:, None]
        return self.pair_out(hidden.relu()).float().movedim(-1, 1)  # type: ignore[no-any-return]


def _syntax(passage: Passage) -> Syntax:
    if passage.syntax is None:
        raise InputError("The head emc_gcn needs parsed sentences.")
    return passage.syntax

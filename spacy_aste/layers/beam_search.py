"""The likeliest paths of each sentence in a batch. A step waits for the device once."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import torch
from torch import Tensor

from .paths import ROOT, TRUE, Grammar, Nodes, Path

# Adds nodes to a tree, given `visible` and `slots` as in a Tree, and returns their next tokens'
# log probabilities (sentence, node, token).
Grow = Callable[[Nodes, Tensor, Tensor], Tensor]


class Beam(NamedTuple):
    path: Path
    likelihood: float  # the log probability of writing it
    truth: float  # the probability of the verdict `true`


def beam_search(grow: Grow, grammar: Grammar, sentences: int, beams: int) -> list[list[Beam]]:
    """Up to `beams` paths for each sentence, the likeliest first. Verdicts do not steer it."""
    device, last = grammar.follows.device, len(grammar.parts)
    rows = torch.arange(sentences, device=device)[:, None]
    zeros = torch.zeros(sentences, 1, dtype=torch.long, device=device)
    nodes, likelihood, truth = Nodes(zeros + ROOT, zeros, zeros), zeros.float(), zeros.float()
    paths = zeros.new_zeros(sentences, 1, 0)
    visible, live = paths.bool(), zeros == 0
    while len(slots := live.flatten().nonzero()[:, 0]):
        itself = torch.eye(live.shape[1], dtype=torch.bool, device=device)
        visible = torch.cat([visible, itself.expand(sentences, -1, -1)], -1)
        following = grow(nodes, visible, slots)
        is_whole = nodes.part == last
        truth = torch.where(is_whole & live, following[..., TRUE].exp(), truth)
        # A whole path keeps its place, and is padded with ROOT.
        following = following.masked_fill(is_whole[..., None], -inf)
        following[..., ROOT].masked_fill_(is_whole, 0.0)
        totals = (likelihood[..., None] + following).flatten(1)
        likelihood, best = totals.topk(min(beams, totals.shape[1]))
        parent, token = (rows, best // following.shape[-1]), best % following.shape[-1]
        nodes = grammar.after(nodes.part[parent], nodes.run[parent], token)
        nodes.part.clamp_(max=last)
        live = ~is_whole[parent] & (likelihood > -inf)
        paths = torch.cat([paths[parent], token[..., None]], -1)
        visible, truth = visible[parent], truth[parent]
    return [
        [
            Beam(tuple(token for token in path if token != ROOT), *figures)
            for path, *figures in zip(*sentence, strict=True)
            if figures[0] > -inf
        ]
        for sentence in zip(paths.tolist(), likelihood.tolist(), truth.tolist(), strict=True)
    ]

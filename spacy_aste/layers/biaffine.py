"""Biaffine attention: scores for every ordered pair of words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Biaffine(nn.Module):
    def __init__(self, width: int, hidden: int, channels: int) -> None:
        super().__init__()
        self.sides = nn.Linear(width, 2 * hidden)
        self.forms = nn.Parameter(torch.zeros(hidden + 1, channels, hidden + 1))

    def forward(self, words: Tensor) -> Tensor:
        """From (sentence, word, width) to (sentence, channel, word, word)."""
        # A constant unit on each side gives the forms their linear terms and their bias.
        sides = F.pad(self.sides(words).relu().unflatten(-1, (2, -1)), (0, 1), value=1.0)
        rows, columns = sides.unbind(2)
        return torch.einsum(
            "bicy,bjy->bcij", torch.einsum("bix,xcy->bicy", rows, self.forms), columns
        )

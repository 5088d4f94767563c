"""What every head provides. Heads are plain torch, and count in words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

WordRange = tuple[int, int]  # first and last word, both included
IMPLICIT: WordRange = (-1, -1)
N_POLARITIES = 3


class WordTriplet(NamedTuple):
    aspect: WordRange
    opinion: WordRange
    polarity: int
    score: float  # in gold data, the probability to teach


class Decoded(NamedTuple):
    """What a head found in one sentence."""

    triplets: list[WordTriplet]
    candidates: list[list[list[int]]]  # the aspect pool and the opinion pool, as [first, last]
    candidate_scores: list[list[float]]


class Head(nn.Module):
    """Word vectors to triplets.

    `words` has the shape (sentence, word, width), and `lengths` the shape (sentence,).
    """

    kind: ClassVar[str]
    Settings: ClassVar[type]

    def __init__(self, width: int, settings: Any) -> None:
        super().__init__()
        self.width = width
        self.settings = settings

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """The arrays that `decode` reads. This part is exported to ONNX."""
        raise NotImplementedError

    def loss(self, words: Tensor, lengths: Tensor, gold: Sequence[Sequence[WordTriplet]]) -> Tensor:
        """The loss, summed over the sentences."""
        raise NotImplementedError

    def decode(self, outputs: Sequence[np.ndarray], threshold: float) -> list[Decoded]:
        raise NotImplementedError

    def with_implicit(self) -> "Head":
        """A head with these weights that can also learn implicit aspects."""
        head = type(self)(self.width, replace(self.settings, implicit=True))
        head.load_state_dict(self.state_dict(), strict=False)
        return head

    def obstacle(self, triplet: WordTriplet) -> str | None:
        """Why the head cannot learn this triplet, or None if it can."""
        raise NotImplementedError

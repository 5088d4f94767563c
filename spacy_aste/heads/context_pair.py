"""An aspect's polarity from `[CLS] left context [SEP] right context [SEP]`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..encoders.base import SEPARATOR, START, Encoder
from ..layers.polarity import PolarityHead
from .base import N_POLARITIES, Passage, WordRange


@dataclass(frozen=True)
class ContextPairSettings:
    keep_aspect: bool = True  # both contexts include the aspect; if not, the model never sees it
    dropout: float = 0.1


class ContextPairHead(PolarityHead):
    kind = "context_pair"
    Settings = ContextPairSettings

    def __init__(self, width: int, settings: ContextPairSettings) -> None:
        super().__init__(width, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.out = nn.Linear(2 * width, N_POLARITIES)

    def _logits(self, encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
        """(aspect, polarity), from the opening piece and the separator where the contexts meet."""
        pairs = [self._pair(p.words, aspect) for p in batch for aspect in p.aspects or ()]
        words = encoder(pairs)
        joints = words[range(len(pairs)), [pair.index(SEPARATOR) for pair in pairs]]
        return self.out(self.dropout(torch.cat([words[:, 0], joints], -1)))  # type: ignore[no-any-return]

    def _pair(self, words: list[str], aspect: WordRange) -> list[str]:
        start, end = aspect[0], aspect[1] + 1
        left, right = (end, start) if self.settings.keep_aspect else (start, end)
        return [START, *words[:left], SEPARATOR, *words[right:]]

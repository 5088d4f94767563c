"""What every trainable encoder provides."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from thinc.api import Optimizer
from torch import Tensor, nn

Files = dict[str, bytes]
Words = Sequence[str]
# Marks that a head may put among the words. They are whitespace, which no real word is.
START = " "  # as the first word: its vector is that of the opening piece, such as [CLS]
SEPARATOR = "\n"  # between two segments, such as [SEP]


class Encoder(nn.Module):
    kind: ClassVar[str]
    width: int
    is_int8 = False

    def __init__(self) -> None:
        super().__init__()
        self._anchor = nn.Buffer(torch.empty(0), persistent=False)

    @property
    def device(self) -> torch.device:
        """Where its vectors lie. Thinc's default device will not do: each thread has its own."""
        return self._anchor.device

    def forward(self, batch: Sequence[Words]) -> Tensor:
        """Word vectors of shape (sentence, word, width). Padding is zero."""
        raise NotImplementedError

    def size(self, words: Words) -> int:
        """The positions that a sentence takes up in a batch."""
        return len(words)

    def in_float(self) -> "Encoder":
        """The form that can be trained."""
        return self

    def finish_update(self, optimizer: Optimizer) -> None:
        """Update any weights that torch does not hold."""

    def to_files(self) -> Files:
        raise NotImplementedError

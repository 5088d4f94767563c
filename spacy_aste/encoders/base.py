"""What every trainable encoder provides."""

from collections.abc import Sequence
from typing import ClassVar

from thinc.api import Optimizer
from torch import Tensor, nn

Files = dict[str, bytes]
Words = Sequence[str]


class Encoder(nn.Module):
    kind: ClassVar[str]
    width: int

    def forward(self, batch: Sequence[Words]) -> Tensor:
        """Word vectors of shape (sentence, word, width)."""
        raise NotImplementedError

    def size(self, words: Words) -> int:
        """The positions that a sentence takes up in a batch."""
        return len(words)

    def finish_update(self, optimizer: Optimizer) -> None:
        """Update any weights that torch does not hold."""

    def to_files(self) -> Files:
        raise NotImplementedError

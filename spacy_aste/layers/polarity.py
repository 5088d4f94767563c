"""Logits for given aspects to a loss or to answers.

The logits have the shape (aspect, polarity), with the aspects of all passages in their order.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..heads.base import IMPLICIT, NO_POLARITY, Decoded, Gold, Passage, WordTriplet


def polarity_loss(logits: Tensor, batch: Sequence[Passage], gold: Gold) -> Tensor:
    """Cross-entropy, summed over the aspects whose polarity is known."""
    rows = []
    for passage, labels in zip(batch, gold, strict=True):
        known = {label.aspect: label.polarity for label in labels}
        rows += [known.get(aspect, NO_POLARITY) for aspect in passage.aspects or ()]
    target = logits.new_tensor(rows, dtype=torch.long)
    return F.cross_entropy(logits.float(), target, ignore_index=NO_POLARITY, reduction="sum")


def answers(logits: Tensor, batch: Sequence[Passage]) -> list[Decoded]:
    scores, polarities = logits.float().softmax(-1).max(-1)
    rows = zip(polarities.tolist(), scores.tolist(), strict=True)
    return [
        Decoded([WordTriplet(aspect, IMPLICIT, *next(rows)) for aspect in passage.aspects or ()])
        for passage in batch
    ]

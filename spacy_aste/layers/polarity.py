"""Logits for given aspects to a loss or to answers.

The logits have the shape (aspect, polarity), with the aspects of all passages in their order.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoders.base import Encoder
from ..heads.base import IMPLICIT, NO_POLARITY, Decoded, Gold, Head, Passage, WordTriplet

PASS_WORDS = 16_384  # read at once when predicting, with a sentence counted for each of its aspects


def polarity_loss(logits: Tensor, batch: Sequence[Passage], gold: Gold) -> Tensor:
    """Cross-entropy, summed over the aspects whose polarity is known."""
    rows = []
    for passage, labels in zip(batch, gold, strict=True):
        known = {label.aspect: label.polarity for label in labels}
        rows += [known.get(aspect, NO_POLARITY) for aspect in passage.aspects or ()]
    target = logits.new_tensor(rows, dtype=torch.long)
    return F.cross_entropy(logits.float(), target, ignore_index=NO_POLARITY, reduction="sum")


def classify(
    logits_of: Callable[[Sequence[Passage]], Tensor], batch: Sequence[Passage]
) -> list[Decoded]:
    """Answer in passes of bounded size. A passage is divided only if it overfills one by itself."""
    room = max(1, PASS_WORDS // max(len(passage.words) for passage in batch))
    passes: list[list[Passage]] = [[]]
    left = room
    for passage in batch:
        aspects = passage.aspects or []
        for own in (aspects[i : i + room] for i in range(0, len(aspects), room)):
            if len(own) > left:
                passes.append([])
                left = room
            passes[-1].append(replace(passage, aspects=own))
            left -= len(own)
    return answers(torch.cat([logits_of(passages) for passages in passes]), batch)


def answers(logits: Tensor, batch: Sequence[Passage]) -> list[Decoded]:
    scores, polarities = logits.float().softmax(-1).max(-1)
    rows = zip(polarities.tolist(), scores.tolist(), strict=True)
    return [
        Decoded([WordTriplet(aspect, IMPLICIT, *next(rows)) for aspect in passage.aspects or ()])
        for passage in batch
    ]


class PolarityHead(Head):
    """A head that only classifies given aspects, so that its logits are all that it needs."""

    factories = ("aspect_classifier",)

    def _logits(self, encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
        raise NotImplementedError

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        return polarity_loss(self._logits(encoder, batch), batch, gold)

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        return classify(partial(self._logits, encoder), batch)

"""A linear layer for each task, all on one pass of the encoder."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoders.base import START, Encoder
from ..heads.base import N_POLARITIES, NO_POLARITY, Gold, Head, Passage
from ..layers.tagging import N_TAGS, OUTSIDE, tags_of
from .weak_labels import RatedSentence

IGNORED = -100
SENTENCE_CLASSES = {"stars": 5, "useful": 2, "funny-cool": 3}  # read from the opening piece
WORD_CLASSES = {"aspects": N_TAGS, "polarity": 1 + N_POLARITIES}  # both have the class OUTSIDE


class MultiTaskHead(Head):
    def __init__(self, width: int, settings: Sequence[str]) -> None:
        """`settings` are the tasks."""
        super().__init__(width, settings)
        sizes = SENTENCE_CLASSES | WORD_CLASSES
        self.dropout = nn.Dropout(0.1)
        self.out = nn.ModuleDict({task: nn.Linear(width, sizes[task]) for task in settings})

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        """Each task weighs the same, whether it labels sentences or words."""
        losses = [
            F.cross_entropy(logits, target, ignore_index=IGNORED)
            for _, logits, target in self.outputs(encoder, batch, gold)
        ]
        return torch.stack(losses).sum() * len(batch)

    def outputs(
        self, encoder: Encoder, batch: Sequence[Passage], gold: Gold
    ) -> Iterator[tuple[str, Tensor, Tensor]]:
        """Each task with its logits (item, class) and targets (item,), for sentences or words."""
        vectors = self.dropout(encoder([[START, *passage.words] for passage in batch]))
        for task, layer in self.out.items():
            if task in WORD_CLASSES:
                logits, target = layer(vectors[:, 1:]), word_targets(task, batch, gold)
            else:
                logits = layer(vectors[:, 0])
                target = np.array([cast(RatedSentence, p).classes[task] for p in batch], np.int64)
            flat = torch.from_numpy(target.ravel()).to(logits.device)
            yield task, logits.flatten(0, -2).float(), flat


def word_targets(task: str, batch: Sequence[Passage], gold: Gold) -> np.ndarray:
    """(sentence, word)"""
    target = np.full((len(batch), max(len(p.words) for p in batch)), IGNORED, np.int64)
    for row, passage, aspects in zip(target, batch, gold, strict=True):
        length = len(passage.words)
        if task == "aspects":
            row[:length] = tags_of((label.aspect for label in aspects), length)
            continue
        row[:length] = OUTSIDE
        for (first, last), _, polarity, *_ in aspects:
            row[first : last + 1] = IGNORED if polarity == NO_POLARITY else 1 + polarity
    return target

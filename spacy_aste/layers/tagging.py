"""Aspects as a tag for each word: outside, beginning or inside."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from ..heads.base import IMPLICIT, NO_POLARITY, Decoded, Gold, Passage, WordRange, WordTriplet

OUTSIDE, BEGIN, INSIDE = range(3)
N_TAGS = 3
_PADDING = -1

Tagged = dict[WordRange, float]  # a passage's aspects in text order, each with its probability


def tags_of(aspects: Iterable[WordRange], length: int) -> list[int]:
    """Tags cannot overlap, so of aspects that do, the widest is kept."""
    tags = [OUTSIDE] * length
    for first, last in sorted(aspects, key=lambda x: (x[0] - x[1], x[0])):
        if all(tag == OUTSIDE for tag in tags[first : last + 1]):
            tags[first : last + 1] = [BEGIN] + [INSIDE] * (last - first)
    return tags


def untagged(gold: Sequence[WordTriplet]) -> int:
    aspects = {label.aspect for label in gold}
    return len(aspects) - tags_of(aspects, max((x[1] + 1 for x in aspects), default=0)).count(BEGIN)


def tagging_loss(logits: Tensor, batch: Sequence[Passage], gold: Gold) -> Tensor:
    """Cross-entropy of (sentence, word, tag), summed over the words."""
    rows = [
        tags_of((label.aspect for label in labels), len(passage.words))
        + [_PADDING] * (logits.shape[1] - len(passage.words))
        for passage, labels in zip(batch, gold, strict=True)
    ]
    target = logits.new_tensor(rows, dtype=torch.long).flatten()
    flat = logits.float().flatten(0, 1)
    return F.cross_entropy(flat, target, ignore_index=_PADDING, reduction="sum")


def tagged_aspects(logits: Tensor, batch: Sequence[Passage]) -> list[Tagged]:
    """Decode (sentence, word, tag)."""
    rows = logits.float().log_softmax(-1).tolist()
    return [_aspects(row[: len(p.words)]) for row, p in zip(rows, batch, strict=True)]


def without_polarity(aspects: Tagged) -> Decoded:
    return Decoded([WordTriplet(span, IMPLICIT, NO_POLARITY, p) for span, p in aspects.items()])


def likeliest_tags(words: Sequence[Sequence[float]]) -> list[int]:
    """The best path through (word, tag) log-probabilities in which INSIDE follows an aspect."""
    totals = [0.0, -math.inf, -math.inf]
    sources = []
    for outside, begin, inside in words:
        within = BEGIN if totals[BEGIN] >= totals[INSIDE] else INSIDE
        best = OUTSIDE if totals[OUTSIDE] >= totals[within] else within
        sources.append((best, best, within))
        totals = [totals[best] + outside, totals[best] + begin, totals[within] + inside]
    tags = [totals.index(max(totals))]
    for source in reversed(sources[1:]):
        tags.append(source[tags[-1]])
    return tags[::-1]


def _aspects(words: Sequence[Sequence[float]]) -> Tagged:
    """An aspect's probability is that of its tags, and of the next word not continuing it."""
    tags = [*likeliest_tags(words), OUTSIDE]
    found = {}
    for first in (i for i, tag in enumerate(tags) if tag == BEGIN):
        end = next(i for i in range(first + 1, len(tags)) if tags[i] != INSIDE)
        stops = 1 - math.exp(words[end][INSIDE]) if end < len(words) else 1.0
        found[first, end - 1] = stops * math.exp(sum(words[i][tags[i]] for i in range(first, end)))
    return found

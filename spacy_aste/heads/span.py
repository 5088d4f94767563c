"""Span-level triplet extraction: score spans in two channels, prune, classify the pairs.

A feed-forward layer on joined vectors equals a sum of projections. So each word is projected
once and the projections are added: no span or pair vector is ever concatenated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoders.base import Encoder
from .base import IMPLICIT, N_POLARITIES, Decoded, FusedHead, Gold, Passage, WordTriplet, encode

_NEVER = -1e4
_DISTANCES = (1, 2, 3, 4, 5, 7, 10, 16, 32)  # where each distance bucket starts


@dataclass(frozen=True)
class SpanSettings:
    max_width: int  # words in a span
    hidden: int
    dropout: float
    min_pool: int  # a channel keeps max(min_pool, pool_ratio * words) candidates
    pool_ratio: float
    pair_context: bool  # add the words between a pair, and the product of its spans
    span_bias: bool  # a pair is no likelier than its spans
    implicit: bool  # also find opinions whose aspect is not named


class SpanHead(FusedHead):
    kind = "span"
    Settings = SpanSettings

    def __init__(self, width: int, settings: SpanSettings) -> None:
        super().__init__(width, settings)
        hidden = settings.hidden
        self.dropout = nn.Dropout(settings.dropout)
        # The projections of a first and of a last word; each holds both channels.
        self.span_first, self.span_last = nn.Linear(width, 2 * hidden), nn.Linear(width, 2 * hidden)
        self.span_width = nn.Parameter(torch.zeros(settings.max_width, 2 * hidden))
        self.span_out = nn.Parameter(torch.randn(2, hidden) / hidden**0.5)
        self.span_prior = nn.Parameter(torch.full((2, 1), -4.0))
        self.pair_first, self.pair_last = nn.Linear(width, 2 * hidden), nn.Linear(width, 2 * hidden)
        self.pair_width = nn.Parameter(torch.zeros(2 * settings.max_width, hidden))
        self.pair_distance = nn.Parameter(torch.zeros(2 * len(_DISTANCES) + 1, hidden))
        self.pair_out = nn.Linear(hidden, N_POLARITIES)
        if settings.pair_context:
            self.between = nn.Linear(width, hidden)
        if settings.implicit:
            self.unnamed = nn.Parameter(torch.zeros(width))

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """The pools' ranges (sentence, channel, k, 2) and scores (sentence, channel, k), and the
        pairs' probabilities (sentence, aspect, opinion, polarity). Unused places score -1."""
        words, lengths = self._prepare(words, lengths)
        spans = self._score_spans(words, lengths)
        pool, kept = self._prune(spans, self._pool_sizes(lengths))
        logits = spans.gather(2, pool)
        pairs = self._score_pairs(words, pool, logits).softmax(-1)[..., :N_POLARITIES]
        ranges = torch.stack(self._edges(pool), -1) - int(self.settings.implicit)
        scores = logits.sigmoid().masked_fill(~kept, -1.0)
        return ranges, scores, pairs.masked_fill(~_both(kept)[..., None], -1.0)

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        words, lengths = self._prepare(*encode(encoder, batch))
        spans = self._score_spans(words, lengths)
        rows = [
            (i, self._index(t.aspect), self._index(t.opinion), t.polarity)
            for i, triplets in enumerate(gold)
            for t in triplets
        ]
        sentence, aspect, opinion, polarity = lengths.new_tensor(rows).reshape(-1, 4).unbind(1)
        weight = spans.new_tensor([t.score for triplets in gold for t in triplets])

        wanted = torch.zeros_like(spans)
        for channel, index in enumerate((aspect, opinion)):
            place = (sentence * 2 + channel) * spans.shape[2] + index
            wanted.view(-1).scatter_reduce_(0, place, weight, "amax")
        span_loss = F.binary_cross_entropy_with_logits(spans, wanted, reduction="sum")

        # The gold spans join the pools, so that the pair classifier learns from the start.
        is_gold = wanted > 0
        sizes = torch.maximum(self._pool_sizes(lengths), is_gold.sum(2).amax(1))
        pool, kept = self._prune(spans.detach().masked_fill(is_gold, -_NEVER), sizes)
        pairs = self._score_pairs(words, pool, spans.gather(2, pool))
        row = (pool[sentence, 0] == aspect[:, None]).int().argmax(1)
        column = (pool[sentence, 1] == opinion[:, None]).int().argmax(1)
        target = torch.zeros_like(pairs)
        target[sentence, row, column, polarity] = weight
        target[..., -1] = (1 - target.sum(-1)).clamp(min=0)
        return span_loss - ((target * pairs.log_softmax(-1)).sum(-1) * _both(kept)).sum()

    def decode(self, outputs: Sequence[np.ndarray], threshold: float) -> list[Decoded]:
        ranges, scores, pairs = outputs
        sentence, row, column = np.nonzero(pairs.max(-1) >= threshold)
        chosen = pairs[sentence, row, column]
        terms = np.stack([ranges[sentence, 0, row], ranges[sentence, 1, column]], 1)
        best = _unbeaten(sentence, terms, chosen.max(-1))
        decoded = [Decoded([], *own) for own in zip(ranges, scores, strict=True)]
        for i, (aspect, opinion), polarities in zip(
            sentence[best].tolist(), terms[best].tolist(), chosen[best].tolist(), strict=True
        ):
            score = max(polarities)
            triplet = WordTriplet(tuple(aspect), tuple(opinion), polarities.index(score), score)
            decoded[i].triplets.append(triplet)
        return decoded

    def obstacle(self, triplet: WordTriplet) -> str | None:
        if triplet.opinion == IMPLICIT or triplet.polarity < 0:
            return "no opinion or no polarity"
        if triplet.aspect == IMPLICIT and not self.settings.implicit:
            return "implicit aspect (the head's `implicit` setting is off)"
        if max(last - first for first, last in triplet[:2]) >= self.settings.max_width:
            return f"a term wider than {self.settings.max_width} words"
        return None

    def with_implicit(self) -> "SpanHead":
        """A head with these weights that can also learn implicit aspects."""
        head = SpanHead(self.width, replace(self.settings, implicit=True))
        head.load_state_dict(self.state_dict(), strict=False)
        return head

    def _prepare(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Put a word in front that stands for the aspect that is not named."""
        if self.settings.implicit:
            words = torch.cat([torch.zeros_like(words[:, :1]) + self.unnamed, words], 1)
            lengths = lengths + 1
        return self.dropout(words), lengths

    def _index(self, term: tuple[int, int]) -> int:
        first, last = term
        return (first + self.settings.implicit) * self.settings.max_width + last - first

    def _edges(self, index: Tensor) -> tuple[Tensor, Tensor]:
        first = index // self.settings.max_width
        return first, first + index % self.settings.max_width

    def _score_spans(self, words: Tensor, lengths: Tensor) -> Tensor:
        """Logits of shape (sentence, channel, span). Spans that cannot be get `_NEVER`."""
        index = torch.arange(words.shape[1] * self.settings.max_width, device=words.device)
        first, last = self._edges(index)
        ends = self.span_last(words).index_select(1, last % words.shape[1])
        ends = ends.reshape(words.shape[0], -1, *self.span_width.shape)
        hidden = (self.span_first(words)[:, :, None] + ends + self.span_width.to(ends.dtype)).relu()
        out = (torch.eye(2, device=words.device)[..., None] * self.span_out).flatten(1)
        logits = (hidden.flatten(1, 2) @ out.T).transpose(1, 2).float() + self.span_prior
        possible = (last < lengths[:, None])[:, None]
        if self.settings.implicit:
            possible = possible & torch.stack([(first > 0) | (index == 0), first > 0])
        return logits.masked_fill(~possible, _NEVER).contiguous()

    def _pool_sizes(self, lengths: Tensor) -> Tensor:
        sizes = (lengths * self.settings.pool_ratio).long().clamp(min=self.settings.min_pool)
        return torch.minimum(sizes, lengths * self.settings.max_width)

    def _prune(self, spans: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's best spans, and which places of the padded pools are in use."""
        logits, pool = spans.topk(sizes.max(), dim=2)  # type: ignore[arg-type]
        rank = torch.arange(pool.shape[2], device=pool.device)
        return pool, (rank < sizes[:, None, None]) & (logits > _NEVER)

    def _score_pairs(self, words: Tensor, pool: Tensor, span_logits: Tensor) -> Tensor:
        """Logits of shape (sentence, aspect, opinion, polarity), with "no relation" last."""
        batch, n, hidden_size = words.shape[0], words.shape[1], self.settings.hidden
        first, last = self._edges(pool)
        last = last % n  # only unused places run past the end
        channel = torch.arange(2, device=pool.device)[:, None]
        base = torch.arange(batch, device=pool.device)[:, None, None] * n
        terms = (
            F.embedding((base + first) * 2 + channel, self.pair_first(words).view(-1, hidden_size))
            + F.embedding((base + last) * 2 + channel, self.pair_last(words).view(-1, hidden_size))
            + F.embedding(pool % self.settings.max_width * 2 + channel, self.pair_width)
        )
        (aspect, opinion), firsts, lasts = _grid(terms), _grid(first), _grid(last)
        left, right = torch.minimum(*lasts), torch.maximum(*firsts)
        gap = right - left
        bucket = (gap[..., None] >= gap.new_tensor(_DISTANCES)).sum(-1)
        signed = torch.where(firsts[0] < firsts[1], bucket, -bucket) + len(_DISTANCES)
        hidden = aspect + opinion + F.embedding(signed, self.pair_distance)
        if self.settings.pair_context:
            position = torch.arange(n, device=pool.device)
            inside = ((position > left[..., None]) & (position < right[..., None])).to(words.dtype)
            inside = inside / inside.sum(-1, keepdim=True).clamp(min=1)
            between = (inside.flatten(1, 2) @ self.between(words)).view_as(hidden)
            hidden = hidden + between + aspect * opinion
        logits = self.pair_out(self.dropout(hidden.relu())).float()
        if self.settings.span_bias:
            aspect_bias, opinion_bias = _grid(-F.softplus(-span_logits))
            logits = logits + (aspect_bias + opinion_bias)[..., None]
        return torch.cat([logits, torch.zeros_like(logits[..., :1])], -1)


def _grid(pools: Tensor) -> tuple[Tensor, Tensor]:
    """The two channels of (sentence, channel, k, ...), shaped to broadcast over their pairs."""
    return pools[:, 0].unsqueeze(2), pools[:, 1].unsqueeze(1)


def _both(kept: Tensor) -> Tensor:
    return torch.logical_and(*_grid(kept))


def _unbeaten(sentence: np.ndarray, terms: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Mask out each triplet that overlaps a better one of its sentence in both terms."""
    # Pair each triplet with every one of its own sentence; `sentence` is sorted.
    starts = np.searchsorted(sentence, sentence)
    counts = np.searchsorted(sentence, sentence, side="right") - starts
    mine = np.repeat(np.arange(len(sentence)), counts)
    other = np.arange(len(mine)) + np.repeat(starts - counts.cumsum() + counts, counts)
    a, b = terms[mine], terms[other]
    overlap = ((a[..., 0] <= b[..., 1]) & (b[..., 0] <= a[..., 1])).all(1)
    best = np.ones(len(sentence), dtype=bool)
    best[mine[overlap & (scores[other] > scores[mine])]] = False
    return best

"""LCF-ATEPC: a tagger finds the aspects, and a focus on each one's neighbours gives its polarity.

Position 0 of every encoding here is the opening piece, so word i is at position i + 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import torch
from torch import Tensor, nn

from ..encoders.base import SEPARATOR, START, Encoder
from ..errors import InputError
from ..layers.polarity import answers, classify, polarity_loss
from ..layers.tagging import N_TAGS, tagged_aspects, tagging_loss, untagged, without_polarity
from .base import N_POLARITIES, NO_POLARITY, Decoded, Gold, Head, Lesson, Passage, WordTriplet

_WEIGHTINGS = {"cdm": slice(0, 1), "cdw": slice(1, 2), "fusion": slice(0, 2)}


@dataclass(frozen=True)
class LcfAtepcSettings:
    focus: Literal["cdm", "cdw", "fusion", "none"] = "fusion"
    distance: int = 5  # words this near to the aspect are its local context
    aspect_first: bool = True  # add the aspect's mean vector to the position that is pooled
    aspect_input: bool = False  # polarity reads the sentence and the aspect: a pass for each aspect
    hidden: int = 256
    attention_heads: int = 8
    dropout: float = 0.1
    finds_aspects: bool = True  # set by training: false while it has had only given aspects

    def __post_init__(self) -> None:
        if self.distance < 0 or not 0 <= self.dropout < 1:
            raise ValueError("distance is 0 or more, and dropout is from 0 to under 1")
        if not 0 < self.attention_heads <= self.hidden or self.hidden % self.attention_heads:
            raise ValueError("hidden is a positive multiple of attention_heads")


def focus_weights(aspects: Tensor, lengths: Tensor, words: int, distance: int) -> Tensor:
    """From (aspect, first and last word) and (aspect,) to (aspect, word, CDM and CDW)."""
    first, last = aspects[:, :1], aspects[:, 1:]
    position = torch.arange(words, device=aspects.device)
    relative = (position - (first + last) / 2).abs() - (last - first + 1) // 2
    beyond = (relative - distance).clamp(min=0)
    return torch.stack([(beyond == 0).float(), 1 - beyond / lengths[:, None]], -1)


class TanhAttention(nn.Module):
    """Multi-head attention with tanh, added to its input so that learning starts at once."""

    def __init__(self, settings: LcfAtepcSettings) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(
            settings.hidden, settings.attention_heads, batch_first=True
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, queries: Tensor, context: Tensor, padding: Tensor) -> Tensor:
        """(aspect, query, hidden) attends to (aspect, position, hidden)."""
        attended, _ = self.attention(queries, context, context, padding, need_weights=False)
        return queries + self.dropout(attended.tanh())  # type: ignore[no-any-return]


class LcfAtepcHead(Head):
    kind = "lcf_atepc"
    Settings = LcfAtepcSettings
    factories = ("aspect_extractor", "aspect_classifier")
    knows_polarity: Tensor

    def __init__(self, width: int, settings: LcfAtepcSettings) -> None:
        super().__init__(width, settings)
        hidden = settings.hidden
        self.dropout = nn.Dropout(settings.dropout)
        self.tagger = nn.Linear(width, N_TAGS)
        self.narrow = nn.Linear(width, hidden)
        self.fuse = nn.Linear(2 * hidden, hidden) if settings.focus == "fusion" else nn.Identity()
        self.local_attention = TanhAttention(settings)
        self.join = nn.Linear(2 * hidden, hidden)
        self.joint_attention = TanhAttention(settings)
        self.out = nn.Linear(hidden, N_POLARITIES)
        # Until it has been taught a polarity, the aspects that it finds get none.
        self.register_buffer("knows_polarity", torch.tensor(False))

    @classmethod
    def start(
        cls, encoder: Encoder, settings: LcfAtepcSettings, lessons: Callable[[], list[Lesson]]
    ) -> Self:
        only_classifies = any(passage.aspects is not None for passage, _ in lessons())
        return cls(encoder.width, replace(settings, finds_aspects=not only_classifies))

    @property
    def parts(self) -> tuple[str, ...]:
        return ("aspect", "polarity")

    @property
    def classifies(self) -> bool:
        return bool(self.knows_polarity)

    def clashes(self, gold: Sequence[WordTriplet]) -> int:
        return untagged(gold) if self.settings.finds_aspects else 0

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        asked = [
            replace(passage, aspects=[t.aspect for t in labels if t.polarity != NO_POLARITY])
            for passage, labels in zip(batch, gold, strict=True)
        ]
        if any(passage.aspects for passage in asked):
            self.knows_polarity.fill_(True)
        if _are_given(batch):
            return polarity_loss(self._polarities(encoder, asked), asked, gold)
        self.settings = replace(self.settings, finds_aspects=True)
        shared, tags = self._tag(encoder, batch)
        polarities = self._polarities(encoder, asked, shared)
        return tagging_loss(tags, batch, gold) + polarity_loss(polarities, asked, gold)

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        if _are_given(batch):
            return classify(partial(self._polarities, encoder), batch)
        if not self.settings.finds_aspects:
            raise InputError(
                "This lcf_atepc model was trained only as an aspect_classifier, so it cannot find "
                "aspects. Use it as an aspect_classifier, or train it as an aspect_extractor."
            )
        shared, tags = self._tag(encoder, batch)
        found = tagged_aspects(tags, batch)
        if not self.knows_polarity:
            return [without_polarity(aspects) for aspects in found]
        asked = [replace(p, aspects=list(own)) for p, own in zip(batch, found, strict=True)]
        if self.settings.aspect_input:
            answered = classify(partial(self._polarities, encoder), asked)
        else:
            answered = answers(self._polarities(encoder, asked, shared), asked)
        return [
            Decoded([t._replace(score=t.score * own[t.aspect]) for t in decoded.triplets])
            for decoded, own in zip(answered, found, strict=True)
        ]

    def _tag(self, encoder: Encoder, batch: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        """The encoding (sentence, position, width) and the logits (sentence, word, tag)."""
        shared = _encode(encoder, batch)
        return shared, self.tagger(self.dropout(shared[:, 1:]))

    def _polarities(
        self, encoder: Encoder, batch: Sequence[Passage], shared: Tensor | None = None
    ) -> Tensor:
        """Logits (aspect, polarity). `shared` is the sentences' encoding, if there is one yet."""
        rows = [(i, len(p.words), *span) for i, p in enumerate(batch) for span in p.aspects or ()]
        if not rows:
            return self.out.bias.expand(0, -1)
        if self.settings.aspect_input:
            pairs = [
                [START, *batch[i].words, SEPARATOR, *batch[i].words[first : last + 1]]
                for i, _, first, last in rows
            ]
            encoded = encoder(pairs)
            rows = [(i, *row[1:]) for i, row in enumerate(rows)]
        else:
            encoded = _encode(encoder, batch) if shared is None else shared
        encoded = encoded[:, : 1 + max(row[1] for row in rows)]
        table = encoded.new_tensor(rows, dtype=torch.long)
        features = self.narrow(self.dropout(encoded)).index_select(0, table[:, 0])
        return self._classify(features, table[:, 2:], table[:, 1])

    def _classify(self, features: Tensor, aspects: Tensor, lengths: Tensor) -> Tensor:
        """From (aspect, position, hidden), (aspect, first and last word) and (aspect,)."""
        word = torch.arange(-1, features.shape[1] - 1, device=features.device)
        padding = word >= lengths[:, None]
        if self.settings.aspect_first:
            inside = ((aspects[:, :1] <= word) & (word <= aspects[:, 1:]))[..., None]
            mean = (features * inside).sum(1, keepdim=True) / inside.sum(1, keepdim=True)
            features = torch.cat([features[:, :1] + mean, features[:, 1:]], 1)
        local = self._focused(features, aspects, lengths)
        local = self.local_attention(local, local, padding)
        joined = self.join(torch.cat([local, features], -1))
        pooled = self.joint_attention(joined[:, :1], joined, padding)[:, 0]
        return self.out(self.dropout(pooled))  # type: ignore[no-any-return]

    def _focused(self, features: Tensor, aspects: Tensor, lengths: Tensor) -> Tensor:
        """The features with far words masked, weighted down, or both. Position 0 stays whole."""
        if self.settings.focus == "none":
            return features
        weights = focus_weights(aspects, lengths, features.shape[1] - 1, self.settings.distance)
        weights = nn.functional.pad(weights, (0, 0, 1, 0), value=1.0).to(features.dtype)
        chosen = weights[..., _WEIGHTINGS[self.settings.focus], None]
        return self.fuse((chosen * features[:, :, None]).flatten(2))  # type: ignore[no-any-return]


def _are_given(batch: Sequence[Passage]) -> bool:
    return all(passage.aspects is not None for passage in batch)


def _encode(encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
    return encoder([[START, *passage.words] for passage in batch])  # type: ignore[no-any-return]

"""What every head provides. Heads are plain torch, and count in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..encoders.base import Encoder
from ..triplets import TRIPLET

WordRange = tuple[int, int]  # first and last word, both included
IMPLICIT: WordRange = (-1, -1)  # a term that the text does not name, or that the task leaves out
NO_POLARITY = -1
N_POLARITIES = 3
_BLANKS = {"opinion": IMPLICIT, "polarity": NO_POLARITY, "category": None}
HEADS: dict[str, type["Head"]] = {}  # by kind; a head joins when its module is imported


def overlap(a: WordRange, b: WordRange) -> bool:
    return a[0] <= b[1] and b[0] <= a[1]


class WordTriplet(NamedTuple):
    """A triplet, or as much of one as the task has: an aspect alone has an IMPLICIT opinion."""

    aspect: WordRange
    opinion: WordRange
    polarity: int
    score: float  # in gold data, the probability to teach
    category: str | None = None

    def only(self, parts: Sequence[str]) -> "WordTriplet":
        """The triplet with its other parts blanked."""
        return self._replace(**{part: x for part, x in _BLANKS.items() if part not in parts})  # type: ignore[arg-type]


class Syntax(NamedTuple):
    """A sentence's trees. A root is its own head, and a sentence may have several roots."""

    heads: list[int]
    deps: list[str]
    tags: list[str]
    phrases: list[WordRange] | None  # the constituents, where the Doc has them


@dataclass(slots=True, kw_only=True)
class Passage:
    """What a head reads: a sentence of one word or more."""

    words: list[str]
    aspects: list[WordRange] | None = None  # given ones to classify, in text order
    syntax: Syntax | None = None  # there when the head has a `parser` setting


Gold = Sequence[Sequence[WordTriplet]]  # for each passage
Lesson = tuple[Passage, list[WordTriplet]]


class Decoded(NamedTuple):
    """What a head found in one passage. For given aspects, one triplet each, in their order."""

    triplets: list[WordTriplet]
    # Arrays, as a batch's worth of small lists would keep the garbage collector busy.
    candidates: np.ndarray = np.empty((2, 0, 2), int)  # aspects and opinions: first and last word
    candidate_scores: np.ndarray = np.empty((2, 0))


class Head(nn.Module):
    """A method. It calls the encoder itself, as often and on such input as it needs."""

    kind: ClassVar[str]  # the name of its module, and its name in a config
    Settings: ClassVar[type]  # a dataclass of values that JSON can hold
    factories: ClassVar[tuple[str, ...]] = ("aste",)  # the components that it can serve

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            HEADS[cls.kind] = cls

    def __init__(self, width: int, settings: Any) -> None:
        super().__init__()
        self.width = width
        self.settings = settings

    @classmethod
    def start(cls, encoder: Encoder, settings: Any, lessons: Callable[[], list[Lesson]]) -> Self:
        """A new head. What it takes from the training data, such as labels, goes into its
        settings or weights, since those are what is saved."""
        return cls(encoder.width, settings)

    @property
    def parser(self) -> str | None:
        """The spaCy pipeline that parses text which comes without a parse."""
        return getattr(self.settings, "parser", None)

    @property
    def parts(self) -> tuple[str, ...]:
        """The fields of a triplet that it predicts. The others are blanked in the gold data."""
        return TRIPLET

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        """The loss, summed over the passages."""
        raise NotImplementedError

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        """`threshold` is the lowest score of a triplet. Aspect components give 0."""
        raise NotImplementedError

    def obstacle(self, triplet: WordTriplet) -> str | None:
        """Why the head cannot learn this triplet, or None if it can."""
        return None

    def clashes(self, gold: Sequence[WordTriplet]) -> int:
        """How many of a sentence's labels give way to others that they overlap."""
        return 0

    @property
    def classifies(self) -> bool:
        """Whether it has learned to give a polarity to given aspects."""
        return "aspect_classifier" in self.factories


class FusedHead(Head):
    """A head that needs only word vectors, so that `quantize` exports it with the encoder."""

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """From (sentence, word, width) and (sentence,) to the arrays that `decode` reads."""
        raise NotImplementedError

    def decode(self, outputs: Sequence[np.ndarray], threshold: float) -> list[Decoded]:
        raise NotImplementedError

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        outputs = self(*encode(encoder, batch))
        return self.decode([output.cpu().numpy() for output in outputs], threshold)


def encode(encoder: Encoder, batch: Sequence[Passage]) -> tuple[Tensor, Tensor]:
    """The passages' word vectors (sentence, word, width) and lengths (sentence,)."""
    words = encoder([passage.words for passage in batch])
    return words, words.new_tensor([len(p.words) for p in batch], dtype=torch.long)

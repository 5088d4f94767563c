"""SoftProto: a tagger that also sees the words which a language model expects in each place.

Those are common words, so they link a rare aspect to the ones that the tagger knows well.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from thinc.api import get_torch_default_device
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoders.base import Encoder, Words
from ..encoders.transformer import TransformerEncoder
from ..errors import InputError
from ..layers.language_model import LanguageModel, vocabulary_of
from ..layers.tagging import N_TAGS, tagged_aspects, tagging_loss, untagged, without_polarity
from .base import Decoded, Gold, Head, Lesson, Passage, WordTriplet


@dataclass(frozen=True)
class SoftProtoSettings:
    prototypes: bool = True  # if not, the tagger reads the encoder alone
    top_k: int = 10  # the words from each direction that make up a prototype
    outside_text: tuple[str, ...] = ()  # files of reviews that the language model reads too
    max_vocabulary: int = 8000
    lm_width: int = 128  # of the language model, and of a prototype
    lm_epochs: int = 8
    lm_words: int = 2_000_000  # it takes fewer epochs, but one at least, so as to read no more
    dropout: float = 0.1
    vocabulary: tuple[str, ...] = ()  # set from the training text

    def __post_init__(self) -> None:
        if min(self.top_k, self.max_vocabulary, self.lm_width, self.lm_epochs, self.lm_words) < 1:
            raise ValueError("top_k, max_vocabulary and the lm settings are 1 or more")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout is from 0 to under 1")


class SoftProtoHead(Head):
    kind = "softproto"
    Settings = SoftProtoSettings
    factories = ("aspect_extractor",)
    vectors: Tensor  # (vocabulary, lm_width)

    def __init__(self, width: int, settings: SoftProtoSettings) -> None:
        super().__init__(width, settings)
        if settings.prototypes:
            width += settings.lm_width
            self.language_model = LanguageModel(settings.vocabulary, settings.lm_width)
            shape = (len(settings.vocabulary), settings.lm_width)
            self.register_buffer("vectors", torch.zeros(shape))
            self.gate = nn.Linear(width, width)
        self.dropout = nn.Dropout(settings.dropout)
        self.tagger = nn.Linear(width, N_TAGS)

    @classmethod
    def start(
        cls, encoder: Encoder, settings: SoftProtoSettings, lessons: Callable[[], list[Lesson]]
    ) -> Self:
        from ..training.outside_text import read_sentences  # which needs the pipes

        paths, settings = settings.outside_text, replace(settings, outside_text=())
        if not settings.prototypes:
            return cls(encoder.width, settings)
        text = read_sentences(paths) + [passage.words for passage, _ in lessons()]
        if not text:
            raise InputError("softproto needs annotated examples or outside_text to initialize.")
        vocabulary = vocabulary_of(text, settings.max_vocabulary)
        head = cls(encoder.width, replace(settings, vocabulary=vocabulary))
        head.vectors = _narrowed(_word_vectors(encoder, vocabulary), settings.lm_width)
        head.to(get_torch_default_device())
        epochs = min(settings.lm_epochs, max(1, settings.lm_words // sum(map(len, text))))
        head.language_model.fit(text, head.vectors, epochs)
        return head

    @property
    def parts(self) -> tuple[str, ...]:
        return ("aspect",)

    def clashes(self, gold: Sequence[WordTriplet]) -> int:
        return untagged(gold)

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        return tagging_loss(self._logits(encoder, batch), batch, gold)

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        return list(map(without_polarity, tagged_aspects(self._logits(encoder, batch), batch)))

    def prototypes(self, sentences: Sequence[Words]) -> Tensor:
        """(sentence, word, lm_width): the mean over both directions of the expected vector."""
        places, shares = self.language_model(sentences, self.settings.top_k)
        k = places.shape[-1]
        sums = F.embedding_bag(
            places.reshape(-1, k),
            self.vectors,
            mode="sum",
            per_sample_weights=shares.reshape(-1, k),
        )
        return sums.unflatten(0, places.shape[:-1]).mean(0)

    def _logits(self, encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
        """(sentence, word, tag)"""
        sentences = [passage.words for passage in batch]
        words = encoder(sentences)
        if self.settings.prototypes:
            joined = torch.cat([words, self.prototypes(sentences).to(words.dtype)], -1)
            words = joined * self.gate(joined).sigmoid()
        return self.tagger(self.dropout(words))  # type: ignore[no-any-return]


@torch.no_grad()
def _word_vectors(encoder: Encoder, vocabulary: Words) -> Tensor:
    """(word, width), without context. From a transformer, the mean of the piece embeddings."""
    if not isinstance(encoder, TransformerEncoder):
        return encoder.eval()([[word] for word in vocabulary])[:, 0].cpu()  # type: ignore[no-any-return]
    table = encoder.transformer.get_input_embeddings().weight.cpu()
    return torch.stack([table[encoder.pieces.cut([word])[0]].mean(0) for word in vocabulary])


def _narrowed(vectors: Tensor, width: int) -> Tensor:
    """The first principal components, scaled to a mean square of 1."""
    left, spread, _ = torch.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    components = F.pad(left * spread, (0, max(0, width - len(spread))))[:, :width]
    return F.normalize(components).contiguous() * width**0.5  # type: ignore[no-any-return]

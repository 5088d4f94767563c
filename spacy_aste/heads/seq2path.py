"""Seq2Path (Mao et al. 2022): T5 writes each tuple as a path, and says if it is true.

The decoder writes whole words by their position. A word's logit is T5's own, from the word's
embedding, plus a learned one from its state, which tells equal and unknown words apart.
"""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field
from torch import Tensor, nn

from ..encoders.base import SEPARATOR, Encoder
from ..encoders.seq2seq import Seq2SeqEncoder
from ..errors import InputError
from ..layers.beam_search import Beam, Grow, beam_search
from ..layers.paths import ROOT, TERMS, Grammar, Nodes, Path, Tree
from ..layers.tree_decoder import SHAPE, TreeDecoder
from .base import IMPLICIT, NO_POLARITY, Decoded, Gold, Head, Lesson, Passage, WordTriplet, overlap

TASKS = {
    "pair": ("aspect", "opinion"),
    "triplet": ("aspect", "opinion", "polarity"),
    "aspect_polarity": ("aspect", "polarity"),
    "category_aspect_polarity": ("aspect", "category", "polarity"),
    "quad": ("aspect", "opinion", "category", "polarity"),
}
Task = Literal["pair", "triplet", "aspect_polarity", "category_aspect_polarity", "quad"]


@dataclass(frozen=True)
class Seq2PathSettings:
    task: Task = "triplet"
    beams: Annotated[int, Field(ge=1)] = 10  # also the most tuples that a sentence can give
    max_width: Annotated[int, Field(ge=1)] = 12  # words in a term
    swaps: Annotated[int, Field(ge=0)] = 2  # false paths with a swapped element, for a sentence
    wrong_beams: Annotated[int, Field(ge=0)] = 6  # false paths that the model wrote, likewise
    gather_every: Annotated[int, Field(ge=1)] = 2  # visits to a sentence between searches for those
    gather_after: Annotated[int, Field(ge=0)] = 100  # steps; then a first visit has a search too
    likelihood_weight: Annotated[float, Field(ge=0)] = 0.25  # in a score; 0 leaves the verdict
    # `start` adds to these two what the training data has, and takes `decoder` from the T5 model.
    categories: tuple[str, ...] = ()
    implicit: tuple[Literal["aspect", "opinion"], ...] = ()
    decoder: dict[str, Any] = field(default_factory=dict)


class Seq2PathHead(Head):
    kind = "seq2path"
    Settings = Seq2PathSettings

    def __init__(self, width: int, settings: Seq2PathSettings) -> None:
        super().__init__(width, settings)
        self.grammar = Grammar(
            self.parts, settings.categories, settings.implicit, settings.max_width
        )
        self.decoder = TreeDecoder(settings.decoder)
        size = settings.decoder["d_model"]
        self.symbols = nn.Parameter(torch.zeros(self.grammar.first_word, size))
        # What is learned on top of T5's embeddings starts at nothing.
        self.symbol_keys = nn.Parameter(torch.zeros_like(self.symbols))
        self.word_keys = nn.Parameter(torch.zeros(size, size))
        self.word_inputs = nn.Parameter(torch.zeros(size, size))
        self._steps = 0
        self._visits: Counter[tuple[str, ...]] = Counter()  # since the sentence's last search
        self._wrong: dict[tuple[str, ...], list[Path]] = {}
        self._last: tuple[Sequence[Passage], Gold, Tree] | None = None

    @classmethod
    def start(cls, encoder: Encoder, settings: Any, lessons: Callable[[], list[Lesson]]) -> Self:
        if not isinstance(encoder, Seq2SeqEncoder):
            raise InputError("The head seq2path needs the encoder spacy_aste.Seq2Seq.v1.")
        decoder = encoder.pretrained_decoder()
        shape = {key: getattr(decoder.config, key) for key in SHAPE}
        head = cls(encoder.width, replace(_fitted(settings, lessons()), decoder=shape))
        weights = decoder.state_dict()
        head.decoder.load_state_dict({name: weights[name] for name in head.decoder.state_dict()})
        with torch.no_grad():
            for symbol, name in zip(head.symbols, head.grammar.symbols, strict=True):
                words = re.findall(r"[^\W_]+", name.lower()) or [name.strip() or "?"]
                symbol.copy_(encoder([words])[0].chunk(2, -1)[1].mean(0))
            head.symbols[ROOT] = decoder.embed_tokens.weight[decoder.config.pad_token_id]
        return head

    @property
    def parts(self) -> tuple[str, ...]:
        return TASKS[self.settings.task]

    def obstacle(self, triplet: WordTriplet) -> str | None:
        if triplet.aspect == triplet.opinion == IMPLICIT:
            return "neither an aspect nor an opinion to point at"
        for part in self.parts:
            value = getattr(triplet, part)
            if part == "polarity" and value == NO_POLARITY:
                return "no polarity"
            if part == "category" and value not in self.settings.categories:
                return "no category that the model knows"
            if value == IMPLICIT and part not in self.settings.implicit:
                return f"an implicit {part}"
            if part in TERMS and value[1] - value[0] >= self.settings.max_width:
                return f"wider than {self.settings.max_width} words"
        return None

    def loss(self, encoder: Encoder, batch: Sequence[Passage], gold: Gold) -> Tensor:
        vectors = self._encode(encoder, batch)
        # An adversarial pass over the same batch is no new visit, and gets the same paths.
        if not (self._last and self._last[0] is batch and self._last[1] is gold):
            self._gather(vectors, batch, gold)
            paths = [self._paths(*lesson) for lesson in zip(batch, gold, strict=True)]
            self._last = batch, gold, self.grammar.tree(paths, vectors.shape[1])
        nodes, visible, slots, targets = self._last[2]
        following = self._grower(vectors, batch)(nodes, visible, slots)
        return -(following.masked_fill(targets == 0, 0.0) * targets).sum()

    def predict(
        self, encoder: Encoder, batch: Sequence[Passage], threshold: float
    ) -> list[Decoded]:
        found = self._search(self._encode(encoder, batch), batch)
        return [Decoded(prune(t for t in self._scored(x) if t.score >= threshold)) for x in found]

    def _scored(self, beams: list[Beam]) -> Iterable[WordTriplet]:
        """The verdict, lowered for a path that is far less likely than the sentence's best."""
        for path, likelihood, truth in beams:
            doubt = self.settings.likelihood_weight * (likelihood - beams[0].likelihood)
            yield self.grammar.triplet(path, truth * math.exp(doubt))

    def _encode(self, encoder: Encoder, batch: Sequence[Passage]) -> Tensor:
        """The decoder expects an end mark among what it attends to."""
        return encoder([[*passage.words, SEPARATOR] for passage in batch]).float()  # type: ignore[no-any-return]

    def _grower(self, vectors: Tensor, batch: Sequence[Passage]) -> Grow:
        """An empty tree for each passage, as the function that adds nodes to it."""
        states, embedded = vectors.chunk(2, -1)
        device, size = states.device, states.shape[-1]
        lengths = torch.tensor([[len(passage.words)] for passage in batch], device=device)
        position = torch.arange(states.shape[1], device=device)
        cache, words = self.decoder.read(states, position <= lengths), position < lengths

        def by_token(symbols: Tensor, words: Tensor) -> Tensor:
            return torch.cat([symbols.expand(len(batch), -1, -1), words.float()], 1)

        context = _unit(states)
        scale = self.symbols.detach().std()  # T5's embeddings are far from unit size
        inputs = by_token(self.symbols, embedded + scale * (context @ self.word_inputs))
        own_keys = by_token(self.symbols, embedded) / math.sqrt(size)
        keys = torch.cat(
            [own_keys, by_token(self.symbol_keys, context @ self.word_keys / size)], -1
        )

        def grow(nodes: Nodes, visible: Tensor, slots: Tensor) -> Tensor:
            written = inputs.gather(1, nodes.token[..., None].expand(-1, -1, size))
            x = self.decoder(written, visible, slots, cache)
            queries = torch.cat([self.decoder.final_layer_norm(x), _unit(x)], -1)
            with torch.autocast(device.type, enabled=False):
                logits = self.decoder.dropout(queries) @ keys.mT
            allowed = self.grammar.allowed(nodes, words)
            # Twice, as a node that no path reaches may have no way on.
            logits = logits.masked_fill(~allowed, -1e9)
            return logits.log_softmax(-1).masked_fill(~allowed, -math.inf)  # type: ignore[no-any-return]

        return grow

    @torch.no_grad()
    def _search(self, vectors: Tensor, batch: Sequence[Passage]) -> list[list[Beam]]:
        grow = self._grower(vectors, batch)
        return beam_search(grow, self.grammar, len(batch), self.settings.beams)

    def _gather(self, vectors: Tensor, batch: Sequence[Passage], gold: Gold) -> None:
        """Keep the model's wrong beams, if the batch's sentences are due on average."""
        if not (self.training and self.settings.wrong_beams):
            return
        sentences = [tuple(passage.words) for passage in batch]
        every = self.settings.gather_every
        new = every if self._steps >= self.settings.gather_after else 0
        if sum(self._visits.get(words, new) for words in sentences) >= every * len(batch):
            for words, own, beams in zip(
                sentences, gold, self._search(vectors, batch), strict=True
            ):
                right = set(map(self.grammar.path, own))
                wrong = [beam.path for beam in beams if beam.path not in right]
                self._wrong[words], self._visits[words] = wrong[: self.settings.wrong_beams], 0
            torch.clear_autocast_cache()  # its copies of the weights were made without gradients
        self._visits.update(sentences)
        self._steps += 1

    def _paths(self, passage: Passage, gold: Sequence[WordTriplet]) -> dict[Path, float]:
        """The paths to learn from, and the probability that each is true."""
        right = {self.grammar.path(triplet): triplet.score for triplet in gold}
        swapped = [
            self.grammar.path(mixed)
            for one in gold
            for other in gold
            for part in self.parts
            if not self.obstacle(mixed := one._replace(**{part: getattr(other, part)}))
        ]
        swapped = [path for path in dict.fromkeys(swapped) if path not in right]
        wrong = random.sample(swapped, min(len(swapped), self.settings.swaps))
        return dict.fromkeys(wrong + self._wrong.get(tuple(passage.words), []), 0.0) | right


def prune(triplets: Iterable[WordTriplet]) -> list[WordTriplet]:
    """Of tuples in one category that overlap in both terms, keep the best."""
    kept: list[WordTriplet] = []
    for new in sorted(triplets, key=lambda triplet: -triplet.score):
        if not any(
            old.category == new.category and all(map(overlap, old[:2], new[:2])) for old in kept
        ):
            kept.append(new)
    return kept


def _fitted(settings: Seq2PathSettings, lessons: list[Lesson]) -> Seq2PathSettings:
    """The settings, with the categories and implicit terms that the task has in this data."""
    parts = TASKS[settings.task]
    gold = [triplet for _, own in lessons for triplet in own]
    categories: set[str] = set()
    if "category" in parts:
        categories = {*settings.categories, *(t.category for t in gold if t.category)}
        if not categories:
            raise InputError(
                f"The task {settings.task} needs categories, and the training data has none. "
                "Choose the task triplet, pair or aspect_polarity."
            )
    implicit: Any = tuple(
        term
        for term in TERMS
        if "opinion" in parts  # a tuple needs one term, to have a place in the text
        and (term in settings.implicit or any(getattr(t, term) == IMPLICIT for t in gold))
    )
    return replace(settings, categories=tuple(sorted(categories)), implicit=implicit)


def _unit(x: Tensor) -> Tensor:
    return nn.functional.rms_norm(x, x.shape[-1:], eps=1e-6)

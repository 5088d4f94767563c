"""Docs to the sentences that a model reads, and triplets between characters and words."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from .heads.base import IMPLICIT, NO_POLARITY, Passage, WordRange, WordTriplet
from .triplets import POLARITIES, Range, StoredTriplet

WINDOW = 96  # words; a longer sentence is read in overlapping windows
MARGIN = 16  # words at a window's edge that the next window answers for
_FULL_STOPS = frozenset(Sentencizer.default_punct_chars)


@dataclass(slots=True)
class Sentence(Passage):
    """A sentence, or one window of a long one. Whitespace tokens are left out."""

    tokens: list[int]  # each word's index in the Doc
    offsets: list[int]  # each word's first character
    core: range  # the words that this window answers for

    def characters(self, words: WordRange) -> Range | None:
        if words == IMPLICIT:
            return None
        first, last = words
        return self.offsets[first], self.offsets[last] + len(self.words[last])

    @property
    def extent(self) -> Range:
        return self.offsets[0], self.offsets[-1] + len(self.words[-1])

    @property
    def last_of_core(self) -> int:
        return min(self.core.stop, len(self.words)) - 1

    def covering(self, term: Range | None) -> WordRange:
        """The first and last word that the characters touch."""
        if term is None:
            return IMPLICIT
        return bisect_right(self.offsets, term[0]) - 1, bisect_left(self.offsets, term[1]) - 1

    def owns(self, triplet: WordTriplet) -> bool:
        """Whether to report the triplet here, so that overlapping windows report it once."""
        opinion = triplet.aspect if triplet.opinion == IMPLICIT else triplet.opinion
        aspect = opinion if triplet.aspect == IMPLICIT else triplet.aspect
        return (min(aspect[0], opinion[0]) + max(aspect[1], opinion[1])) // 2 in self.core


def split(doc: Doc) -> list[Sentence]:
    """The Doc's sentences, by its own boundaries if it has any. Wordless ones are left out."""
    texts = [token.text for token in doc]
    offsets = [token.idx for token in doc]
    if doc.has_annotation("SENT_START"):
        starts = [sentence.start for sentence in doc.sents]
    else:
        starts = list(_sentence_starts(texts))
    sentences = []
    for start, end in pairwise([*starts, len(texts)]):
        tokens = [i for i in range(start, end) if not texts[i].isspace()]
        if not any(character.isalnum() for i in tokens for character in texts[i]):
            continue
        for first in range(0, max(1, len(tokens) - 2 * MARGIN), WINDOW - 2 * MARGIN):
            part = tokens[first : first + WINDOW]
            is_last = first + WINDOW >= len(tokens)
            core = range(MARGIN if first else 0, WINDOW if is_last else WINDOW - MARGIN)
            words = [texts[i] for i in part]
            sentences.append(Sentence(part, [offsets[i] for i in part], core, words=words))
    return sentences


def _sentence_starts(texts: list[str]) -> Iterator[int]:
    """Split after a full stop, and at a line break unless the next line starts in lower case."""
    yield 0
    stopped = broken = False
    for i, text in enumerate(texts):
        if text in _FULL_STOPS:
            stopped = True
        elif text.isspace():
            broken = broken or "\n" in text or "\r" in text
        elif (stopped or broken) and text[0].isalnum():
            if stopped or not text[0].islower():
                yield i
            stopped = broken = False


def assign(
    sentences: Sequence[Sentence], triplets: Sequence[StoredTriplet], unusable: Counter[str]
) -> list[list[StoredTriplet]]:
    """The triplets that lie in each sentence. Those in none are counted in `unusable`."""
    starts = [sentence.extent[0] for sentence in sentences]
    assigned: list[list[StoredTriplet]] = [[] for _ in sentences]
    for triplet in triplets:
        start, end = triplet.extent
        i = last = bisect_right(starts, start) - 1
        while i >= 0 and sentences[i].extent[1] >= end:
            assigned[i].append(triplet)
            i -= 1
        if i == last:
            unusable["not within one sentence"] += 1
    return assigned


def to_words(sentence: Sentence, triplet: StoredTriplet) -> WordTriplet:
    """The triplet in word positions. A term that ends inside a word takes the whole word."""
    polarity = POLARITIES.index(triplet.polarity) if triplet.polarity else NO_POLARITY
    aspect, opinion = sentence.covering(triplet.aspect), sentence.covering(triplet.opinion)
    return WordTriplet(aspect, opinion, polarity, triplet.score, triplet.category)


def to_characters(sentence: Sentence, triplet: WordTriplet, score: float) -> StoredTriplet:
    aspect, opinion = sentence.characters(triplet.aspect), sentence.characters(triplet.opinion)
    polarity = None if triplet.polarity == NO_POLARITY else POLARITIES[triplet.polarity]
    return StoredTriplet(aspect, opinion, polarity, score, triplet.category)

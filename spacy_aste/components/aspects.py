"""The `aspect_extractor` and `aspect_classifier` pipes."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..aspects import UNLABELLED, read_aspects, write_aspects
from ..candidates import ASPECTS, CandidateGroup, by_characters
from ..errors import InputError
from ..heads.base import NO_POLARITY, WordRange, WordTriplet
from ..sentences import Sentence, split, to_characters
from ..triplets import POLARITIES, Range, StoredTriplet
from .base import Found, SentencePipe

RARE = 3  # an aspect is rare if the training data has it this often at most


class AspectExtractor(SentencePipe):
    """Finds aspects, with their polarity if the head has one, and sets `doc.spans["aspects"]`."""

    factory = "aspect_extractor"
    noun, plural = "aspect", "aspects"
    headline = ("aspect_f", "aspect F1")
    merits = ("aspect_f", "aspect_polarity_f")
    read = staticmethod(read_aspects)

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Found]) -> None:
        for doc, found in zip(docs, scores, strict=True):
            aspects = (
                to_characters(sentence, aspect, aspect.score)
                for sentence, decoded in found
                for aspect in decoded.triplets
                if sentence.owns(aspect)
            )
            write_aspects(doc, aspects)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        weights: str | None = None,
    ) -> None:
        super().initialize(get_examples, nlp=nlp, weights=weights)
        counts = Counter(
            example.text[slice(*label.aspect)].casefold()
            for example in self._all_examples(get_examples, nlp)
            for label in self.read(example.reference) or ()
            if label.aspect
        )
        common = {term for term, count in counts.items() if count > RARE}
        self.model.common_aspects = sorted({*self.model.common_aspects, *common})

    def scoring(self) -> dict[str, Any]:
        return {**super().scoring(), "common": frozenset(self.model.common_aspects)}


class AspectClassifier(SentencePipe):
    """Labels the spans of `doc.spans["aspects"]`, or else the triplets' aspects, by polarity."""

    factory = "aspect_classifier"
    noun, plural = "aspect with a polarity", "polarities"
    headline = ("polarity_acc", "accuracy")
    merits = ("polarity_acc", "polarity_macro_f")
    read = staticmethod(read_aspects)

    @classmethod
    def teaches(cls, labels: Sequence[StoredTriplet]) -> bool:
        return any(label.polarity for label in labels)

    def cuts(self, labels: Sequence[StoredTriplet]) -> set[int]:
        return {edge for label in labels for edge in label.aspect or ()}

    def hint(self, doc: Doc, labels: Sequence[StoredTriplet]) -> None:
        """Give the aspects without their polarities."""
        write_aspects(doc, (StoredTriplet(label.aspect, None, None) for label in labels))

    def _aligned(
        self, example: Example, unusable: Counter[str]
    ) -> Iterator[tuple[Sentence, list[WordTriplet]]]:
        """Each given aspect is in `sentence.aspects`; those with a polarity are learned."""
        for sentence, gold in super()._aligned(example, unusable):
            sentence.aspects = sorted({label.aspect for label in gold})
            yield sentence, [label for label in gold if label.polarity != NO_POLARITY]

    def _sentences(self, doc: Doc) -> list[Sentence]:
        """The sentences that hold an aspect."""
        given = self.read(doc)
        if given is None:
            raise InputError(
                f'{self.name} needs aspects to classify. Set doc.spans["{ASPECTS}"], or put an '
                f'aspect_extractor, aste, or a span_ruler with spans_key="{ASPECTS}" before it. '
                "For nlp.evaluate, set them on each Example's predicted Doc, or use "
                "`spacy-aste evaluate`."
            )
        sentences = split(doc) if given else []
        for sentence, words in filter(None, _places(sentences, given)):
            sentence.aspects = sorted({*(sentence.aspects or ()), words})
        return [sentence for sentence in sentences if sentence.aspects]

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Found]) -> None:
        for doc, found in zip(docs, scores, strict=True):
            if ASPECTS not in doc.spans:
                write_aspects(doc, self.read(doc) or ())
            answers = {(id(s), t.aspect): t for s, decoded in found for t in decoded.triplets}
            places = _places([sentence for sentence, _ in found], self.read(doc) or ())
            group = by_characters(doc.spans[ASPECTS])
            spans, sureness = list(group), []
            for span, place in zip(spans, places, strict=True):
                answer = place and answers[id(place[0]), place[1]]
                span.label_ = POLARITIES[answer.polarity] if answer else UNLABELLED
                sureness.append(answer.score if answer else 0.0)
            attrs = {**group.attrs, "scores": sureness}
            doc.spans[ASPECTS] = CandidateGroup(doc, name=ASPECTS, attrs=attrs, spans=spans)


def _places(
    sentences: Sequence[Sentence], aspects: Iterable[StoredTriplet]
) -> Iterator[tuple[Sentence, WordRange] | None]:
    """Each aspect's words in the first sentence that holds most of them. None if it has no word."""
    starts = [sentence.extent[0] for sentence in sentences]
    ends = [s.offsets[i] + len(s.words[i]) for s in sentences for i in [s.last_of_core]]
    for label in aspects:
        start, end = label.extent
        reached = sentences[bisect_right(ends, start) : bisect_left(starts, end)]
        places = [(s, words) for s in reached if (words := _touched(s, label.extent))]
        yield max(places, key=lambda place: place[1][1] - place[1][0], default=None)


def _touched(sentence: Sentence, term: Range) -> WordRange | None:
    first, last = sentence.covering(term)
    if first < 0 or sentence.offsets[first] + len(sentence.words[first]) <= term[0]:
        first += 1
    return (first, last) if first <= last else None

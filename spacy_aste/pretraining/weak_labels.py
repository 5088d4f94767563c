"""Rated reviews to the sentences whose labels a trained model agrees with.

Each aspect in a sentence takes its review's polarity. A sentence is kept if the model gives one
of its aspects that polarity too. Its other aspects stay marked, without a polarity.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spacy.language import Language
from spacy.matcher import PhraseMatcher
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from ..aspects import read_aspects
from ..components import AspectClassifier, SentencePipe
from ..components.base import Found
from ..errors import InputError
from ..heads.base import IMPLICIT, NO_POLARITY, Passage, WordTriplet, overlap
from ..loading import aste_pipe
from ..sentences import split
from ..tokens import tokenise
from ..training.data import fingerprint
from ..triplets import POLARITIES, StoredTriplet
from .ratings import Rated

_BY_STARS = [POLARITIES.index(name) for name in ("NEG", "NEG", "NEU", "POS", "POS")]
_CHUNK = 4096  # sentences that the model is given at once


@dataclass(slots=True, kw_only=True)
class RatedSentence(Passage):
    review: int  # its review's number
    classes: dict[str, int]  # its review's


WeakLesson = tuple[RatedSentence, list[WordTriplet]]


class _Candidate(NamedTuple):
    sentence: RatedSentence
    doc: Doc  # one token for each word
    terms: list[Span]


class WeakLabeller:
    def __init__(self, nlp: Language, labelled: Sequence[Doc]) -> None:
        """`nlp` is the trained model. Without `labelled` Docs, the aspects are those it finds."""
        self.nlp = nlp
        self.dropped: Counter[str] = Counter()  # sentences, by reason
        classifiers = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, AspectClassifier))
        self.judge: SentencePipe = next(classifiers, aste_pipe(nlp)) if labelled else aste_pipe(nlp)
        self.checks_polarity = "polarity" in self.judge.head.parts
        self.terms = {
            doc.text[slice(*label.aspect)].lower()
            for doc in labelled
            for label in read_aspects(doc) or ()
            if label.aspect
        }
        if labelled and not self.terms:
            raise InputError("The labelled data names no aspect.")
        if not labelled and isinstance(self.judge, AspectClassifier):
            raise InputError("The model only classifies given aspects. Give them with --labelled.")
        self._matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
        self._matcher.add("ASPECT", [nlp.make_doc(term) for term in self.terms])
        self._labelled = {_key(sentence) for doc in labelled for sentence in split(doc)}

    def label(self, reviews: Iterable[Rated], limit: int | None = None) -> list[WeakLesson]:
        """The sentences to learn from, in order. Reading stops once there are `limit`."""
        kept: list[WeakLesson] = []
        for chunk in minibatch(self._candidates(reviews), min(_CHUNK, limit or _CHUNK)):
            found = self.judge.predict([candidate.doc for candidate in chunk])
            for candidate, own in zip(chunk, found, strict=True):
                if aspects := self._agreed(candidate, own):
                    kept.append((candidate.sentence, aspects))
                else:
                    self.dropped["the model does not agree"] += 1
                if len(kept) == limit:
                    return kept
        return kept

    def _candidates(self, reviews: Iterable[Rated]) -> Iterator[_Candidate]:
        seen: set[str] = set()
        for number, (text, classes) in enumerate(reviews):
            # A lone surrogate, which JSON can hold, would crash the tokenizer.
            for sentence in split(tokenise(self.nlp, text.encode(errors="replace").decode())):
                key = _key(sentence)
                if key in self._labelled or key in seen:
                    self.dropped["repeated" if key in seen else "in the labelled data"] += 1
                    continue
                seen.add(key)
                doc = Doc(self.nlp.vocab, words=sentence.words)
                terms = filter_spans(self._matcher(doc, as_spans=True)) if self.terms else []
                if self.terms and not terms:
                    self.dropped["no aspect term"] += 1
                    continue
                given = [StoredTriplet((t.start_char, t.end_char), None, None) for t in terms]
                self.judge.hint(doc, given)
                rated = RatedSentence(words=sentence.words, review=number, classes=classes)
                yield _Candidate(rated, doc, terms)

    def _agreed(self, candidate: _Candidate, found: Found) -> list[WordTriplet]:
        """The sentence's aspects, or none if the model agrees about none of them."""
        answers = [
            ((part.tokens[t.aspect[0]], part.tokens[t.aspect[1]]), t.polarity)
            for part, decoded in found
            for t in decoded.triplets
            if t.aspect != IMPLICIT
        ]
        terms = candidate.terms
        if not self.terms:
            terms = filter_spans(candidate.doc[first : last + 1] for (first, last), _ in answers)
        polarity = _BY_STARS[candidate.sentence.classes["stars"]]
        aspects = []
        for term in terms:
            words = (term.start, term.end - 1)
            said = {answer for other, answer in answers if overlap(words, other)}
            agrees = said == {polarity} if self.checks_polarity else bool(said)
            aspects.append(WordTriplet(words, IMPLICIT, polarity if agrees else NO_POLARITY, 1.0))
        return aspects if any(aspect.polarity == polarity for aspect in aspects) else []


def _key(sentence: Passage) -> str:
    return fingerprint("".join(sentence.words))

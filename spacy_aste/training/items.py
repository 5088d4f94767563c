"""Labelled Docs as labelled sentences."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.corpus import walk_corpus

from ..aspects import write_aspects
from ..components import SentencePipe, TripletExtractor
from ..errors import InputError
from ..formats import read_docs
from ..heads.base import Syntax
from ..loading import learner
from ..sentences import assign, split
from ..syntax import trees_of, with_trees
from ..tokens import tokenise
from ..triplets import StoredTriplet, write_stored


class Item(NamedTuple):
    """A labelled sentence, in far less memory than an Example."""

    words: list[str]
    spaces: list[bool]
    triplets: list[StoredTriplet]
    are_aspects: bool
    trees: Syntax | None

    @property
    def text(self) -> str:
        return "".join(w + " " * s for w, s in zip(self.words, self.spaces, strict=True)).rstrip()

    def example(self, nlp: Language) -> Example:
        reference = self._doc(nlp)
        (write_aspects if self.are_aspects else write_stored)(reference, self.triplets)
        if self.trees:
            return Example(with_trees(nlp, self.words, self.spaces, self.trees), reference)
        return Example(self._doc(nlp), reference)

    def _doc(self, nlp: Language) -> Doc:
        starts = [True] + [False] * (len(self.words) - 1)
        return Doc(nlp.vocab, words=self.words, spaces=self.spaces, sent_starts=list(starts))


_READ: WeakKeyDictionary[Language, tuple[object, list[Item], Counter[str]]] = WeakKeyDictionary()


def to_items(
    gold: Doc, nlp: Language, unusable: Counter[str], pipe: SentencePipe | None = None
) -> Iterator[Item]:
    """The sentences as the pipe will see them: split and tokenised from the raw text.

    Their labels are of the kind that `pipe` learns, or else triplets.
    """
    kind = pipe or TripletExtractor
    labels = kind.read(gold)
    if labels is None:
        return
    doc = pipe.question(gold, nlp) if pipe else tokenise(nlp, gold.text)
    sentences = split(doc)
    for sentence, own in zip(sentences, assign(sentences, labels, unusable), strict=True):
        if kind.teaches(own):
            span = doc[sentence.tokens[0] : sentence.tokens[-1] + 1]
            words, spaces = [t.text for t in span], [bool(t.whitespace_) for t in span]
            moved = [label.shifted(-span.start_char) for label in own]
            yield Item(words, spaces, moved, kind.factory != "aste", trees_of(span))


def _files(path: Path) -> list[Path]:
    return walk_corpus(path, ".spacy") if path.is_dir() else [path]


def read_corpus(path: Path, nlp: Language) -> Iterator[Doc]:
    return (doc for file in _files(path) for doc in read_docs(file, nlp))


def read_items(path: Path, nlp: Language, unusable: Counter[str]) -> list[Item]:
    """A run asks for its corpus several times, so a pipeline keeps the last one that it read."""
    pipe = learner(nlp)
    stamps = [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in _files(path)]
    state = pipe and pipe.name, stamps
    if nlp not in _READ or _READ[nlp][0] != state:
        lost: Counter[str] = Counter()
        items = [item for doc in read_corpus(path, nlp) for item in to_items(doc, nlp, lost, pipe)]
        if not any(item.triplets for item in items):
            noun = (pipe or TripletExtractor).noun
            raise InputError(f"The training data holds no {noun} to learn from: {path}")
        _READ[nlp] = state, items, lost
    _, items, lost = _READ[nlp]
    unusable.update(lost)
    return list(items)

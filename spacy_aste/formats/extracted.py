"""The JSON records that `extract` writes, corrected or written by hand."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..tables.source import Row
from ..triplets import StoredTriplet
from .offsets import convert, misfit, same_words
from .record import Labelled, Reading, located
from .words import Finder


def read(name: str, rows: Iterable[Row], reading: Reading) -> Iterator[Labelled]:
    for place, cells, _ in rows:
        with located(name, place):
            if cells.get("error"):
                reading.notes["rows that extract could not read, skipped"] += 1
                continue
            text, labels = cells["text"] or "", cells["triplets"]
            if not isinstance(text, str) or not isinstance(labels, list):
                raise ValueError("its text is not a string, or its triplets are not a list")
            finder = Finder(text, reading)
            triplets = [t for label in labels for t in _triplets(label, finder, reading)]
        yield Labelled(place, text, triplets)


def _triplets(label: dict[str, Any], finder: Finder, reading: Reading) -> list[StoredTriplet]:
    terms = [label["aspect"], label["opinion"]]
    terms = [{"text": term} if isinstance(term, str) else term for term in terms]
    if all(term is None or "start" in term for term in terms):
        aspect, opinion = (term and _range(term, finder.text) for term in terms)
    else:
        words = (term["text"] if term else "" for term in terms)
        aspect, opinion = finder.pair(next(words), next(words), label["polarity"])
    return reading.triplets(aspect, opinion, label["polarity"], label.get("category"))


def _range(term: dict[str, Any], text: str) -> tuple[int, int]:
    offsets = [(term["start"], term["end"])]
    if not (ranges := convert(text, offsets, "code-points")):
        raise misfit(text, offsets)
    words = text[slice(*ranges[0])]
    if not same_words(term.get("text", words), words):
        raise ValueError(
            f"the offsets of {term['text']!r} point at {words!r}; correct or remove start and end"
        )
    return ranges[0]

"""The JSON records that `extract` writes, corrected or written by hand."""

from collections.abc import Iterable
from typing import Any

from ..tables.source import Row
from .offsets import convert, misfit, same_words
from .record import Labelled, Reading, located
from .words import Finder, Pair


def read(name: str, rows: Iterable[Row], reading: Reading) -> list[Labelled]:
    records = []
    for place, cells, _ in rows:
        with located(name, place):
            if cells.get("error"):
                reading.notes["rows that extract could not read, skipped"] += 1
                continue
            text, labels = cells["text"] or "", cells["triplets"]
            if not isinstance(text, str) or not isinstance(labels, list):
                raise ValueError("its text is not a string, or its triplets are not a list")
            record, finder = Labelled(place, text, []), Finder(text, reading)
            for label in labels:
                terms = _terms(label, finder)
                reading.label(record, *terms, label["polarity"], label.get("category"))
        records.append(record)
    return reading.settle_level(records)


def _terms(label: dict[str, Any], finder: Finder) -> Pair:
    terms = [label["aspect"], label["opinion"]]
    terms = [{"text": term} if isinstance(term, str) else term for term in terms]
    if all(term is None or "start" in term for term in terms):
        aspect, opinion = (term and _range(term, finder.text) for term in terms)
    else:
        words = (term["text"] if term else "" for term in terms)
        aspect, opinion = finder.pair(next(words), next(words), label["polarity"])
    return aspect, opinion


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

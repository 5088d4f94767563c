"""The triplet record, and its storage on a Doc.

Triplets are stored as character offsets in the `attrs` of an empty span group. There they
survive retokenisation, `to_bytes`, a default `DocBin` and pickle. `doc._.triplets` is a view.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span, SpanGroup

POLARITIES = ("POS", "NEG", "NEU")
TRIPLET = ("aspect", "opinion", "polarity")  # the parts of the usual task
KEY = "aste_triplets"
FORMAT = 1

Range = tuple[int, int]
Key = tuple[Range | None, Range | None, str | None, *tuple[str | None, ...]]


@dataclass(frozen=True)
class Triplet:
    """What is thought of what. An implicit aspect ("Too heavy.") is None."""

    aspect: Span | None
    opinion: Span | None
    polarity: str | None
    score: float = 1.0
    category: str | None = None


class StoredTriplet(NamedTuple):
    """A triplet as character ranges, end excluded."""

    aspect: Range | None
    opinion: Range | None
    polarity: str | None
    score: float = 1.0
    category: str | None = None

    @property
    def extent(self) -> Range:
        """The smallest range that holds both terms."""
        terms = [term for term in (self.aspect, self.opinion) if term]
        return min(start for start, _ in terms), max(end for _, end in terms)

    def key(self, parts: Sequence[str] = TRIPLET) -> Key:
        """What has to match for it to be right, in a task with these parts."""
        aspect, opinion, polarity = (getattr(self, x) if x in parts else None for x in TRIPLET)
        return (aspect, opinion, polarity, *[self.category] * ("category" in parts))

    def shifted(self, by: int) -> "StoredTriplet":
        aspect, opinion = (term and (term[0] + by, term[1] + by) for term in self[:2])
        return StoredTriplet(aspect, opinion, *self[2:])


def _rows(doc: Doc) -> list[list[Any]] | None:
    attrs = doc.spans[KEY].attrs if KEY in doc.spans else {}
    if attrs.get("format", FORMAT) > FORMAT:
        raise ValueError("These triplets were saved by a newer spacy-aste. Upgrade to read them.")
    return attrs.get("triplets")


def _from_row(row: list[Any]) -> StoredTriplet:
    aspect, opinion, *rest = row
    return StoredTriplet(aspect and tuple(aspect), opinion and tuple(opinion), *rest)


def read_stored(doc: Doc) -> list[StoredTriplet] | None:
    """The Doc's triplets in text order, or None if it is not annotated."""
    rows = _rows(doc)
    return None if rows is None else list(map(_from_row, rows))


def write_stored(doc: Doc, triplets: Iterable[StoredTriplet]) -> None:
    """Annotate the Doc. An empty list means that it holds no triplet."""
    ordered = sorted(triplets, key=lambda t: (t.aspect or t.opinion, t.opinion or t.aspect))
    attrs = {"format": FORMAT, "triplets": [list(triplet) for triplet in ordered]}
    doc.spans[KEY] = SpanGroup(doc, name=KEY, attrs=attrs)


def _store(doc: Doc, triplet: Triplet) -> StoredTriplet:
    if not isinstance(triplet, Triplet):
        raise TypeError(f"doc._.triplets takes spacy_aste.Triplet records, not {triplet!r}.")
    if triplet.polarity not in (*POLARITIES, None):
        raise ValueError(f"A polarity is one of {POLARITIES}, not {triplet.polarity!r}.")
    if not 0 <= triplet.score <= 1:
        raise ValueError(f"A score lies between 0 and 1, not {triplet.score!r}.")
    terms = (triplet.aspect, triplet.opinion)
    if all(term is None for term in terms):
        raise ValueError("A triplet needs an aspect or an opinion.")
    for term in terms:
        if term is None:
            continue
        if not isinstance(term, Span) or not len(term):
            raise ValueError(f"An aspect or opinion is a Span of one token or more, not {term!r}.")
        if term.doc is not doc and term.doc.text != doc.text:
            raise ValueError(f"The span {term.text!r} belongs to another Doc.")
    aspect, opinion = (None if t is None else (t.start_char, t.end_char) for t in terms)
    return StoredTriplet(aspect, opinion, triplet.polarity, float(triplet.score), triplet.category)


def _view(doc: Doc, stored: StoredTriplet) -> Triplet:
    aspect, opinion = (
        doc.char_span(*term, alignment_mode="expand") if term else None for term in stored[:2]
    )
    return Triplet(aspect, opinion, *stored[2:])


def _get_doc_triplets(doc: Doc) -> list[Triplet] | None:
    stored = read_stored(doc)
    return None if stored is None else [_view(doc, triplet) for triplet in stored]


def _set_doc_triplets(doc: Doc, triplets: Iterable[Triplet] | None) -> None:
    if triplets is None:
        doc.spans.pop(KEY, None)
    else:
        write_stored(doc, [_store(doc, triplet) for triplet in triplets])


def _get_span_triplets(span: Span) -> list[Triplet] | None:
    rows = _rows(span.doc)
    if rows is None:
        return None
    start, end = span.start_char, span.end_char
    first, last = (
        bisect_left(rows, at, key=lambda row: (row[0] or row[1])[0]) for at in (start, end)
    )
    near = map(_from_row, rows[first:last])
    return [_view(span.doc, t) for t in near if start <= t.extent[0] and t.extent[1] <= end]


Doc.set_extension("triplets", getter=_get_doc_triplets, setter=_set_doc_triplets, force=True)
Span.set_extension("triplets", getter=_get_span_triplets, force=True)

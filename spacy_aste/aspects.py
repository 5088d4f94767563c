"""Aspects on a Doc: the span group "aspects", whose labels are polarities.

Inside the package an aspect is a triplet without an opinion, so that both share all other code.
"""

from collections.abc import Iterable

from spacy.tokens import Doc

from .candidates import ASPECTS, CandidateGroup, by_characters
from .triplets import POLARITIES, Range, StoredTriplet, read_stored

UNLABELLED = "ASPECT"


def read_aspects(doc: Doc) -> list[StoredTriplet] | None:
    """The Doc's aspects, or else those of its triplets. None if it has neither annotation."""
    if ASPECTS not in doc.spans:
        triplets = read_stored(doc)
        return None if triplets is None else each_once(triplets)
    group = by_characters(doc.spans[ASPECTS])
    scores = group.attrs.get("scores", ())
    if len(scores) != len(group):  # the user has added or removed spans
        scores = [1.0] * len(group)
    return [
        StoredTriplet((s.start_char, s.end_char), None, _polarity(s.label_), score)
        for s, score in zip(group, scores, strict=True)
    ]


def write_aspects(doc: Doc, aspects: Iterable[StoredTriplet]) -> None:
    """Annotate the Doc. An empty list means that it holds no aspect."""
    ordered = sorted((t.aspect, t.polarity or UNLABELLED, t.score) for t in aspects if t.aspect)
    spans = [doc.char_span(*term, label, alignment_mode="expand") for term, label, _ in ordered]
    kept = [span for span in spans if span]
    attrs = {"scores": [x[2] for x, span in zip(ordered, spans, strict=True) if span]}
    doc.spans[ASPECTS] = CandidateGroup(doc, name=ASPECTS, attrs=attrs, spans=kept)


def _polarity(label: str) -> str | None:
    return label if label in POLARITIES else None


def each_once(triplets: list[StoredTriplet]) -> list[StoredTriplet]:
    """Each named aspect once. It has no polarity if its triplets disagree."""
    found: dict[Range, StoredTriplet] = {}
    for triplet in triplets:
        if triplet.aspect:
            other = found.get(triplet.aspect, triplet)
            polarity = triplet.polarity if triplet.polarity == other.polarity else None
            score = max(triplet.score, other.score)
            found[triplet.aspect] = StoredTriplet(triplet.aspect, None, polarity, score)
    return list(found.values())

"""The record that every reader of labelled data yields, and its Doc."""

from collections import Counter
from dataclasses import dataclass, field

from spacy.language import Language
from spacy.tokens import Doc

from ..triplets import StoredTriplet, write_stored

_POLARITIES = {
    **dict.fromkeys(("pos", "positive"), "POS"),
    **dict.fromkeys(("neg", "negative"), "NEG"),
    **dict.fromkeys(("neu", "neutral"), "NEU"),
}


@dataclass
class Labelled:
    """A text with all of its triplets."""

    text: str
    triplets: list[StoredTriplet]


@dataclass
class Reading:
    """What a reader needs to know about a file, and what it has to say about it."""

    lang: str = "en"
    encoding: str = "utf-8-sig"
    text_column: str | None = None
    offset_unit: str | None = None  # "code-points", "utf-16" or "graphemes"
    label_names: list[str] | None = None  # each as NAME=MEANING
    notes: Counter[str] = field(default_factory=Counter)  # what was skipped or mended, counted


def parse_polarity(name: object) -> str:
    """POS, NEG or NEU, from any usual spelling."""
    polarity = _POLARITIES.get(str(name).strip().lower())
    if polarity is None:
        raise ValueError(f"the polarity {name!r} is not POS, NEG or NEU")
    return polarity


def to_doc(record: Labelled, nlp: Language) -> Doc:
    """The annotated Doc. A token is split where a term starts or ends inside it."""
    doc = nlp.make_doc(record.text)
    cuts = {edge for triplet in record.triplets for term in triplet[:2] if term for edge in term}
    edges = {edge for token in doc for edge in (token.idx, token.idx + len(token))}
    if not cuts <= edges:
        words, spaces = [], []
        for token in doc:
            end = token.idx + len(token)
            starts = [token.idx, *sorted(cut for cut in cuts if token.idx < cut < end)]
            words += [record.text[a:b] for a, b in zip(starts, [*starts[1:], end], strict=True)]
            spaces += [False] * (len(starts) - 1) + [bool(token.whitespace_)]
        doc = Doc(nlp.vocab, words=words, spaces=spaces)
    write_stored(doc, dict.fromkeys(record.triplets))
    return doc

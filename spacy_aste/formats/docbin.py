"""spaCy's own `.spacy` files."""

from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..aspects import UNLABELLED
from ..candidates import ASPECTS
from ..errors import InputError
from ..triplets import POLARITIES, read_stored
from .record import located


def read(path: Path, nlp: Language) -> list[Doc]:
    data = path.read_bytes()
    try:
        docs = list(DocBin().from_bytes(data).get_docs(nlp.vocab))
    except (ValueError, KeyError, TypeError, IndexError, AttributeError):
        raise InputError(f"{path} is damaged, or is not a spaCy DocBin.") from None
    for number, doc in enumerate(docs, 1):
        with located(path, f"Doc {number}"):
            if read_stored(doc) is None and ASPECTS not in doc.spans:
                raise ValueError(
                    "it is not annotated; set doc._.triplets, to [] if the text has no triplet, "
                    f'or doc.spans["{ASPECTS}"]'
                )
            for span in doc.spans.get(ASPECTS, ()):
                if span.label_ not in (*POLARITIES, UNLABELLED, ""):
                    raise ValueError(
                        f"the aspect {span.text[:60]!r} has the label {span.label_!r}, which is "
                        f"not POS, NEG, NEU or {UNLABELLED}"
                    )
    return docs

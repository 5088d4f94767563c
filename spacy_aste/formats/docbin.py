"""spaCy's own `.spacy` files."""

from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..errors import InputError
from ..triplets import read_stored
from .record import located


def read(path: Path, nlp: Language) -> list[Doc]:
    data = path.read_bytes()
    try:
        docs = list(DocBin().from_bytes(data).get_docs(nlp.vocab))
    except (ValueError, KeyError, TypeError, IndexError, AttributeError):
        raise InputError(f"{path} is damaged, or is not a spaCy DocBin.") from None
    for number, doc in enumerate(docs, 1):
        with located(path, f"Doc {number}"):
            if read_stored(doc) is None:
                raise ValueError(
                    "it is not annotated; set doc._.triplets, to [] if the text has no triplet"
                )
    return docs

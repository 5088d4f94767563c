"""Labelled data in: one reader a file format, all yielding the same record."""

from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from . import hashed
from .record import Reading, to_doc

__all__ = ["Reading", "read_docs"]


def read_docs(path: Path, nlp: Language, reading: Reading | None = None) -> list[Doc]:
    """The annotated Docs of a labelled file in any supported format."""
    reading = reading or Reading(lang=nlp.lang or "xx")
    if path.suffix.lower() == ".spacy":
        return list(DocBin().from_disk(path).get_docs(nlp.vocab))
    return [to_doc(record, nlp) for record in hashed.read(path, reading)]

"""Labelled data in: one reader a file format, all yielding the same record."""

from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from . import docbin
from .detect import read_labelled
from .record import Reading, located, to_doc

__all__ = ["Reading", "read_docs"]


def read_docs(path: Path, nlp: Language, reading: Reading | None = None) -> list[Doc]:
    """The annotated Docs of a labelled file in any supported format. There is at least one."""
    reading = reading or Reading(lang=nlp.lang or "xx")
    notes_before = reading.notes.copy()
    if path.suffix.lower() == ".spacy":
        docs = docbin.read(path, nlp)
    else:
        docs = []
        for record in read_labelled(path, reading):
            if record.text.strip():
                with located(path, record.place):
                    docs.append(to_doc(record, nlp))
            else:
                reading.notes["empty texts, skipped"] += 1
    if not docs:
        notes = (reading.notes - notes_before).most_common(5)
        causes = "".join(f"; {count} {note}" for note, count in notes)
        raise InputError(f"{path} holds no labelled text{causes}.")
    return docs

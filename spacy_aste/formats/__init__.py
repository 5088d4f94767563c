"""Labelled data in: one reader a file format, all yielding the same record."""

from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from . import docbin
from .detect import read_records
from .record import Reading, located, to_doc

__all__ = ["Reading", "read_docs"]

_SUSPECT_RUN = 100  # as in a sheet labelled halfway, and in the OATS hotel test file


def read_docs(path: Path, nlp: Language, reading: Reading | None = None) -> list[Doc]:
    """The annotated Docs of a labelled file in any supported format. There is at least one."""
    reading = reading or Reading(lang=nlp.lang or "xx")
    notes_before = reading.notes.copy()
    if path.suffix.lower() == ".spacy":
        docs = docbin.read(path, nlp)
    else:
        docs, bare_run = [], 0
        for record in read_records(path, reading):
            if record.text.strip():
                bare_run = 0 if record.triplets or not record.marks_opinions else bare_run + 1
                with located(path, record.place):
                    docs.append(to_doc(record, nlp))
            else:
                reading.notes["empty texts, skipped"] += 1
        if bare_run >= _SUSPECT_RUN:
            note = "texts in a row at the end have no triplet, and may never have been labelled"
            reading.notes[note] += bare_run
    if not docs:
        notes = (reading.notes - notes_before).most_common(5)
        causes = "".join(f"; {count} {note}" for note, count in notes)
        raise InputError(f"{path} holds no labelled text{causes}.")
    return docs

"""Records into a temporary SQLite file, where any number of them can be counted in fixed memory."""

import json
import sqlite3
from collections.abc import Iterable
from hashlib import blake2b

from ..extraction.records import Record
from ..tables.columns import cell
from ..triplets import POLARITIES, StoredTriplet
from . import aspects
from .columns import Columns
from .dates import parse_date
from .passages import passages

_REACH = 160
_LONGEST_LABEL = 120
_SCHEMA = """
CREATE TABLE reviews (review INTEGER PRIMARY KEY, id TEXT, grp TEXT, day TEXT, failed INTEGER);
CREATE TABLE sentences (sentence INTEGER PRIMARY KEY, review INTEGER, pieces TEXT);
-- One row a triplet. `word` is empty where no aspect is named; `polarity` indexes POLARITIES.
-- `lot` is a hash of the sentence: it draws the same sample each run, and finds repeats.
CREATE TABLE mentions (
    sentence INTEGER, position INTEGER, review INTEGER, lot INTEGER,
    word TEXT, label TEXT, opinion TEXT, polarity INTEGER, predicted_category TEXT,
    PRIMARY KEY (sentence, position)
) WITHOUT ROWID;
CREATE TABLE words (word TEXT PRIMARY KEY, aspect TEXT, category TEXT) WITHOUT ROWID;
"""


def encodable(text: str) -> str:
    """The text with each lone surrogate, which UTF-8 cannot hold, replaced. Offsets stay right."""
    return text.encode("utf-8", "replace").decode()


def _short(text: str) -> str:
    return encodable(text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…")


def _triplet(triplet: Record) -> StoredTriplet:
    aspect, opinion = (
        (term["start"], term["end"]) if term else None
        for term in (triplet.get("aspect"), triplet.get("opinion"))
    )
    category = _short(cell(triplet, "category")) or None
    return StoredTriplet(aspect, opinion, triplet.get("polarity"), category=category)


def _add(db: sqlite3.Connection, record: Record, columns: Columns) -> None:
    fields = record.get("fields") or {}
    day = parse_date(cell(fields, columns.date), columns.day_first)
    review = db.execute(
        "INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?)",
        (
            _short(cell(record, "id")),
            encodable(cell(fields, columns.group)),
            day and day.isoformat(),
            bool(record.get("error")),
        ),
    ).lastrowid
    text = encodable(record["text"])
    for passage in passages(text, map(_triplet, record["triplets"]), _REACH):
        pieces = [
            piece if piece.aspect_of or piece.opinion_of else piece.text
            for piece in passage.pieces(text)
        ]
        pieces = ["… "] * passage.clipped_start + pieces + ["…"] * passage.clipped_end
        sentence = db.execute(
            "INSERT INTO sentences VALUES (NULL, ?, ?)", (review, json.dumps(pieces))
        ).lastrowid
        digest = blake2b(text[passage.start : passage.end].strip().encode(), digest_size=7).digest()
        for position, triplet in enumerate(passage.triplets):
            aspect, opinion = (text[slice(*term)] if term else "" for term in triplet[:2])
            label = _short(aspects.label(aspect))
            db.execute(
                "INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    *(sentence, position, review, int.from_bytes(digest)),
                    *(aspects.spelling(label), label, _short(aspects.wording(opinion))),
                    (*POLARITIES, None).index(triplet.polarity),
                    triplet.category,
                ),
            )


def fill(
    db: sqlite3.Connection,
    records: Iterable[Record],
    columns: Columns,
    categories: aspects.Categories,
) -> None:
    """Store the records, and give each aspect's spellings one name and category."""
    db.executescript(_SCHEMA)
    for record in records:
        _add(db, record, columns)
    if categories:  # the user's take the place of the model's
        db.execute("UPDATE mentions SET predicted_category = NULL WHERE predicted_category NOTNULL")

    def is_used(word: str) -> bool:
        return bool(word and db.execute("SELECT 1 FROM words WHERE word = ?", (word,)).fetchone())

    db.execute("INSERT INTO words (word) SELECT DISTINCT word FROM mentions")
    for (word,) in db.execute("SELECT word FROM words"):
        aspect = aspects.singular(word, is_used)
        category = categories.of(aspect) or categories.of(word)
        db.execute(
            "UPDATE words SET aspect = ?, category = ? WHERE word = ?",
            (aspect, category and _short(category), word),
        )

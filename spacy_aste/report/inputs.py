"""A report's inputs: reviews or `extract`'s output, and a user's categories."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from ..extraction.records import Record
from ..extraction.sheets import CATEGORY, COLUMNS
from ..formats.table import label_columns
from ..tables import Review, workbook
from ..tables.columns import cell, find_column
from ..tables.formulas import unguard
from ..tables.rows import read_rows
from ..triplets import POLARITIES
from . import aspects

_ROLES = ("aspect", "opinion")
_OURS = {*COLUMNS, CATEGORY}
_SHEET_COLUMNS = {name for name in COLUMNS if name.startswith((*_ROLES, "polarity"))}


class Input:
    """A file's rows, copied to `spool` so that a pipe too can be read twice."""

    def __init__(self, path: Path, reviews: Iterable[Review], spool: IO[bytes]) -> None:
        self._spool = spool
        self._guarded = path.suffix.lower() not in workbook.SUFFIXES
        self._is_sheet = self._is_json = False
        self.rows = 0
        previous, repeats = "", False
        for review in reviews:
            self.rows += 1
            if review.text and review.text == previous:
                repeats = repeats or all(label_columns(review.fields).values())
            previous = review.text
            self._is_sheet |= review.fields.keys() >= _SHEET_COLUMNS
            self._is_json |= isinstance(review.fields.get("triplets"), list)
            pickle.dump(review, spool)
        if not self.rows:
            raise InputError(f"{path} holds no reviews.")
        self.is_extracted = self._is_sheet or self._is_json
        if repeats and not self.is_extracted:
            raise InputError(
                f"{path} has a row for each triplet, so reviews would count several times. Give "
                "the reviews, or the output of extract with aspect_start and its other offsets."
            )

    def reviews(self) -> Iterator[Review]:
        self._spool.seek(0)
        for _ in range(self.rows):
            yield pickle.load(self._spool)

    def records(self) -> Iterator[Record]:
        """The records that `extract` wrote, if `is_extracted`."""
        if self._is_json:
            return map(_checked, map(_from_json, self.reviews()))
        rows = map(_unguarded, self.reviews()) if self._guarded else self.reviews()
        return (_checked(_from_sheet(list(same))) for _, same in groupby(rows, _without_triplet))

    def fields(self) -> Iterator[dict[str, Any]]:
        """The other columns of each review."""
        if self.is_extracted:
            return (record["fields"] for record in self.records())
        return (review.fields for review in self.reviews())


def _from_json(row: Review) -> Record:
    fields = row.fields.get("fields")
    return {
        "id": row.id,
        "text": row.text,
        "triplets": row.fields.get("triplets"),
        "fields": fields if isinstance(fields, dict) else {},
        "error": row.error or row.fields.get("error"),
    }


def _unguarded(row: Review) -> Review:
    fields = {unguard(name): unguard(str(value)) for name, value in row.fields.items()}
    return Review(unguard(str(row.id)), unguard(row.text), fields, row.error)


def _without_triplet(row: Review) -> Record:
    fields = {n.removeprefix("fields."): v for n, v in row.fields.items() if n not in _OURS}
    return {"id": row.id, "text": row.text, "fields": fields}


def _from_sheet(rows: list[Review]) -> Record:
    def term(row: Review, role: str) -> Record | None:
        words, start = cell(row.fields, role), cell(row.fields, f"{role}_start").removesuffix(".0")
        at = int(start) if start.isdecimal() else -1
        return {"text": words, "start": at, "end": at + len(words)} if words else None

    triplets = [
        {role: term(row, role) for role in _ROLES}
        | {"polarity": row.fields.get("polarity") or None, "category": cell(row.fields, CATEGORY)}
        for row in rows
    ]
    return _without_triplet(rows[0]) | {
        "triplets": [triplet for triplet in triplets if any(triplet.values())],
        "error": rows[0].error or rows[0].fields.get("error"),
    }


def _fault(triplet: Any, text: str) -> str | None:
    if not isinstance(triplet, dict) or not any(map(triplet.get, _ROLES)):
        return "a triplet has no aspect and no opinion"
    if triplet.get("polarity") not in (*POLARITIES, None):
        return f"the polarity {triplet['polarity']!r} is not POS, NEG or NEU"
    for term in filter(None, map(triplet.get, _ROLES)):
        match term:
            case {"start": int(start), "end": int(end)} if 0 <= start < end <= len(text):
                if term.get("text", text[start:end]) == text[start:end]:
                    continue
        return f"the offsets of {term!r} do not point at those words"
    return None


def _checked(record: Record) -> Record:
    """The record, with an `error` only if it failed or was edited so that it no longer holds."""
    error = record.pop("error")
    if not error and not isinstance(record["triplets"], list):
        error = "it has no list of triplets"
    error = error or next(filter(None, (_fault(t, record["text"]) for t in record["triplets"])), "")
    return record | {"triplets": [], "error": error} if error else record


def read_categories(path: Path, encoding: str) -> dict[str, str]:
    """Categories by aspect, from a table with those two columns."""
    categories: dict[str, str] = {}
    for place, cells, error in read_rows(path, "aspect", encoding):
        if error:
            raise InputError(f"{path}, {place}: {error}.")
        columns = find_column(cells, "aspect"), find_column(cells, "category")
        if None in columns:
            raise InputError(
                f"{path} needs the columns aspect and category, and {place} has {list(cells)}."
            )
        aspect, category = (cell(cells, column) for column in columns)
        word = aspects.spelling(aspects.label(aspect))
        if word and category and categories.setdefault(word, category) != category:
            raise InputError(
                f"{path}, {place}: {aspect!r} is in both {categories[word]!r} and {category!r}."
            )
    if not categories:
        raise InputError(
            f"{path} needs the columns aspect and category, with a row for each aspect."
        )
    return categories

"""The record that `extract` gives for each review."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..tables import Review

if TYPE_CHECKING:
    from spacy.language import Language

    from ..triplets import Range, StoredTriplet

Record = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


def extract(texts: Iterable[Any], model: str | Path | Language | None = None) -> list[Record]:
    """One record for each text of a list or a pandas column, in order.

    `model` is a loaded pipeline, a folder or a package name; the default is the bundled model.
    A missing value (None, NaN, pandas.NA) counts as an empty text.
    """
    if isinstance(texts, str | bytes | Mapping) or getattr(texts, "ndim", 1) != 1:
        raise TypeError(
            "extract takes a list of texts or one column, as in extract([text]) or "
            f'extract(table["text"]), not a {type(texts).__name__}.'
        )
    from ..loading import load_pipeline

    if model is None:
        model = _bundled()
    elif isinstance(model, str | Path):
        model = load_pipeline(model)
    return list(extract_records((_review(*pair) for pair in enumerate(texts, 1)), model))


@cache
def _bundled() -> Language:
    from ..loading import load_pipeline

    return load_pipeline()


def _review(number: int, value: Any) -> Review:
    if isinstance(value, str):
        return Review(number, str(value), {})
    if isinstance(value, Iterable):
        return Review(number, "", {}, f"a {type(value).__name__} is not text")
    missing = value is None or str(value) in ("nan", "<NA>", "NaT")
    return Review(number, "" if missing else str(value), {})


def extract_records(reviews: Iterable[Review], nlp: Language) -> Iterator[Record]:
    """Stream one record for each review, in order. One that cannot be read has an `error`."""
    from ..triplets import read_stored

    waiting: deque[tuple[Review, str | None]] = deque()
    failure: InputError | None = None

    def texts() -> Iterator[str]:
        nonlocal failure
        try:
            for review in reviews:
                error = review.error or _unfit(review.text, nlp.max_length)
                waiting.append((review, error))
                yield "" if error else review.text  # keeps its place in the stream
        except InputError as unreadable:
            failure = unreadable  # the rows before it still get their records

    for doc in nlp.pipe(texts()):
        (identifier, text, fields, _), error = waiting.popleft()
        stored = () if error else read_stored(doc)
        if stored is None:
            raise InputError("The pipeline sets no triplets: it needs an enabled aste component.")
        record = {"id": identifier, "text": text, "triplets": [_triplet(t, text) for t in stored]}
        if fields:
            record["fields"] = fields
        if error:
            record["error"] = error
        yield record
    if failure:
        raise failure


def _unfit(text: str, max_length: int) -> str | None:
    if len(text) > max_length:
        return f"the text has {len(text):,} characters, and the model takes {max_length:,}"
    if not text.isascii() and (half := _SURROGATE.search(text)):
        return f"the text holds half of a character (a lone surrogate) at offset {half.start()}"
    return None


def _triplet(stored: StoredTriplet, text: str) -> Record:
    triplet = {
        "aspect": _term(stored.aspect, text),
        "opinion": _term(stored.opinion, text),
        "polarity": stored.polarity,
        "score": round(float(stored.score), 4),
    }
    if stored.category:
        triplet["category"] = stored.category
    return triplet


def _term(term: Range | None, text: str) -> Record | None:
    if term is None:
        return None
    start, end = term
    return {"text": text[start:end], "start": start, "end": end}

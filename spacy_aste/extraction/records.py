"""The record that `extract` gives for each review."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..tables import Review
from .batches import ROWS, Batches

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

    from ..triplets import Range, StoredTriplet

Record = dict[str, Any]
Records = Generator[Record, None, None]

KEPT_STRINGS = 300_000  # in a vocabulary, before new words are forgotten after use
_ROUND = 20  # batches in one call of the pipeline, in which the work on them overlaps
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_review(number: int, value: Any) -> Review:
    """A value of a list or a column as a review. A missing value counts as an empty text."""
    if isinstance(value, str):
        return Review(number, str(value), {})
    if isinstance(value, Iterable):
        return Review(number, "", {}, f"a {type(value).__name__} is not text")
    missing = value is None or str(value) in ("nan", "<NA>", "NaT")
    return Review(number, "" if missing else str(value), {})


def extract_records(
    reviews: Iterable[Review], nlp: Language, lowest: float | None = None, *, forget: bool = False
) -> Records:
    """Stream one record for each review, in order. One that cannot be read has an `error`.

    Triplets that score under `lowest` are left out. `forget` keeps the vocabulary from growing
    without end, and is safe if nothing else uses the pipeline meanwhile.
    """
    batches = Batches(reviews)
    for first in batches:
        is_full = forget and len(nlp.vocab.strings) > KEPT_STRINGS
        with nlp.memory_zone() if is_full else nullcontext():
            yield from _annotated(_round(first, batches), nlp, lowest or 0.0)
    batches.raise_failure()


def _round(first: list[Review], rest: Batches) -> Iterator[Review]:
    """Reviews up to the end of a short batch, so that the pipeline cuts the same batches."""
    for batch in chain([first], islice(rest, _ROUND - 1)):
        yield from batch
        if len(batch) < ROWS:
            return


def _annotated(reviews: Iterable[Review], nlp: Language, lowest: float) -> Iterator[Record]:
    from ..loading import own_pipes
    from ..tokens import tokenise
    from ..triplets import read_stored

    pipes = own_pipes(nlp)
    read = pipes[-1].read if pipes else read_stored
    waiting: deque[tuple[Review, str | None]] = deque()

    def docs() -> Iterator[Doc]:
        for review in reviews:
            error = review.error or _unfit(review.text, nlp.max_length)
            waiting.append((review, error))
            yield tokenise(nlp, "" if error else review.text)  # keeps its place in the stream

    for doc in nlp.pipe(docs(), batch_size=ROWS):
        (identifier, text, fields, _), error = waiting.popleft()
        stored = () if error else read(doc)
        if stored is None:
            raise InputError("The pipeline sets no triplets: it needs an enabled aste component.")
        triplets = [t for one in stored if (t := _triplet(one, text))["score"] >= lowest]
        record = {"id": identifier, "text": text, "triplets": triplets}
        if fields:
            record["fields"] = fields
        if error:
            record["error"] = error
        yield record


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

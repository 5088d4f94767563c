"""Reviews in batches, which are the same for any number of workers."""

from collections.abc import Iterable, Iterator

from ..errors import InputError
from ..tables import Review

ROWS = 500
CHARACTERS = 1_000_000  # long texts end a batch early, which bounds its memory


class Batches(Iterator[list[Review]]):
    """Input that turns unreadable ends the batches, so that the rows before it get records."""

    def __init__(self, reviews: Iterable[Review]) -> None:
        self._reviews = iter(reviews)
        self._failure: InputError | None = None

    def __next__(self) -> list[Review]:
        batch, size = [], 0
        try:
            for review in self._reviews:
                batch.append(review)
                size += len(review.text)
                if len(batch) == ROWS or size >= CHARACTERS:
                    break
        except InputError as unreadable:
            self._reviews, self._failure = iter(()), unreadable
        if not batch:
            raise StopIteration
        return batch

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure

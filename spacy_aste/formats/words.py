"""Finding terms that a file gives as words, without offsets."""

import re
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from ..triplets import Range
from .offsets import inside_word
from .record import Reading, check_length

Pair = tuple[Range | None, Range | None]

MAX_LOOK_UPS = 1_000  # in one text
_MAX_MATCHES = 10_000
_MAX_PLACES = 100
_NO_TERM = re.compile(r"[\s\-–—]*|NULL")
_NO_TERM_UNLESS_FOUND = ("null", "none", "implicit", "n/a", "na")


class Finder:
    """Finds the terms of one text."""

    def __init__(self, text: str, reading: Reading) -> None:
        self.text, self.notes = text, reading.notes
        self._taken: defaultdict[Hashable, list[Pair]] = defaultdict(list)
        self._look_ups = 0

    def pair(self, aspect: str, opinion: str, label: Hashable) -> Pair:
        """The closest occurrences of the two. A label that is repeated takes the next closest."""
        self._count()
        pairs = sorted(product(self._places(aspect), self._places(opinion)), key=_distance)
        if len(pairs) > 1:
            self.notes["triplets whose words occur more than once, placed at the closest"] += 1
        taken = self._taken[aspect, opinion, label]
        used = {term for pair in taken for term in pair if term}
        taken.append(next((pair for pair in pairs if used.isdisjoint(pair)), pairs[0]))
        return taken[-1]

    def nearest(self, term: str, start: int) -> Range | None:
        self._count()
        return min(self._places(term), key=lambda span: abs(span[0] - start) if span else 0)

    def _count(self) -> None:
        """Each look-up reads the whole text."""
        self._look_ups += 1
        if self._look_ups > MAX_LOOK_UPS:
            raise ValueError(f"the text has over {MAX_LOOK_UPS:,} labels without offsets; split it")

    @cached_property
    def _letters(self) -> tuple[str, Sequence[int]]:
        """The text without spaces and case, and where each of its characters lies."""
        check_length(len(self.text))
        return _plain(self.text), array(
            "I", (i for i, c in enumerate(self.text) if not c.isspace())
        )

    def _matches(self, term: str) -> Iterator[Range]:
        (letters, places), wanted, at = self._letters, _plain(term), -1
        while (at := letters.find(wanted, at + 1)) >= 0:
            yield places[at], places[at + len(wanted) - 1] + 1

    def _places(self, term: str) -> Sequence[Range | None]:
        """Where the term lies, however it is spaced. Whole words come before parts of words."""
        if _NO_TERM.fullmatch(term.strip()):
            return [None]
        found = list(islice(self._matches(term), _MAX_MATCHES))
        whole = [span for span in found if not any(inside_word(self.text, edge) for edge in span)]
        if not whole and term.strip(" ()[]<>").lower() in _NO_TERM_UNLESS_FOUND:
            return [None]
        if not found:
            raise ValueError(f"{term[:60]!r} is not in the text {self.text[:80]!r}")
        if not whole:
            self.notes["terms found only as part of a word"] += 1
        return (whole or found)[:_MAX_PLACES]


def _plain(text: str) -> str:
    """Without whitespace, case or curly apostrophes. Every other character stays one character."""
    return "".join(c.casefold()[0] for c in text if not c.isspace()).replace("’", "'")


def _distance(pair: Pair) -> tuple[bool, int]:
    """Terms that overlap come last."""
    aspect, opinion = pair
    if aspect is None or opinion is None:
        return False, 0
    gap = max(aspect[0], opinion[0]) - min(aspect[1], opinion[1])
    return gap < 0, abs(gap)

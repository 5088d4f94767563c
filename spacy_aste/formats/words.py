"""Finding terms that a file gives as words, without offsets."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import product

from ..triplets import Range
from .offsets import inside_word
from .record import Reading

Pair = tuple[Range | None, Range | None]

_ANY_SPACE = r"\s*"
_MAX_PLACES = 300
_NO_TERM = re.compile(r"[\s\-–—]*|NULL")
_NO_TERM_UNLESS_FOUND = ("null", "none", "implicit", "n/a", "na")


class Finder:
    """Finds the terms of one text."""

    def __init__(self, text: str, reading: Reading) -> None:
        self.text, self.notes = text, reading.notes
        self._taken: defaultdict[Hashable, list[Pair]] = defaultdict(list)

    def pair(self, aspect: str, opinion: str, label: Hashable) -> Pair:
        """The closest occurrences of the two. A label that is repeated takes the next closest."""
        pairs = sorted(product(self._places(aspect), self._places(opinion)), key=_distance)
        if len(pairs) > 1:
            self.notes["triplets whose words occur more than once, placed at the closest"] += 1
        taken = self._taken[aspect, opinion, label]
        used = {term for pair in taken for term in pair if term}
        taken.append(next((pair for pair in pairs if used.isdisjoint(pair)), pairs[0]))
        return taken[-1]

    def nearest(self, term: str, start: int) -> Range | None:
        return min(self._places(term), key=lambda span: abs(span[0] - start) if span else 0)

    def _places(self, term: str) -> Sequence[Range | None]:
        """Where the term lies, however it is spaced. Whole words come before parts of words."""
        if _NO_TERM.fullmatch(term.strip()):
            return [None]
        letters = ("['’]" if c in "'’" else re.escape(c) for c in term if not c.isspace())
        found = [m.span(1) for m in re.finditer(f"(?i)(?=({_ANY_SPACE.join(letters)}))", self.text)]
        whole = [span for span in found if not any(inside_word(self.text, edge) for edge in span)]
        if not whole and term.strip(" ()[]<>").lower() in _NO_TERM_UNLESS_FOUND:
            return [None]
        if not found:
            raise ValueError(f"{term[:60]!r} is not in the text {self.text[:80]!r}")
        if not whole:
            self.notes["terms found only as part of a word"] += 1
        return (whole or found)[:_MAX_PLACES]


def _distance(pair: Pair) -> tuple[bool, int]:
    """Terms that overlap come last."""
    aspect, opinion = pair
    if aspect is None or opinion is None:
        return False, 0
    gap = max(aspect[0], opinion[0]) - min(aspect[1], opinion[1])
    return gap < 0, abs(gap)

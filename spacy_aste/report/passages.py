"""The sentences that hold a text's triplets, cut up for highlighting."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ..tables.columns import is_unspaced
from ..triplets import StoredTriplet

_SENTENCE_END = re.compile(
    r"""(?<![.!?…])[.!?…]+["'”’)\]]*\s+|[。！？]+[”’」』）]*\n*|\n+"""
    r"|(?<=[\u4e00-\u9fff])[!?]+(?=[\u4e00-\u9fff])"  # Chinese has no space after them
)


class Piece(NamedTuple):
    """A run of text, with the positions of the triplets whose aspect or opinion covers it."""

    text: str
    aspect_of: list[int]
    opinion_of: list[int]


@dataclass
class Passage:
    start: int
    end: int
    triplets: list[StoredTriplet]
    clipped_start: bool = False  # whether its sentence goes on beyond it
    clipped_end: bool = False

    def pieces(self, text: str) -> list[Piece]:
        """The passage, cut wherever a term starts or ends. Terms may overlap."""
        edges = {edge for triplet in self.triplets for term in triplet[:2] if term for edge in term}
        aspects = [triplet.aspect for triplet in self.triplets]
        opinions = [triplet.opinion for triplet in self.triplets]
        return [
            Piece(
                text[start:end],
                [n for n, term in enumerate(aspects) if term and term[0] <= start < term[1]],
                [n for n, term in enumerate(opinions) if term and term[0] <= start < term[1]],
            )
            for start, end in pairwise(sorted({self.start, self.end, *edges}))
        ]


def passages(text: str, triplets: Iterable[StoredTriplet], reach: int) -> list[Passage]:
    """Each triplet once, in text order, with its sentence up to `reach` characters either side.

    Triplets share a passage where theirs would overlap, unless it grows past four times `reach`.
    A Chinese character counts as three.
    """
    breaks = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    reach, gap = (reach // 3, "，") if is_unspaced(text) else (reach, " ")
    found: list[Passage] = []
    for triplet in sorted(triplets, key=lambda triplet: triplet.extent):
        first, last = triplet.extent
        start, end = breaks[bisect_right(breaks, first) - 1], breaks[bisect_left(breaks, last)]
        if start < first - reach:
            start = text.find(gap, first - reach, first) + 1 or first - reach
        if end > last + reach:
            end = text.rfind(gap, last, last + reach) + 1 or last + reach
        if found and start < found[-1].end and end - found[-1].start <= 4 * reach:
            found[-1].end = max(end, found[-1].end)
            found[-1].triplets.append(triplet)
        else:
            found.append(Passage(start, end, [triplet]))
    whole = set(breaks)
    for passage in found:
        passage.clipped_start = passage.start not in whole
        passage.clipped_end = passage.end not in whole
    return found

"""Triplets from labelled spans and the relations between them, as labelling tools give them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError
from ..triplets import Range, StoredTriplet
from .record import POLARITY_NAMES, Labelled, Reading, located

ASPECT_NAMES = ("aspect", "asp", "target", "opiniontarget", "feature")
_OPINIONS = ("opinion", "op", "opn", "sentiment", "expression")


class Region(NamedTuple):
    term: Range
    label: str | None


class Link(NamedTuple):
    """A relation in either direction. An end is None if its id matches no span."""

    one: Region | None
    other: Region | None
    labels: Sequence[str]


class Marked(NamedTuple):
    place: str
    text: str
    regions: Sequence[Region]
    links: Sequence[Link]


class _Unfinished(Exception):
    """The record is labelled only in part, so it must not teach that the rest is no triplet."""


def pair_up(name: str, records: Iterable[Marked], reading: Reading) -> Iterator[Labelled]:
    """The records as triplets. A file that has spans and no triplet at all is refused."""
    spans = triplets = 0
    unfinished = []
    for record in records:
        spans += len(record.regions)
        try:
            with located(name, record.place):
                found = _labelled(record, reading)
        except _Unfinished as cause:
            reading.notes[f"skipped ({record.place}): {cause}"] += 1
            unfinished.append(f" In {record.place}, {cause}.")
        else:
            triplets += len(found.triplets)
            yield found
    if spans and not triplets:
        raise InputError(
            f"{name} has spans but no triplets in the whole file. Check that the export holds "
            f"relations labelled POS, NEG or NEU.{''.join(unfinished[:3])}"
        )


def _labelled(record: Marked, reading: Reading) -> Labelled:
    triplets, unpaired = [], dict.fromkeys(record.regions)
    for one, other, labels in record.links:
        if one is None or other is None:
            raise _Unfinished("a relation points at a span that is not there")
        if len(labels) != 1:
            raise _Unfinished(f"a relation has {'several polarities' if labels else 'no polarity'}")
        roles = _role(one, reading), _role(other, reading)
        if roles == (None, None):
            raise ValueError(
                f"the labels {one.label!r} and {other.label!r} do not tell aspect from opinion; "
                "name them with --label NAME=ASPECT and --label NAME=OPINION"
            )
        if roles[0] == roles[1]:
            raise _Unfinished(f"a relation joins two {roles[0]}s")
        if roles[0] == "opinion" or roles[1] == "aspect":
            one, other = other, one
        triplets += reading.triplets(one.term, other.term, labels[0])
        for region in (one, other):
            unpaired.pop(region, None)
    for region in list(unpaired):
        if polarity := _implicit_polarity(region, reading):
            triplets += reading.triplets(None, region.term, polarity)
            del unpaired[region]
    if not triplets and {"aspect", "opinion"} <= {_role(region, reading) for region in unpaired}:
        raise _Unfinished("there are aspects and opinions but no relation")
    if unpaired:
        reading.notes["unpaired spans, left out of the triplets"] += len(unpaired)
    alone = [StoredTriplet(x.term, None, None) for x in unpaired if _role(x, reading) == "aspect"]
    return Labelled(record.place, record.text, triplets, alone)


def _name(region: Region, reading: Reading) -> str:
    return re.sub(r"[\W_]|(terms?|words?|span|s)$", "", reading.meaning(region.label))


def _role(region: Region, reading: Reading) -> str | None:
    name = _name(region, reading)
    if name in ASPECT_NAMES:
        return "aspect"
    return "opinion" if name in _OPINIONS or _implicit_polarity(region, reading) else None


def _implicit_polarity(region: Region, reading: Reading) -> str | None:
    """A label such as IMPLICIT-NEG marks an opinion whose aspect the text does not name."""
    match = re.fullmatch(r"implicit[\W_]?(.+)", reading.meaning(region.label))
    return POLARITY_NAMES.get(match[1]) if match else None

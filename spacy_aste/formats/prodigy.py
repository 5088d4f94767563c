"""Prodigy's `rel.manual` records, as `db-out` writes them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from ..tables.source import Row
from .links import Link, Marked, Region, pair_up
from .offsets import by_saved_text
from .record import Labelled, Reading, located

_START = itemgetter("start")


def read(name: str, rows: Iterable[Row], reading: Reading) -> Iterator[Labelled]:
    accepted: dict[str, Marked] = {}
    for place, cells, _ in rows:
        if (answer := cells.get("answer")) != "accept":
            reading.notes[f"records with the answer {answer or 'missing'}, skipped"] += 1
            continue
        with located(name, place):
            if cells["text"] in accepted:
                reading.notes["texts accepted twice or more: the last is used"] += 1
            accepted[cells["text"]] = _marked(place, cells, reading)
    return pair_up(name, accepted.values(), reading)


def _marked(place: str, cells: dict[str, Any], reading: Reading) -> Marked:
    listed, relations = cells.get("spans") or [], cells.get("relations") or []
    tokens = cells.get("tokens") or []
    holders = {i: span for span in reversed(listed) for i in _covered(span, tokens)}
    ends = [
        relation.get(f"{end}_span") or _span_at(relation[end], tokens, holders)
        for relation in relations
        for end in ("head", "child")
    ]
    spans = [_with_text(span, tokens) for span in (*listed, *ends)]
    terms = by_saved_text(cells["text"], spans, reading)
    labels = {term: span.get("label") for term, span in zip(terms, listed, strict=False)}
    regions = [
        Region(term, span.get("label") or labels.get(term))
        for span, term in zip(spans, terms, strict=True)
    ]
    heads, children = regions[len(listed) :: 2], regions[len(listed) + 1 :: 2]
    links = [
        Link(head, child, [relation["label"]] if relation.get("label") else [])
        for relation, head, child in zip(relations, heads, children, strict=True)
    ]
    return Marked(place, cells["text"], regions, links)


def _span_at(index: int, tokens: list[dict[str, Any]], holders: dict[int, Any]) -> Any:
    """The span that holds the token, or else the bare token."""
    if not 0 <= index < len(tokens):
        raise ValueError(f"a relation names token {index}, and there are {len(tokens)} tokens")
    return holders.get(index, tokens[index])


def _covered(span: dict[str, Any], tokens: list[dict[str, Any]]) -> range:
    return range(*(bisect_left(tokens, span[edge], key=_START) for edge in ("start", "end")))


def _with_text(span: dict[str, Any], tokens: list[dict[str, Any]]) -> dict[str, Any]:
    return {"text": "".join(tokens[i].get("text", "") for i in _covered(span, tokens)), **span}

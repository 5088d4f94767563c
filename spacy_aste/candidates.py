"""The span groups that hold a Doc's aspects, and its aspect and opinion candidates.

A plain span group keeps token positions. After a merge they point at the wrong words, and one
past the end makes the saved Doc unreadable. These groups go by their spans' characters instead.
"""

import struct
from collections.abc import Iterator
from functools import wraps
from typing import Any, cast

import srsly
from spacy.tokens import Doc, Span, SpanGroup
from spacy.tokens._dict_proxies import SpanGroups

KEYS = {"ASPECT": "aste_aspect_candidates", "OPINION": "aste_opinion_candidates"}
ASPECTS = "aspects"


class CandidateGroup(SpanGroup):
    def __getitem__(self, i: int) -> Span:
        try:
            span = super().__getitem__(i)
        except IndexError:  # it may only lie past the Doc's new end
            self._move_all()
            span = super().__getitem__(i)
        return self._at(span.start_char, span.end_char, span.label, span.kb_id, span.id)

    def _at(self, start: int, end: int, label: int, kb_id: int, span_id: int) -> Span:
        span = self.doc.char_span(start, end, label, kb_id, None, "expand", span_id)  # type: ignore[misc, arg-type]
        return Span(self.doc, 0, 0, label) if span is None else span

    def _move_all(self) -> None:
        """Only the saved form shows the characters of a span that spaCy refuses to build."""
        for i, packed in enumerate(srsly.msgpack_loads(super().to_bytes())["spans"]):
            span_id, kb_id, label, _, _, start, end = struct.unpack(">QQQllll", packed)
            self[i] = self._at(start, end, label, kb_id, span_id)  # type: ignore[index]

    def __iter__(self) -> Iterator[Span]:
        return (self[i] for i in range(len(self)))

    def copy(self, doc: Doc | None = None) -> "CandidateGroup":
        return by_characters(self._plain().copy(doc))

    def to_bytes(self) -> bytes:
        return self._plain().to_bytes()

    def _plain(self) -> SpanGroup:
        return SpanGroup(self.doc, name=self.name, attrs=self.attrs, spans=list(self))


def by_characters(group: SpanGroup) -> CandidateGroup:
    """The group in a form that is right even if tokens have been merged since it was made."""
    if isinstance(group, CandidateGroup):
        return group
    return cast(CandidateGroup, CandidateGroup(group.doc).from_bytes(group.to_bytes()))


def _restoring_candidates(from_bytes: Any) -> Any:
    """spaCy loads every group as a plain one and offers no hook, so its loader is wrapped."""

    @wraps(from_bytes)
    def load(groups: SpanGroups, bytes_data: bytes) -> SpanGroups:
        from_bytes(groups, bytes_data)
        for key in (*KEYS.values(), ASPECTS):
            if key in groups and "scores" in groups[key].attrs:
                groups[key] = by_characters(groups[key])
        return groups

    return load


SpanGroups.from_bytes = _restoring_candidates(SpanGroups.from_bytes)  # type: ignore[method-assign]

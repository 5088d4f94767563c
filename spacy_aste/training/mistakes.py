"""A model's errors, sorted by kind."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from spacy.tokens import Doc
from spacy.training import Example

from ..triplets import TRIPLET, Key, Range, StoredTriplet, read_stored


class Mistake(NamedTuple):
    kind: str
    text: str
    gold: Key | None
    predicted: Key | None

    def as_dict(self) -> dict[str, Any]:
        gold, predicted = self._words(self.gold), self._words(self.predicted)
        return {"kind": self.kind, "text": self.text, "gold": gold, "predicted": predicted}

    def _words(self, key: Key | None) -> tuple[str | None, ...] | None:
        return key and (*(term and self.text[term[0] : term[1]] for term in key[:2]), *key[2:])


def find(
    example: Example,
    read: Callable[[Doc], list[StoredTriplet] | None] = read_stored,
    parts: Sequence[str] = TRIPLET,
) -> Iterator[Mistake]:
    """Each missed or wrong triplet. A near miss is listed once, with both triplets."""
    if read(example.reference) is None:
        return
    gold, found = (
        {label.key(parts) for label in read(doc) or () if any(label.key(parts)[:2])}
        for doc in (example.reference, example.predicted)
    )
    # Any polarity is right where the gold label has none.
    unjudged = {key[:2] for key in gold if key[2] is None}
    found = {(*key[:2], None, *key[3:]) if key[:2] in unjudged else key for key in found}
    wrong, text = sorted(found - gold, key=str), example.text
    for missed in sorted(gold - found, key=str):
        near = next((t for t in wrong if all(map(_overlap, t[:2], missed[:2]))), None)
        if near:
            wrong.remove(near)
            label = "wrong category" if near[:3] == missed[:3] else "wrong polarity"
            kind = label if near[:2] == missed[:2] else "span edges"
        else:
            kind = "missed pair" if _has_terms(found, missed) else "missed term"
        yield Mistake(kind, text, missed, near)
    for extra in wrong:
        yield Mistake("wrong pair" if _has_terms(gold, extra) else "extra term", text, None, extra)


def describe(mistakes: Sequence[Mistake], limit: int) -> str:
    kinds = Counter(mistake.kind for mistake in mistakes).most_common()
    lines = [f"\nErrors: {', '.join(f'{count} {kind}' for kind, count in kinds) or 'none'}"]
    for mistake in map(Mistake.as_dict, mistakes[:limit]):
        lines.append(f"\n{mistake['kind']}: {mistake['text'][:200]!r}")
        lines += [f"  {side:<10}{mistake[side]}" for side in ("gold", "predicted") if mistake[side]]
    return "\n".join(lines)


def _overlap(a: Range | None, b: Range | None) -> bool:
    return a[0] < b[1] and b[0] < a[1] if a and b else a == b


def _has_terms(triplets: set[Key], triplet: Key) -> bool:
    """Whether the aspect and the opinion both occur in `triplets`, paired or not."""
    aspect, opinion = triplet[:2]
    return any(_overlap(t[0], aspect) for t in triplets) and any(
        _overlap(t[1], opinion) for t in triplets
    )

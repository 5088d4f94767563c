"""Labelled sentences rewritten the way people type, with their triplets moved along."""

import random
import re
from collections.abc import Callable, Iterator, Sequence

from ..formats.record import Labelled
from ..triplets import StoredTriplet

EMOJI = "👍👎😍😡🙂🙁😂🔥💯❤⭐✨🤔👌🙄"
_TOKENISED_SPACE = re.compile(r" (?=[.,!?;:)%]|n't\b|'(?:s|m|d|t|re|ve|ll)\b)|(?<=[($]) ")
_FINAL_STOP = re.compile(r"[.!]+$")
_OPENERS = ("5/5, ", "1/5 ", "10/10 ", "UPDATE: ", "Pros: ", "- ", "tbh ", "ok so ", "Edit: ")


def as_typed(sentences: Sequence[Labelled], seed: int = 0) -> Iterator[Labelled]:
    """Each sentence with natural spacing and, by chance, in capitals, with emoji, without its
    full stop or run together with the next ones. Some also give a fragment such as "Great lens"."""
    chance = random.Random(seed)
    waiting = [_replace(sentence, _TOKENISED_SPACE, lambda _: "") for sentence in sentences]
    waiting.reverse()
    while waiting:
        record = waiting.pop()
        if chance.random() < 0.15:
            yield from _fragments(record)
        if chance.random() < 0.05:
            for _ in range(min(len(waiting), chance.choice((1, 1, 1, 1, 2, 2, 3, 6)))):
                record = _run_on(record, waiting.pop(), chance.choice((" ", " ", ", ")))
        yield _restyle(record, chance)


def _restyle(record: Labelled, chance: random.Random) -> Labelled:
    styles: list[tuple[float, str | re.Pattern[str], Callable[[str], str]]] = [
        (0.25, _FINAL_STOP, lambda _: chance.choice(("", "", "", "!!!", "..."))),
        (0.05, r"[.!]?$|,", lambda _: chance.choice(("", " ")) + chance.choice(EMOJI)),
        (0.03, r"^", lambda _: chance.choice((*_OPENERS, chance.choice(EMOJI) + " "))),
        (0.10, r"(?<=n)'(?=t)", lambda _: ""),
        (0.20, r"'", lambda _: "’"),
        (0.04, r"[a-z]", str.upper),
        (0.06, r"[A-Z]", str.lower),
    ]
    for probability, pattern, change in styles:
        if chance.random() < probability:
            record = _replace(record, pattern, change)
    return record


def _replace(
    record: Labelled, pattern: str | re.Pattern[str], change: Callable[[str], str]
) -> Labelled:
    """Rewrite each match, except one that would take away a term's first or last character."""
    text, triplets = record.text, record.triplets
    for match in reversed(list(re.finditer(pattern, text))):
        (start, end), new = match.span(), change(match.group())
        growth = len(new) - (end - start)
        terms = [term for triplet in triplets for term in triplet[:2] if term]
        if growth and any(start <= a < end or start < b <= end for a, b in terms):
            continue
        text = text[:start] + new + text[end:]
        if growth:
            triplets = [_moved(triplet, end, growth) for triplet in triplets]
    return Labelled("", text, triplets)


def _moved(triplet: StoredTriplet, at: int, by: int) -> StoredTriplet:
    aspect, opinion = (
        term and (term[0] + by * (term[0] >= at), term[1] + by * (term[1] > at))
        for term in triplet[:2]
    )
    return triplet._replace(aspect=aspect, opinion=opinion)


def _run_on(first: Labelled, second: Labelled, joint: str) -> Labelled:
    first = _replace(first, _FINAL_STOP, lambda _: "")
    moved = [triplet.shifted(len(first.text + joint)) for triplet in second.triplets]
    return Labelled("", first.text + joint + second.text, first.triplets + moved)


def _fragments(record: Labelled) -> Iterator[Labelled]:
    """The stretch that a confident triplet covers, where it is short and holds no other."""
    for triplet in record.triplets:
        start, end = triplet.extent
        words = record.text[start:end].split()
        others = [t for t in record.triplets if t.extent[0] < end and start < t.extent[1]]
        is_negated = re.search(r"\b(not?|never)\b|n't", record.text, re.IGNORECASE)
        if triplet.score > 0.7 and len(words) <= 4 and others == [triplet] and not is_negated:
            yield Labelled("", record.text[start:end], [triplet.shifted(-start)])

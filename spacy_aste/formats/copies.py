"""Files that repeat a sentence once for each aspect, and may give polarities as numbers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..errors import InputError
from .record import Labelled, Reading

SIGNED = {"-1": "NEG", "0": "NEU", "1": "POS"}
UNSIGNED = {"0": "NEG", "1": "NEU", "2": "POS"}


def find_scale(
    name: str, labels: Iterable[str], reading: Reading, usual: dict[str, str] | None = None
) -> dict[str, str]:
    """What the numbers among the labels mean, except those that the user has explained."""
    numbers = {x for x in set(labels) if x in SIGNED | UNSIGNED and reading.meaning(x) == x}
    if not numbers:
        return {}
    fitting = [scale for scale in (SIGNED, UNSIGNED) if numbers <= scale.keys()]
    if len(fitting) != 1 and usual not in fitting:
        raise InputError(
            f"{name} has the polarities {', '.join(sorted(numbers))}, whose meaning cannot be "
            "told. Name each, as in --label 0=NEG --label 1=POS."
        )
    return {number: fitting[0][number] for number in sorted(numbers)}


def merge(copies: Iterable[Labelled], reading: Reading) -> Iterator[Labelled]:
    """One record for a sentence's copies. One that labels the same words again stays apart,
    as a sentence that was written twice does in any other format."""
    records: dict[tuple[str, int], Labelled] = {}
    uses: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for copy in copies:
        own = [t.extent for t in copy.aspects if t.polarity] or [(-1, 0)]
        characters, used = [i for term in own for i in range(*term)], uses[copy.text]
        turn = max(used[i] for i in characters)
        for i in characters:
            used[i] = turn + 1
        if (record := records.setdefault((copy.text, turn), copy)) is not copy:
            record.aspects += copy.aspects
            reading.notes["copies of a sentence for another aspect, merged"] += 1
    for record in records.values():
        known = {i for t in record.aspects if t.polarity for i in range(*t.extent)}
        record.aspects = [
            t for t in record.aspects if t.polarity or known.isdisjoint(range(*t.extent))
        ]
        yield record

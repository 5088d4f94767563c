"""Character ranges from the offsets of labelling tools, which count in three different units."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import regex

from ..triplets import Range
from .record import Reading, check_length

UNITS = ("code-points", "utf-16", "graphemes")

# Two letters of a script that puts spaces between words, or a mark on the character before it.
_INSIDE_WORD = regex.compile(
    r"(?V1)(?<=[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u30fc\ufe0f\u200d]])"
    r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u30fc]]|[\p{M}\p{Emoji_Modifier}]"
)


def inside_word(text: str, index: int) -> bool:
    return bool(_INSIDE_WORD.match(text, index))


@lru_cache(maxsize=len(UNITS))
def _edges(text: str, unit: str) -> dict[int, int]:
    """The index in the text of each offset that the unit allows."""
    check_length(len(text))
    if unit == "graphemes":
        return dict(enumerate([0, *(cluster.end() for cluster in regex.finditer(r"\X", text))]))
    widths = (2 if unit == "utf-16" and character > "\uffff" else 1 for character in text)
    return {offset: index for index, offset in enumerate(accumulate(widths, initial=0))}


def convert(text: str, spans: Sequence[tuple[Any, Any]], unit: str) -> list[Range] | None:
    """The spans in code points without outer whitespace, or None if one does not fit the unit."""
    edges, ranges = _edges(text, unit), []
    for start, end in spans:
        if start not in edges or end not in edges:
            return None
        words = text[edges[start] : edges[end]]
        if not words.strip():
            return None
        first = edges[end] - len(words.lstrip())
        ranges.append((first, first + len(words.strip())))
    return ranges


def misfit(text: str, spans: Sequence[tuple[Any, Any]]) -> ValueError:
    start, end = next((s for s in spans if convert(text, [s], UNITS[0]) is None), spans[0])
    return ValueError(f"the span {start!r}-{end!r} covers no words of its {len(text)} characters")


def by_saved_text(text: str, spans: Sequence[dict[str, Any]], reading: Reading) -> list[Range]:
    """The ranges of spans with `start`, `end` and perhaps `text`, which tells their unit."""
    offsets = [(span["start"], span["end"]) for span in spans]

    def mismatches(ranges: list[Range]) -> int:
        pairs = zip(spans, ranges, strict=True)
        return sum(
            bool(s.get("text")) and not same_words(s["text"], text[a:b]) for s, (a, b) in pairs
        )

    units = [reading.offset_unit] if reading.offset_unit else UNITS[:2]
    fitting = [(unit, r) for unit in units if (r := convert(text, offsets, unit)) is not None]
    if not fitting:
        raise misfit(text, offsets)
    unit, ranges = min(fitting, key=lambda fit: mismatches(fit[1]))
    if unit != units[0]:
        note_conversion(unit, reading)
    if count := mismatches(ranges):
        reading.notes["spans whose saved words differ from the text, taken by offset"] += count
    return ranges


def same_words(saved: str, words: str) -> bool:
    """Whether the two differ only in whitespace, which Label Studio may save as a typed \\n."""
    return "".join(saved.replace("\\n", "").split()) == "".join(words.replace("\\n", "").split())


def note_conversion(unit: str, reading: Reading) -> None:
    reading.notes[f"texts whose offsets were converted from {unit}"] += 1

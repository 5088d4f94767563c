"""Three lines for each aspect: a sentence with `$T$` in its place, its words, and its polarity."""

from collections.abc import Iterator, Sequence

from ..errors import InputError
from ..tables.source import Source
from .copies import SIGNED, find_scale, merge
from .hashed import join_words
from .record import Labelled, Reading, check_length, located

MARK = "$T$"


def fits(head: Sequence[str]) -> bool:
    lines = [line for line in head if not line.isspace()]
    return len(lines) > 2 and MARK in lines[0] and len(lines[2].split()) == 1


def read(source: Source, reading: Reading) -> Iterator[Labelled]:
    lines = [(number, line.strip()) for number, line in source.lines() if not line.isspace()]
    scale = find_scale(source.name, (label for _, label in lines[2::3]), reading, SIGNED)
    copies = []
    for at in range(0, len(lines), 3):
        place, parts = f"line {lines[at][0]}", [line for _, line in lines[at : at + 3]]
        if [MARK in part for part in parts] != [True, False, False]:
            raise InputError(
                f"{source.name}, {place}: expected three lines: a sentence with {MARK}, "
                "its aspect and its polarity."
            )
        sentence, term, label = parts
        with located(source.name, place):
            check_length(len(sentence) + sentence.count(MARK) * (len(term) - len(MARK)))
            before, _, after = sentence.partition(MARK)
            if MARK in after:
                reading.notes[f"texts with several {MARK}, labelled at the first"] += 1
            left, own, right = before.split(), term.split(), after.replace(MARK, term).split()
            text, words = join_words([*left, *own, *right], reading.lang)
            span = words[len(left)][0], words[len(left) + len(own) - 1][1]
            aspect = reading.aspect(span, scale.get(label, label))
        copies.append(Labelled.of_aspects(place, text, [aspect]))
    return merge(copies, reading)

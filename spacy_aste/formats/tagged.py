"""A token on each line, with a tag such as B-ASP and a polarity, or with one such as B-POS."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..errors import InputError
from ..tables.source import Source
from .copies import find_scale, merge
from .hashed import join_words
from .links import ASPECT_NAMES
from .record import Labelled, Reading, located

_TAG = re.compile(r"O|[BIESLUT](?:[-_](\S+))?")
_NO_POLARITY = ("", "-", "_", "O", "-100", "-999")


class _Token(NamedTuple):
    line: int
    word: str
    tag: str
    polarity: str


def fits(head: Sequence[str]) -> bool:
    lines = [line for line in head[:200] if not line.isspace() and not _is_comment(line)]
    return 2 * sum(_token(0, line) is not None for line in lines) > len(lines)


def read(source: Source, reading: Reading) -> Iterator[Labelled]:
    sentences = list(_sentences(source))
    # What stands beside the tag O also stands beside an aspect that another copy labels.
    outside = {t.polarity for tokens in sentences for t in tokens if t.tag == "O"}
    blank = {*_NO_POLARITY, *(x for x in outside if len(outside) == 1 or x == "-1")}
    labels = {t.polarity for tokens in sentences for t in tokens if t.tag != "O"} - blank
    scale = find_scale(source.name, labels, reading)
    meanings = {label: scale.get(label, label) for label in labels}
    copies = []
    for tokens in sentences:
        with located(source.name, f"line {tokens[0].line}"):
            text, words = join_words([token.word for token in tokens], reading.lang)
        aspects = []
        for first, last in _terms(tokens, blank):
            with located(source.name, f"line {tokens[first].line}"):
                named = _named(tokens[first].tag, reading)
                polarity = named or meanings.get(tokens[first].polarity)
                aspects.append(reading.aspect((words[first][0], words[last][1]), polarity))
        copies.append(Labelled.of_aspects(f"line {tokens[0].line}", text, aspects))
    if scale:
        meant = ", ".join(f"{number} as {name}" for number, name in scale.items())
        count = sum(t.polarity is not None for copy in copies for t in copy.aspects)
        reading.notes[f"polarities given as numbers, read {meant}"] += count
    return merge(copies, reading)


def _is_comment(line: str) -> bool:
    return line.startswith("-DOCSTART-") or (line.startswith("# ") and not _token(0, line))


def _token(number: int, line: str) -> _Token | None:
    """The word comes first. The tag is last, or next to last before a polarity."""
    match line.split():
        case [word, *_, tag, "O"] if _TAG.fullmatch(tag) and "-" in tag:
            return _Token(number, word, tag, "")
        case [word, *_, tag] if _TAG.fullmatch(tag):
            return _Token(number, word, tag, "")
        case [word, *_, tag, polarity] if _TAG.fullmatch(tag):
            return _Token(number, word, tag, polarity)
    return None


def _sentences(source: Source) -> Iterator[list[_Token]]:
    for is_gap, lines in groupby(source.lines(), lambda x: x[1].isspace() or _is_comment(x[1])):
        tokens = []
        for number, line in () if is_gap else lines:
            if token := _token(number, line):
                tokens.append(token)
            elif not (line[0].isspace() and _token(number, f"space{line}")):
                raise InputError(
                    f"{source.name}, line {number}: {line.strip()[:60]!r} is not a token "
                    "followed by a tag such as O, B-ASP or B-POS."
                )
        if tokens:
            yield tokens


def _terms(tokens: Sequence[_Token], blank: set[str]) -> list[tuple[int, int]]:
    """The first and last token of each term. Only its first needs to have the polarity."""
    terms: list[tuple[int, int]] = []
    for i, token in enumerate(tokens):
        before = tokens[i - 1]
        goes_on = i and before.tag[0] in "BIT" and token.tag[0] in "IELT"
        same_polarity = token.polarity == before.polarity or token.polarity in blank
        if goes_on and same_polarity and token.tag[1:] == before.tag[1:]:
            terms[-1] = terms[-1][0], i
        elif token.tag != "O":
            terms.append((i, i))
    return terms


def _named(tag: str, reading: Reading) -> str | None:
    """The polarity that is part of the tag."""
    name = tag[2:]
    return None if not name or reading.meaning(name) in (*ASPECT_NAMES, "a", "term") else name

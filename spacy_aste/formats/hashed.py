"""The `sentence####[(aspect, opinion, polarity)]` files of the research data sets."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ..tables.json_rows import MAX_DEPTH
from ..tables.source import Source
from ..triplets import Range
from .record import Labelled, Reading, check_length, located

_SEPARATOR = re.compile(r"####(?: ####)*(?!#)\s*")
_UNSPACED = ("zh", "ja")
_LATIN_JOINT = re.compile(r"[A-Za-z]{2} [A-Za-z]{2}")
_MAX_LABEL_CHARS = 100_000


def read(source: Source, reading: Reading) -> Iterator[Labelled]:
    for place, sentence, labels in read_lines(source):
        with located(source.name, place):
            text, words = join_words(sentence.split(), reading.lang)
            record = Labelled(place, text, [])
            for label in labels:
                if not isinstance(label, list | tuple) or len(label) < 3:
                    raise ValueError(f"{label!r} is not (aspect, opinion, polarity)")
                aspect, opinion = _term(label[0], words), _term(label[1], words)
                reading.label(record, aspect, opinion, label[2])
        yield record


def read_lines(source: Source) -> Iterator[tuple[str, str, list[Any]]]:
    """Each line's place, sentence and list of labels. The list is parsed, never executed."""
    for number, line in source.lines():
        if not line.isspace():
            place = f"line {number}"
            with located(source.name, place):
                sentence, labels = _split(line)
            yield place, sentence, labels


def _split(line: str) -> tuple[str, list[Any]]:
    separators = list(_SEPARATOR.finditer(line))
    if not separators:
        raise ValueError("there is no #### between the sentence and its labels")
    # A sentence may itself hold ####, and DMASTE names a category after the labels.
    mark = next((s for s in reversed(separators) if line.startswith("[", s.end())), separators[0])
    source = line[mark.end() :].split("####")[0].strip()
    if len(source) > _MAX_LABEL_CHARS:
        raise ValueError(f"its labels are over {_MAX_LABEL_CHARS:,} characters long")
    if max(accumulate((c in "([{") - (c in ")]}") for c in source), default=0) > MAX_DEPTH:
        raise ValueError(f"its labels are nested over {MAX_DEPTH} levels deep")
    try:
        labels = ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        labels = None
    if not isinstance(labels, list):
        raise ValueError(f"the labels {source[:60]!r} are not a list of triplets")
    return line[: mark.start()], labels


def join_words(words: list[str], lang: str) -> tuple[str, list[Range]]:
    """The text as its language writes it, and where each word lies."""
    check_length(sum(map(len, words)))
    parts, ranges, end, tail = [], [], 0, ""
    for word in words:
        spaced = end and (lang not in _UNSPACED or _LATIN_JOINT.match(f"{tail} {word}"))
        parts.append(f" {word}" if spaced else word)
        end, tail = end + len(parts[-1]), (tail + parts[-1])[-2:]
        ranges.append((end - len(word), end))
    return "".join(parts), ranges


def _term(indices: object, words: list[Range]) -> Range | None:
    """A term's characters. Files list every index, the first and last, or -1 for none."""
    if not isinstance(indices, list | tuple) or {type(i) for i in indices} != {int}:
        raise ValueError(f"{indices!r} is not a list of word indices")
    if set(indices) == {-1}:
        return None
    if min(indices) < 0 or max(indices) >= len(words):
        raise ValueError(f"the indices {list(indices)} lie outside its {len(words)} words")
    if indices[0] > indices[-1]:
        raise ValueError(f"the indices {list(indices)} run backwards")
    return words[indices[0]][0], words[indices[-1]][1]

"""The `sentence####[(aspect, opinion, polarity)]` files of the research data sets."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..triplets import Range, StoredTriplet
from .record import Labelled, Reading, parse_polarity

_SEPARATOR = re.compile(r"####(?: ####)*(?!#)\s*")
_UNSPACED = ("zh", "ja")
_LATIN_JOINT = re.compile(r"[A-Za-z]{2} [A-Za-z]{2}")


def read(path: Path, reading: Reading) -> Iterator[Labelled]:
    with path.open(encoding=reading.encoding) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    yield _parse(line, reading)
                except ValueError as error:
                    raise InputError(f"{path}, line {number}: {error}") from None


def _parse(line: str, reading: Reading) -> Labelled:
    separators = list(_SEPARATOR.finditer(line))
    if not separators:
        raise ValueError("there is no #### between the sentence and its labels")
    # A sentence may itself hold ####, and DMASTE names a category after the labels.
    mark = next((s for s in reversed(separators) if line.startswith("[", s.end())), separators[0])
    text, words = _join(line[: mark.start()].split(), reading.lang)
    source = line[mark.end() :].split("####")[0].strip()
    try:
        labels = ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        labels = None
    if not isinstance(labels, list):
        raise ValueError(f"the labels {source[:60]!r} are not a list of triplets")
    triplets = []
    for label in labels:
        if not isinstance(label, list | tuple) or len(label) < 3:
            raise ValueError(f"{label!r} is not (aspect, opinion, polarity)")
        aspect, opinion = _term(label[0], words), _term(label[1], words)
        if opinion is None:
            reading.notes["aspects without an opinion, left out"] += 1
        else:
            triplets.append(StoredTriplet(aspect, opinion, parse_polarity(label[2])))
    return Labelled(text, triplets)


def _join(words: list[str], lang: str) -> tuple[str, list[Range]]:
    """The text as its language writes it, and where each word lies."""
    text, ranges = "", []
    for word in words:
        if text and (lang not in _UNSPACED or _LATIN_JOINT.match(f"{text[-2:]} {word}")):
            text += " "
        ranges.append((len(text), len(text) + len(word)))
        text += word
    return text, ranges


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

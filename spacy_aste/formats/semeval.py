"""The XML of SemEval 2014 to 2016 and of MAMS: sentences with aspect terms and no opinions."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..aspects import each_once
from ..errors import InputError
from ..tables.json_rows import MAX_DEPTH
from ..tables.source import Source
from ..triplets import Range
from .offsets import same_words
from .record import Labelled, Reading, located
from .words import Finder

SIGN = re.compile(r"\s*<(\?xml|!--|!DOCTYPE|(sentences|Reviews)[\s>])")
_BLOCK = 256  # lines


def read(source: Source, reading: Reading) -> Iterator[Labelled]:
    sentences = terms = 0
    for place, sentence in _sentences(source):
        if sentence.get("OutOfScope", "").lower() == "true":
            reading.notes["sentences marked OutOfScope, skipped"] += 1
            continue
        with located(source.name, place):
            record = _record(place, sentence, reading)
        sentences, terms = sentences + 1, terms + len(record.aspects)
        yield record
    if not terms:
        raise InputError(
            f"{source.name} has {sentences} <sentence> elements and no aspect term. XML is read "
            'as SemEval writes it, with <aspectTerm term="..."> or <Opinion target="...">.'
        )


def _record(place: str, sentence: Element, reading: Reading) -> Labelled:
    if (held := sentence.find("text")) is None:
        raise ValueError("the sentence has no <text>")
    finder, aspects = Finder("".join(held.itertext()), reading), []
    for mark in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion")):
        term = mark.attrib["term"] if mark.tag == "aspectTerm" else mark.get("target", "NULL")
        if span := _range(term.strip(), mark, finder):
            aspects.append(reading.aspect(span, mark.get("polarity")))
        else:
            reading.notes["opinions whose target is NULL, left out"] += 1
    merged = each_once(aspects)
    if repeats := len(aspects) - len(merged):
        reading.notes["repeats of a target, merged: as ASPECT if the polarities differ"] += repeats
    return Labelled.of_aspects(place, finder.text, merged)


def _range(term: str, mark: Element, finder: Finder) -> Range | None:
    """Where the offsets point, or else the nearest place that has the term's words."""
    start, end = (int(x) if (x := mark.get(key, "")).isdecimal() else 0 for key in ("from", "to"))
    words = finder.text[start:end] if start < end <= len(finder.text) else ""
    if term and same_words(term, words):
        return end - len(words.lstrip()), start + len(words.rstrip())
    if span := finder.nearest(term, start):
        finder.notes["terms with wrong offsets, placed at the nearest match"] += 1
    return span


def _sentences(source: Source) -> list[tuple[str, Element]]:
    """Each <sentence>. Without a DOCTYPE there is no entity to expand or to fetch."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    pieces, blank_lines = source.pieces, 0
    while (first := next(pieces, "")).isspace():  # XML allows nothing before its declaration
        blank_lines += 1
    opened: list[str] = []  # the place of each element that is still open
    ready: list[tuple[str, Element]] = []

    def place() -> str:
        return f"line {blank_lines + parser.CurrentLineNumber}"

    def refuse(cause: str) -> NoReturn:
        raise InputError(f"{source.name}, {place()}: {cause}.") from None

    def start(tag: str, attributes: dict[str, str]) -> None:
        opened.append(place())
        if len(opened) > MAX_DEPTH:
            refuse(f"it is nested over {MAX_DEPTH} levels deep")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        element, where = builder.end(tag), opened.pop()
        if tag == "sentence":
            ready.append((where, element))

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    parser.StartDoctypeDeclHandler = lambda *_: refuse("a DOCTYPE is not read, so remove it")
    try:
        parser.Parse(first.lstrip())
        while block := "".join(islice(pieces, _BLOCK)):
            parser.Parse(block)
        parser.Parse("", True)
    except expat.ExpatError as error:
        refuse(f"it is not valid XML ({expat.ErrorString(error.code)})")
    except UnicodeError:
        refuse("it holds half of a UTF-16 character")
    return ready

"""The XML of SemEval 2014 to 2016 and of MAMS: sentences with aspect terms and no opinions."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..errors import InputError
from ..tables.json_rows import MAX_DEPTH
from ..tables.source import Source
from ..triplets import Range
from .offsets import same_words
from .record import Labelled, Reading, located
from .words import Finder

SIGN = re.compile(r"\s*<(\?xml|!--|!DOCTYPE|(sentences|Reviews)[\s>])")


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
    return Labelled.of_aspects(place, finder.text, aspects)


def _range(term: str, mark: Element, finder: Finder) -> Range | None:
    """Where the offsets point, or else the nearest place that has the term's words."""
    start, end = (int(mark.get(edge) or 0) for edge in ("from", "to"))
    words = finder.text[start:end] if 0 <= start < end <= len(finder.text) else ""
    if term and same_words(term, words):
        return end - len(words.lstrip()), start + len(words.rstrip())
    if span := finder.nearest(term, start):
        finder.notes["terms with wrong offsets, placed at the nearest match"] += 1
    return span


def _sentences(source: Source) -> Iterator[tuple[str, Element]]:
    """Each <sentence>. No entity may be declared, so none is ever expanded or fetched."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    opened: list[int] = []  # the line of each element that is still open
    ready: list[tuple[str, Element]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        opened.append(parser.CurrentLineNumber)
        if len(opened) > MAX_DEPTH:
            raise ValueError(f"it is nested over {MAX_DEPTH} levels deep")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        element, line = builder.end(tag), opened.pop()
        if tag == "sentence":
            ready.append((f"line {line}", element))

    def refuse_entity(name: str, *_: object) -> None:
        raise ValueError(f"it has an entity of its own, {name!r}, and those are not read")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        for _, line in source.lines():
            parser.Parse(line)
            yield from ready
            ready.clear()
        parser.Parse("", True)
    except InputError:
        raise
    except (expat.ExpatError, ValueError) as error:
        if isinstance(error, expat.ExpatError):
            error = ValueError(f"it is not valid XML ({expat.ErrorString(error.code)})")
        raise InputError(f"{source.name}, line {parser.CurrentLineNumber}: {error}.") from None
    yield from ready

"""OATS: `sentence####[[aspect, category, polarity, opinion]]`, with terms given as words."""

import re
from collections.abc import Iterator

from ..tables.source import Source
from .hashed import join_words, read_lines
from .record import Labelled, Reading, located
from .words import Finder

SIGN = re.compile(r"""####\s*\[\s*[\[(]\s*['"]""")


def read(source: Source, reading: Reading) -> Iterator[Labelled]:
    for place, sentence, labels in read_lines(source):
        with located(source.name, place):
            text, _ = join_words(sentence.split(), reading.lang)
            finder, triplets, conflicts = Finder(text, reading), [], 0
            for label in labels:
                if not isinstance(label, list | tuple) or [type(v) for v in label] != [str] * 4:
                    raise ValueError(f"{label!r} is not [aspect, category, polarity, opinion]")
                aspect, category, polarity, opinion = label
                if reading.meaning(polarity) == "conflict":
                    reading.notes["triplets with the polarity conflict, left out"] += 1
                    conflicts += 1
                else:
                    pair = finder.pair(aspect, opinion, (polarity, category))
                    triplets += reading.triplets(*pair, polarity, category)
        if triplets or not conflicts:
            yield Labelled(place, text, triplets)
        else:
            reading.notes["texts with only the polarity conflict, skipped"] += 1

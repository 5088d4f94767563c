"""Label the Amazon reviews with the teacher, and save the labels without the text."""

import json
import lzma
import re
from collections.abc import Iterator
from pathlib import Path

import typer
from public_data import NLP
from spacy.tokens import Doc

from spacy_aste.files import replacing
from spacy_aste.loading import load_pipeline
from spacy_aste.training.distill import label
from spacy_aste.training.setup import choose_device
from spacy_aste.triplets import StoredTriplet, read_stored, write_stored

FILES = [f"amazon-{domain}.txt" for domain in ("digital", "food", "grocery", "software")]
_BREAKS = re.compile(r"(< br /> ?)+")


def reviews(data: Path, name: str) -> list[str]:
    """The file's lines. HTML breaks become line breaks of the same length, to keep offsets."""
    lines = (data / "reviews" / name).read_text(encoding="utf-8").split("\n")
    return [_BREAKS.sub(lambda found: "\n" * len(found.group()), line) for line in lines]


def labelled_reviews(data: Path, labels: Path) -> Iterator[Doc]:
    """Join the saved labels to the text again."""
    texts = {name: reviews(data, name) for name in FILES}
    with lzma.open(labels, "rt") as records:
        for name, line, triplets in map(json.loads, records):
            doc = NLP.make_doc(texts[name][line - 1])
            write_stored(doc, [StoredTriplet((a, b), (c, d), *x) for a, b, c, d, *x in triplets])
            yield doc


def main(data: Path, teacher: str, output: Path) -> None:
    choose_device()
    nlp = load_pipeline(teacher)
    with replacing(output) as draft, lzma.open(draft, "wt") as out:
        for name in FILES:
            for line, doc in enumerate(label(nlp, reviews(data, name)), 1):
                triplets = [
                    [*t.aspect, *t.opinion, t.polarity, round(t.score, 2)]
                    for t in read_stored(doc) or ()
                    if t.aspect and t.opinion
                ]
                if doc:
                    print(json.dumps([name, line, triplets], separators=(",", ":")), file=out)


if __name__ == "__main__":
    typer.run(main)

"""Write the training sets of the teacher's students: its labels, and the pooled gold ones."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import typer
from label_reviews import labelled_reviews
from public_data import NLP, SETS, held_out, read, unseen, without_near_copies
from spacy.tokens import Doc, DocBin

from spacy_aste.loading import load_pipeline
from spacy_aste.training.data import fingerprint
from spacy_aste.training.distill import label, typed_sentences
from spacy_aste.training.items import to_items
from spacy_aste.training.setup import choose_device
from spacy_aste.triplets import read_stored

SWAPS = 2  # rewritten copies of each restaurant or laptop sentence
NEAR = 24_000  # the first taught texts: all of restaurants and laptops, and some of DMASTE


def swapped(docs: Sequence[Doc], chance: random.Random) -> Iterator[str]:
    """Sentences with some terms traded for others of the same role, for the teacher to label."""
    terms = [
        [
            (role, term)
            for t in read_stored(doc) or ()
            if t.score > 0.5
            for role, term in enumerate(t[:2])
            if term
        ]
        for doc in docs
    ]
    stock: tuple[list[str], list[str]] = ([], [])
    for doc, own in zip(docs, terms, strict=True):
        for role, (start, end) in own:
            stock[role].append(doc.text[start:end])
    # Each distinct term is as likely as any other, which brings up the rare ones.
    choices = [sorted(set(words)) for words in stock]
    for doc, own in zip(docs, terms, strict=True):
        for _ in range(SWAPS * bool(own)):
            text, limit = doc.text, len(doc.text)
            for role, (start, end) in sorted(set(own), key=lambda x: x[1], reverse=True):
                if end <= limit and chance.random() < 0.6:
                    text, limit = text[:start] + chance.choice(choices[role]) + text[end:], start
            yield text


def mams(data: Path, part: str) -> list[Doc]:
    texts = ElementTree.parse(data / "mams" / f"{part}.xml").iterfind(".//text")
    return [NLP.make_doc(element.text or "") for element in texts]


def main(data: Path, teacher: str, labels: Path, corpus: Path) -> None:
    """Read `corpus`, as pool_data.py wrote it, and add taught, near and gold.spacy to it."""
    choose_device()
    nlp, chance = load_pipeline(teacher), random.Random(0)
    gold, dev, dmaste = (read([corpus / f"{name}.spacy"]) for name in ("train", "dev", "dmaste"))
    off_limits = held_out(data, [*dev, *mams(data, "val"), *mams(data, "test")])
    seen = set(off_limits)
    gold = list(without_near_copies(gold, off_limits))
    restaurants = read(data / "entire-space" / name / "train.txt" for name in SETS[1:])
    restaurants += mams(data, "train")
    laptops = read([data / "entire-space" / "14lap" / "train.txt"])
    taught = []
    for domain in (restaurants, laptops):
        new = without_near_copies(unseen(domain, seen), off_limits)
        own = list(label(nlp, [doc.text for doc in new]))
        taught += own + list(label(nlp, list(swapped(own, chance))))
    taught += label(nlp, [doc.text for doc in dmaste])
    amazon = (
        item.example(NLP).reference
        for review in labelled_reviews(data, labels)
        for item in to_items(review, NLP, Counter())
    )
    sets = {
        "taught": typed_sentences(unseen([*taught, *amazon], set(off_limits)), NLP, dev),
        "gold": gold + typed_sentences(gold, NLP, dev, empty_ratio=None),
    }
    sets["near"] = sets["taught"][:NEAR]
    for name, docs in sets.items():
        # A fragment such as "great food" can equal a whole held-out sentence.
        kept = [doc for doc in docs if fingerprint(doc.text) not in off_limits]
        DocBin(docs=kept).to_disk(corpus / f"{name}.spacy")
        print(f"{name}.spacy: {len(kept)} texts")


if __name__ == "__main__":
    typer.run(main)

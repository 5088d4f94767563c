"""Pool the public labelled data for `span_pooled`, without any test or tuned-on dev sentence."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import typer
from public_data import (
    DMASTE_DOMAINS,
    NLP,
    SETS,
    aste_v2,
    empty_sentences,
    fingerprints,
    held_out,
    read,
    unseen,
)
from spacy.tokens import Doc, DocBin

from spacy_aste.training.data import fingerprint
from spacy_aste.training.items import to_items
from spacy_aste.triplets import StoredTriplet, write_stored

SAMPLE = Path(__file__).parents[1] / "assets" / "sample" / "train.txt"
EMPTY_TRAIN, EMPTY_FINAL, EMPTY_DEV = 1100, 400, 250  # sentences without a triplet
INTENSIFIERS = ("very ", "really ", "so ", "super ", "extremely ", "absolutely ", "quite ")


def dmaste_sentences(data: Path, domains: list[str], part: str = "train") -> Iterator[Doc]:
    """DMASTE's sentences, with the leading intensifiers that ASTE-V2 leaves out taken off."""
    for review in read(data / "dmaste" / domain / f"{part}.txt" for domain in domains):
        for item in to_items(review, NLP, Counter()):
            doc = item.example(NLP).reference
            write_stored(doc, [_bare(triplet, doc.text.lower()) for triplet in item.triplets])
            yield doc


def _bare(triplet: StoredTriplet, text: str) -> StoredTriplet:
    assert triplet.opinion
    start, end = triplet.opinion
    while text[start:end].startswith(INTENSIFIERS):
        start = text.index(" ", start) + 1
    return triplet._replace(opinion=(start, end))


def second_labels(data: Path, off_limits: set[str]) -> list[Doc]:
    """15res and 16res label anew some sentences of 14res. Dropping repeats loses those labels."""
    first = {fingerprint(doc.text) for doc in read([aste_v2(data, "14res", "train")])}
    later = unseen(read(aste_v2(data, name, "train") for name in SETS[2:]), off_limits)
    return [doc for doc in later if fingerprint(doc.text) in first]


def main(data: Path, output: Path, leave_out: str = "") -> None:
    """Write dmaste.spacy, train.spacy, final.spacy (for the second round) and dev.spacy.
    --leave-out drops a DMASTE domain, and writes its test sentences to left-out.spacy."""
    if leave_out and leave_out not in DMASTE_DOMAINS:
        raise typer.BadParameter(f"Choose one of {DMASTE_DOMAINS}.")
    seen = held_out(data)
    relabelled = second_labels(data, set(seen))
    tests = read(data / "entire-space" / name / "test.txt" for name in SETS)
    tests += read(aste_v2(data, name, "test") for name in SETS)
    in_tests = {key for doc in tests for key in fingerprints(doc)}
    train = list(unseen(read([*(aste_v2(data, name, "train") for name in SETS), SAMPLE]), seen))
    dev = list(unseen(read(aste_v2(data, name, "dev") for name in SETS), in_tests))
    dev += islice(empty_sentences(data, "dev", seen), EMPTY_DEV)
    empty = list(islice(empty_sentences(data, "train", seen), EMPTY_TRAIN))
    train, final = train + empty, train + relabelled + empty[:EMPTY_FINAL]
    domains = [domain for domain in DMASTE_DOMAINS if domain != leave_out]
    dmaste = list(unseen(dmaste_sentences(data, domains), seen))
    output.mkdir(parents=True, exist_ok=True)
    sets = {"dmaste": dmaste, "train": train, "final": final, "dev": dev}
    if leave_out:
        sets["left-out"] = list(dmaste_sentences(data, [leave_out], "test"))
    for name, docs in sets.items():
        DocBin(docs=docs).to_disk(output / f"{name}.spacy")
        print(f"{name}.spacy: {len(docs)} sentences")


if __name__ == "__main__":
    typer.run(main)

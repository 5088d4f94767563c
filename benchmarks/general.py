"""One model on all test sets: ASTE-V2, and SemEval-2014's sentences as they were typed."""

from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache, partial
from pathlib import Path
from statistics import mean
from xml.etree import ElementTree

import typer
from records import SETS, Record, aste_v2, describe_bands, measure, recorded
from spacy.language import Language
from spacy.tokens import Doc

from spacy_aste.formats import read_docs
from spacy_aste.loading import load_pipeline
from spacy_aste.training.data import fingerprint
from spacy_aste.training.setup import choose_device
from spacy_aste.triplets import read_stored, write_stored

TYPED = {"14res": "rest/Restaurants_Test_Gold.xml", "14lap": "laptop/Laptops_Test_Gold.xml"}


def as_typed(data: Path, name: str, nlp: Language) -> list[Doc]:
    """The text of the SemEval XML, with the labels of entire-space moved onto it."""
    labelled = read_docs(data / "entire-space" / name / "test.txt", nlp)
    by_characters = {fingerprint(doc.text): doc for doc in labelled}
    docs = []
    for element in ElementTree.parse(data / "semeval-xml" / "14" / TYPED[name]).iterfind(".//text"):
        doc = nlp.make_doc(element.text or "")
        source = by_characters[fingerprint(doc.text)]
        plain = source.text.replace("``", '" ').replace("''", ' "')  # of the same length
        blocks = SequenceMatcher(None, plain, doc.text, autojunk=False).get_matching_blocks()
        moved = {a + i: b + i for a, b, size in blocks for i in range(size)}
        triplets = []
        for triplet in read_stored(source) or ():
            aspect, opinion = (t and (moved[t[0]], moved[t[1] - 1] + 1) for t in triplet[:2])
            for old, new in zip(triplet[:2], (aspect, opinion), strict=True):
                assert old and new, triplet
                assert fingerprint(source.text[slice(*old)]) == fingerprint(doc.text[slice(*new)])
            triplets.append(triplet._replace(aspect=aspect, opinion=opinion))
        write_stored(doc, triplets)
        docs.append(doc)
    return docs


def run(data: Path, load: Callable[[], Language], name: str, typed: bool) -> Record:
    nlp = load()
    gold = as_typed(data, name, nlp) if typed else read_docs(aste_v2(data, name, "test"), nlp)
    return {"sentences": len(gold), **measure(nlp, gold)}


def main(data: Path, model: str | None = None, name: str = "bundled") -> None:
    """Score MODEL, by default the bundled one, and record it under NAME."""
    load = cache(partial(load_pipeline, model))
    records = [
        recorded(
            "general", {"model": name, "set": s, "typed": typed}, partial(run, data, load, s, typed)
        )
        for s, typed in [*((s, False) for s in SETS), *((s, True) for s in TYPED)]
    ]
    for record in records:
        typed = f" as typed, false alarms {record['false_alarms']:.1f}%" if record["typed"] else ""
        print(f"{record['set']}  F1 {record['f']:.1f}{typed}")
    print(f"ASTE-V2 mean {mean(r['f'] for r in records[:4]):.1f}\n{describe_bands(records[:4])}")


if __name__ == "__main__":
    choose_device()
    typer.run(main)

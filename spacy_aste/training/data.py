"""Labelled files to train and dev Docs."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..aspects import UNLABELLED, read_aspects
from ..components import SentencePipe, TripletExtractor
from ..errors import InputError
from ..formats import Reading, read_docs
from ..triplets import POLARITIES, read_stored

DEV_SHARE = 0.1


def read_labelled(paths: Iterable[Path], nlp: Language, reading: Reading) -> list[Doc]:
    """Read the files, and print what each held and what could not be used."""
    docs = []
    for path in paths:
        own = replace(reading, lang=nlp.lang or reading.lang, notes=Counter())
        read = read_docs(path, nlp, own)
        print(f"{path}: {'; '.join(_summary(read))}")
        for note, count in own.notes.most_common():
            print(f"  {count} {note}")
        docs += read
    return docs


def _summary(docs: Sequence[Doc]) -> Iterator[str]:
    stored = [read_stored(doc) for doc in docs]
    if labels := [triplets for triplets in stored if triplets is not None]:
        implicit = sum(t.aspect is None for triplets in labels for t in triplets)
        yield (
            f"{len(labels)} texts, {sum(map(len, labels))} triplets"
            + (f" ({implicit} with an implicit aspect)" if implicit else "")
            + f", {labels.count([])} texts with none"
        )
    if labels := [
        read_aspects(d) or [] for d, own in zip(docs, stored, strict=True) if own is None
    ]:
        counts = Counter(t.polarity or UNLABELLED for aspects in labels for t in aspects)
        kinds = ", ".join(f"{counts[x]} {x}" for x in (*POLARITIES, UNLABELLED) if counts[x])
        yield (
            f"{len(labels)} texts, {counts.total()} aspects"
            + (f" ({kinds})" if kinds else "")
            + f", {labels.count([])} texts with none, no opinion spans"
        )


def fingerprint(text: str) -> str:
    """The same for copies of a sentence that differ in case, spacing or punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def for_task(docs: Sequence[Doc], kind: type[SentencePipe], role: str) -> list[Doc]:
    """The Docs that are annotated for this kind of pipe. The rest are never read as empty."""
    usable = [doc for doc in docs if kind.read(doc) is not None]
    if not usable:
        raise InputError(
            f"The {role} data has aspects without opinions, so it holds no triplet. It suits an "
            "aspect-level model, such as --config lcf_atepc."
        )
    if len(usable) < len(docs):
        print(f"Leaving out {len(docs) - len(usable)} {role} texts that have no opinion spans")
    needs_labels = role == "training" or not kind.teaches([])
    if needs_labels and not any(own and kind.teaches(own) for own in map(kind.read, usable)):
        raise InputError(f"The {role} data holds no {kind.noun} to learn from.")
    return usable


def hold_out(
    docs: Sequence[Doc], seed: int, kind: type[SentencePipe] = TripletExtractor
) -> tuple[list[Doc], list[Doc]]:
    """Split off a dev set, with a share of the texts with labels and of those without."""
    held: set[str] = set()
    for annotated, fewest in ((True, 1), (False, 0)):
        keys = sorted({fingerprint(d.text) for d in docs if _is_full(d, kind) == annotated})
        if len(keys) <= fewest and annotated:
            raise InputError(
                f"The training data has {len(keys)} different texts with {kind.plural}, which is "
                "too few to learn from and to hold out a dev set."
            )
        held.update(random.Random(seed).sample(keys, max(fewest, round(DEV_SHARE * len(keys)))))
    train = [doc for doc in docs if fingerprint(doc.text) not in held]
    return train, [doc for doc in docs if fingerprint(doc.text) in held]


def _is_full(doc: Doc, kind: type[SentencePipe]) -> bool:
    return bool(labels := kind.read(doc)) and kind.teaches(labels or ())


def count_shared(dev: Iterable[Doc], train: Iterable[Doc]) -> int:
    seen = {fingerprint(doc.text) for doc in train}
    return sum(fingerprint(doc.text) in seen for doc in dev)

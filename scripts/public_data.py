"""The public data sets in a data folder (see docs/training.md), and keeping test text out."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path

import spacy
from spacy.tokens import Doc

from spacy_aste.formats import read_docs
from spacy_aste.sentences import split
from spacy_aste.training.data import fingerprint
from spacy_aste.triplets import read_stored

SETS = ("14lap", "14res", "15res", "16res")
DMASTE_DOMAINS = ("beauty", "electronics", "fashion", "home")
NLP = spacy.blank("en")


def aste_v2(data: Path, name: str, part: str) -> Path:
    return data / "aste-v2" / name / f"{part}_triplets.txt"


def read(paths: Iterable[Path]) -> list[Doc]:
    return [doc for path in paths for doc in read_docs(path, NLP)]


def held_out(data: Path, more: Iterable[Doc] = ()) -> set[str]:
    """Fingerprints of every test text and tuned-on dev text, and of their sentences."""
    paths = [aste_v2(data, name, part) for name in SETS for part in ("dev", "test")]
    paths += [data / "entire-space" / name / "test.txt" for name in SETS]
    paths += [data / "dmaste" / d / f"{p}.txt" for d in DMASTE_DOMAINS for p in ("dev", "test")]
    return {key for doc in (*read(paths), *more) for key in fingerprints(doc)}


def empty_sentences(data: Path, part: str, seen: set[str]) -> Iterator[Doc]:
    """The unseen sentences of entire-space that hold no triplet, in random order."""
    docs = read(data / "entire-space" / name / f"{part}.txt" for name in SETS)
    empty = [doc for doc in docs if not read_stored(doc)]
    random.Random(0).shuffle(empty)
    return unseen(empty, seen)


def without_near_copies(docs: Iterable[Doc], keys: set[str]) -> Iterator[Doc]:
    """Drop respelled copies of held-out sentences. They share a start or an end with one."""
    by_edge = defaultdict(list)
    for key in keys:
        by_edge[key[:10]].append(key)
        by_edge[key[-10:]].append(key)
    for doc in docs:
        own = fingerprint(doc.text)
        if not get_close_matches(own, by_edge[own[:10]] + by_edge[own[-10:]], 1, 0.9):
            yield doc


def fingerprints(doc: Doc) -> set[str]:
    return {fingerprint(doc.text), *(fingerprint("".join(s.words)) for s in split(doc))}


def unseen(docs: Iterable[Doc], seen: set[str]) -> Iterator[Doc]:
    """The Docs that share no sentence with `seen`. They are added to it, which drops repeats."""
    for doc in docs:
        if seen.isdisjoint(fingerprints(doc)):
            seen.add(fingerprint(doc.text))
            yield doc

"""Fuzz the readers of labelled data. Anything but an InputError is a crash.

    pip install atheris
    python fuzz/labelled.py CORPUS -max_total_time=120 -timeout=10

CORPUS is a folder, which gets the samples. Give a crash's file in its place to see the crash again.
An input is a byte that picks the sample's name, a byte that picks the language, and the content.
"""

import json
import random
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris
from spacy.tokens import DocBin

with atheris.instrument_imports(include=["spacy_aste.formats", "spacy_aste.tables"]):
    from samples import SAMPLES

    from spacy_aste.aspects import read_aspects
    from spacy_aste.errors import InputError
    from spacy_aste.formats import read_docs
    from spacy_aste.loading import blank_pipeline

PIPELINES = [blank_pipeline(lang) for lang in ("en", "zh")]
FOLDER = tempfile.TemporaryDirectory()
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    1.0,
    0.5,
    10**30,
    "",
    " ",
    "a b",
    "\0",
    "\ud83d",
    "9",
    [],
    {},
]


def read(data: bytes) -> None:
    """Read the file, then use its Docs as `convert` and `train` do."""
    kind, lang = data[:2].ljust(2, b"\0")
    sample = SAMPLES[kind % len(SAMPLES)]
    path = Path(FOLDER.name, sample.name)
    path.write_bytes(sample.pack(data[2:]))
    with suppress(InputError):
        docs = read_docs(path, PIPELINES[lang % len(PIPELINES)])
        DocBin(docs=docs).to_bytes()
        for doc in docs:
            assert read_aspects(doc) is not None
            assert all(t.aspect or t.opinion for t in doc._.triplets or ())


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Changing bytes seldom leaves valid JSON, so half of the time one value is changed."""
    chance = random.Random(seed)
    with suppress(ValueError, RecursionError):
        if chance.random() < 0.5:
            return (data[:2] + json.dumps(_changed(json.loads(data[2:]), chance)).encode())[
                :max_size
            ]
    return bytes(atheris.Mutate(data, max_size))


def _changed(value: Any, chance: random.Random) -> Any:
    if not value or not isinstance(value, list | dict) or chance.random() < 0.15:
        return chance.choice([*ODD_VALUES, [value], {"text": value}])
    key = chance.choice(range(len(value)) if isinstance(value, list) else list(value))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _changed(value[key], chance)
    return value


if __name__ == "__main__":
    if not (corpus := Path(sys.argv[1])).is_file():
        corpus.mkdir(exist_ok=True)
        for kind, sample in enumerate(SAMPLES):
            (corpus / sample.name).write_bytes(bytes([kind, 0]) + sample.content)
    atheris.Setup(sys.argv, read, custom_mutator=mutate)
    atheris.Fuzz()

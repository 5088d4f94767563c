"""What version 0.1 saved: a tiny pipeline that knows LABELLED, and its Docs for those texts."""

import json
import shutil
from pathlib import Path

import pytest
import spacy
from conftest import LABELLED, TEXTS, words
from spacy.tokens import DocBin

from spacy_aste.candidates import KEYS


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    return tmp_path


def test_its_pipeline_gives_what_its_docs_hold(released):
    nlp = spacy.load(released / "model")
    saved = DocBin().from_disk(released / "docs.spacy").get_docs(spacy.blank("en").vocab)
    for old, new, (_, gold) in zip(saved, nlp.pipe(TEXTS), LABELLED, strict=True):
        assert words(old) == words(new) == gold
        scores = [[triplet.score for triplet in doc._.triplets] for doc in (old, new)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)
        for key in KEYS.values():
            assert [s.text for s in old.spans[key]] == [s.text for s in new.spans[key]]


def test_saving_its_pipeline_again_only_adds_to_the_manifest(released):
    spacy.load(released / "model").to_disk(released / "again")
    old, new = (
        {path.name: path.read_bytes() for path in (released / name / "aste").iterdir()}
        for name in ("model", "again")
    )
    assert old.keys() == new.keys() and old["head.safetensors"] == new["head.safetensors"]
    assert json.loads(old["network.json"]).items() <= json.loads(new["network.json"]).items()

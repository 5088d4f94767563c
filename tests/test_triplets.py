import pickle
import subprocess
import sys

import pytest
import spacy
from conftest import gold_doc, words
from spacy.tokens import Doc, DocBin

from spacy_aste import Triplet
from spacy_aste.candidates import KEYS
from spacy_aste.triplets import KEY, read_stored

NLP = spacy.blank("en")
RELOADS = {
    "bytes": lambda doc: Doc(doc.vocab).from_bytes(doc.to_bytes()),
    "docbin": lambda doc: next(
        DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(doc.vocab)
    ),
    "pickle": lambda doc: pickle.loads(pickle.dumps(doc)),
    "copy": lambda doc: doc.copy(),
}


def test_not_annotated_differs_from_no_triplets():
    doc = NLP("It came today.")
    assert doc._.triplets is None
    doc._.triplets = []
    assert RELOADS["docbin"](doc)._.triplets == []
    doc._.triplets = None
    assert doc._.triplets is None


def test_triplets_are_in_text_order_and_a_span_has_its_own():
    gold = [("pump", "loud", "NEG"), (None, "Heavy", "NEG"), ("lid", "Nice", "POS")]
    doc = gold_doc(NLP, "Nice lid. Heavy. The pump is loud.", gold)
    assert words(doc) == gold[::-1]
    assert words(doc[5:]) == gold[:1]
    assert doc[6:7]._.triplets == []


@pytest.mark.parametrize("reload", RELOADS.values(), ids=RELOADS)
def test_every_field_survives(reload):
    doc = NLP("Heavy but nice lid")
    doc._.triplets = [Triplet(None, doc[:1], "NEG", 0.25), Triplet(doc[3:], None, None, 1, "parts")]
    loaded = reload(doc)
    assert read_stored(loaded) == read_stored(doc)
    assert loaded._.triplets[0].opinion.doc is loaded


def test_saved_docs_open_in_a_new_process(trained, tmp_path):
    doc = trained("Rude staff, but a lovely view.")
    DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    (tmp_path / "a.bin").write_bytes(doc.to_bytes())
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(doc))
    code = """
import pickle, spacy
from spacy.tokens import Doc, DocBin
vocab = spacy.blank("en").vocab
docs = [*DocBin().from_disk("a.spacy").get_docs(vocab), Doc(vocab).from_disk("a.bin")]
for doc in [*docs, pickle.load(open("a.pkl", "rb"))]:
    print(doc._.triplets)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert len(doc._.triplets) == 2
    assert printed.splitlines() == [str(doc._.triplets)] * 3


@pytest.mark.parametrize("reload", [lambda doc: doc, *RELOADS.values()], ids=["same", *RELOADS])
def test_triplets_and_candidates_follow_a_merge(trained, reload):
    doc = reload(trained("The battery life is poor"))
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    for merged in (doc, RELOADS["bytes"](doc), RELOADS["docbin"](doc)):
        assert words(merged) == [("The battery life", "poor", "NEG")]
        group = merged.spans[KEYS["OPINION"]]
        scores = group.attrs["scores"]
        assert [token.text for token in group[scores.index(max(scores))]] == ["poor"]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda doc: Triplet(doc[1:], doc[:1], "GOOD"), "GOOD"),
        (lambda doc: Triplet(doc[1:], doc[:1], "POS", 7), "score"),
        (lambda doc: Triplet(None, None, "POS"), "needs an aspect"),
        (lambda doc: Triplet(doc[1:1], doc[:1], "POS"), "one token or more"),
        (lambda doc: Triplet(NLP("Other text")[:1], doc[:1], "POS"), "another Doc"),
    ],
)
def test_bad_triplets_are_refused(make, message):
    doc = NLP("Nice lid")
    with pytest.raises(ValueError, match=message):
        doc._.triplets = [make(doc)]


def test_a_newer_format_is_refused():
    doc = gold_doc(NLP, "Nice lid", [])
    doc.spans[KEY].attrs["format"] += 1
    with pytest.raises(ValueError, match="newer"):
        _ = doc._.triplets

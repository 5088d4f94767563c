"""The bundled model on text as people type it. None of these sentences is in its training data."""

import sys

import pytest
import spacy
from conftest import TOK2VEC, untrained, words

from spacy_aste import registry
from spacy_aste.cli import main
from spacy_aste.errors import InputError
from spacy_aste.triplets import read_stored

STRAP = "The strap is soft, but the buckle is flimsy."
STRAP_TRIPLETS = [("strap", "soft", "POS"), ("buckle", "flimsy", "NEG")]


def bundled():
    nlp = spacy.blank("en")
    nlp.add_pipe("aste")
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return bundled()


@pytest.mark.parametrize(
    "text, expected",
    [
        (STRAP, STRAP_TRIPLETS),
        ("Great lens", [("lens", "Great", "POS")]),
        ("THE ZIPPER IS TERRIBLE", [("ZIPPER", "TERRIBLE", "NEG")]),
        ("The pillows were great😍", [("pillows", "great", "POS")]),
        ("We opened the box on Tuesday.", []),
    ],
)
def test_typed_text(nlp, text, expected):
    assert words(nlp(text)) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("  The lid  is\u00a0flimsy.\r\n", ((6, 9), (14, 20), "NEG")),
        ("👍🏽 5/5, the grip is great", ((12, 16), (20, 25), "POS")),
    ],
)
def test_offsets(nlp, text, expected):
    assert [triplet[:3] for triplet in read_stored(nlp(text))] == [expected]


def test_curly_apostrophes(nlp):
    curly, straight = (nlp(f"The seat isn{mark}t comfortable.") for mark in "’'")
    assert read_stored(curly) == read_stored(straight)
    assert [triplet.polarity for triplet in curly._.triplets] == ["NEG"]


@pytest.mark.parametrize("filler", ["We opened the box. ", "We opened the box "])
def test_the_end_of_a_long_text(nlp, filler):
    doc = nlp(filler * 200 + "The pump is noisy.")
    assert words(doc) == [("pump", "noisy", "NEG")]
    assert doc._.triplets[0].aspect.start_char == 200 * len(filler) + 4


@pytest.mark.parametrize("filler", ["zq" * 2000, "\n" * 1000, "水" * 800], ids=len)
def test_odd_filler(nlp, filler):
    found = words(nlp(f"The lid is flimsy. {filler} The pump is noisy."))
    assert found == [("lid", "flimsy", "NEG"), ("pump", "noisy", "NEG")]


def test_results_do_not_depend_on_the_batch(nlp):
    parts = ["lid", "drain pump", "strap", "hinge", "power cord", "wi-fi", "grip"]
    texts = [f"{'Well, ' * (i % 3)}the {part} is weak." for i, part in enumerate(parts)]
    alone = [read_stored(nlp(text)) for text in texts]
    assert all(alone)
    for batch_size in (1, 3, 200):
        assert list(map(read_stored, nlp.pipe(texts * 40, batch_size=batch_size))) == alone * 40


def test_it_is_small():
    assert sum(path.stat().st_size for path in registry.BUNDLED.iterdir()) <= 25_000_000


def test_another_language_is_refused():
    with pytest.raises(InputError, match="bundled aste model is English.*spacy-aste train"):
        spacy.blank("de").add_pipe("aste")


def test_saved_pipelines_and_own_models_never_read_it(nlp, tmp_path, monkeypatch):
    nlp.to_disk(tmp_path / "saved")
    monkeypatch.setattr(registry.architectures, "BUNDLED", tmp_path / "gone")
    assert words(spacy.load(tmp_path / "saved")(STRAP)) == STRAP_TRIPLETS
    own = untrained(TOK2VEC)
    own.initialize()
    assert own.get_pipe("aste").model.network.kind == "tok2vec"


def test_it_loads_back_into_torch(nlp):
    other = bundled()
    other.get_pipe("aste").model.in_torch()
    scores = [[t.score for t in pipeline(STRAP)._.triplets] for pipeline in (nlp, other)]
    assert scores[1] == pytest.approx(scores[0], abs=0.05)


def test_fine_tuning_on_a_few_sentences_keeps_what_it_knew(tmp_path, monkeypatch, capsys):
    lines = [
        f"The {part} is {fault} .####[([1], [3], 'NEG')]"
        for part in ("hose", "cable", "pipe", "chain", "belt")
        for fault in ("kinked", "frayed", "twisted", "bent")
    ]
    (tmp_path / "labels.txt").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["spacy-aste", "train", "labels.txt", "-o", "out"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert " before, 100.0 after" in capsys.readouterr().out
    tuned = spacy.load("out/model-best")
    assert tuned.get_pipe("aste").model.network.kind == "int8"
    assert words(tuned(STRAP)) == STRAP_TRIPLETS
    assert words(tuned("The hose is kinked.")) == [("hose", "kinked", "NEG")]

"""The pipe's contract with spaCy, in torch and in int8."""

import json
import math
import os
import pickle
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from conftest import LABELLED, TEXTS, TOK2VEC, examples, fit, transformer, untrained, words
from hypothesis import given
from hypothesis import strategies as st
from spacy.training import Example

from spacy_aste.candidates import KEYS
from spacy_aste.networks.quantize import quantize
from spacy_aste.triplets import read_stored

GOLD = [gold for _, gold in LABELLED]


@pytest.fixture(scope="module", params=["torch", "int8"])
def folder(request, trained_folder, tmp_path_factory):
    nlp = spacy.load(trained_folder)
    if request.param == "int8":
        quantize(nlp.get_pipe("aste").model)
    path = tmp_path_factory.mktemp(request.param)
    nlp.to_disk(path)
    return path


@pytest.fixture(scope="module")
def nlp(folder):
    return spacy.load(folder)


def assert_same(docs, others):
    for doc, other in zip(docs, others, strict=True):
        mine, theirs = read_stored(doc), read_stored(other)
        assert [t[:3] for t in mine] == [t[:3] for t in theirs]
        assert [t.score for t in mine] == pytest.approx([t.score for t in theirs], abs=0.001)


def test_candidates_come_with_scores(nlp):
    doc = nlp("The pasta was tasty.")
    for key, best in zip(KEYS.values(), ("pasta", "tasty"), strict=True):
        scores = doc.spans[key].attrs["scores"]
        assert len(scores) == len(doc.spans[key]) == 5
        assert doc.spans[key][scores.index(max(scores))].text == best


def test_whitespace_changes_nothing(nlp):
    text = "  The pasta  was\u00a0tasty.\r\n"
    doc = nlp(text)
    assert doc.text == text
    assert [t[:3] for t in read_stored(doc)] == [((6, 11), (17, 22), "POS")]


def test_texts_without_words_give_empty_lists(nlp):
    texts = ["", " \n", "!!!", "\u200b"]
    assert [doc._.triplets for doc in (*map(nlp, texts), *nlp.pipe(texts))] == [[]] * 8


@pytest.mark.parametrize(
    "filler", ["zq" * 2000, "\n" * 1000, "水" * 800, "It came today. " * 200], ids=len
)
def test_long_texts_are_read_to_the_end(nlp, filler):
    found = words(nlp(f"The pasta was tasty. {filler}. The soup was okay."))
    assert (found[0], found[-1]) == (*GOLD[0], *GOLD[3])


@given(
    st.lists(
        st.sampled_from(["the", "pasta", "tasty", ".", ",", "👍🏽", "\n", "[SEP]", "\u200b", "水"]),
        max_size=200,
    )
)
def test_any_text_gives_clean_distinct_spans(nlp, parts):
    text = " ".join(parts)
    doc = nlp(text)
    stored = [triplet[:2] for triplet in read_stored(doc)]
    assert len(set(stored)) == len(stored)
    for triplet in doc._.triplets:
        for span in (triplet.aspect, triplet.opinion):
            assert text[span.start_char : span.end_char] == span.text == span.text.strip()


@pytest.mark.parametrize("batch_size", [1, 3, 1000])
def test_batching_changes_nothing(nlp, batch_size):
    docs = list(nlp.pipe(TEXTS * 60, batch_size=batch_size))
    assert [words(doc) for doc in docs] == GOLD * 60
    assert_same(docs[:6], map(nlp, TEXTS))


def test_threads(nlp):
    with ThreadPoolExecutor(4) as pool:
        assert_same(pool.map(nlp, TEXTS * 8), map(nlp, TEXTS * 8))


def test_processes_offline_from_a_moved_folder(folder, tmp_path):
    """Also: nothing imports the plugin, opens a connection, unpickles or writes a file."""
    shutil.copytree(folder, tmp_path / "moved")
    config = tmp_path / "moved" / "config.cfg"
    config.write_text(config.read_text().replace('name = "', 'name = "gone'))
    (tmp_path / "cwd").mkdir()
    (tmp_path / "main.py").write_text(f"""
import json, multiprocessing, sys
import spacy

def watch(event, args):
    assert event != "socket.connect" and not (loading and event == "pickle.find_class"), event

if __name__ == "__main__":
    spacy.blank("en")
    loading = True
    sys.addaudithook(watch)
    nlp = spacy.load("../moved")
    loading = False
    list(nlp.pipe({TEXTS!r} * 50))
    for method in set(multiprocessing.get_all_start_methods()) & {{"fork", "spawn"}}:
        multiprocessing.set_start_method(method, force=True)
        docs = nlp.pipe({TEXTS!r}, n_process=2, batch_size=2)
        found = [[(t.aspect, t.opinion, t.polarity) for t in d._.triplets] for d in docs]
        print(json.dumps(found, default=str))
""")
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "2"}
    printed = subprocess.check_output(
        [sys.executable, "../main.py"],
        cwd=tmp_path / "cwd",
        env=environment,
        text=True,
        timeout=200,
    )
    assert set(printed.splitlines()) == {json.dumps(GOLD)}
    assert not list((tmp_path / "cwd").iterdir())


def test_sourcing_and_pickling(nlp):
    other = spacy.blank("en")
    other.add_pipe("sentencizer")
    other.add_pipe("aste", source=nlp)
    for copy in (other, pickle.loads(pickle.dumps(nlp))):
        assert [words(doc) for doc in copy.pipe(TEXTS)] == GOLD


def test_evaluate(nlp):
    scores = nlp.evaluate(examples(nlp))
    assert scores["aste_f"] == scores["aste_aspect_candidates_r"] == 1


def test_the_threshold_can_be_set_on_loading(folder):
    loose, strict = (
        spacy.load(folder, config={"components.aste.threshold": t}) for t in (0.0, 1.0)
    )
    assert len(loose(TEXTS[-1])._.triplets) > 0
    assert strict(TEXTS[0])._.triplets == []


def test_training_resumes_from_the_saved_weights(folder):
    nlp = spacy.load(folder)
    optimizer = nlp.resume_training()
    loss = nlp.update(examples(nlp), sgd=optimizer)["aste"]
    assert 0 < loss < 0.5
    assert [words(doc) for doc in nlp.pipe(TEXTS)] == GOLD


@pytest.mark.parametrize("damage", ["cut", "delete", "newer"])
def test_a_damaged_folder_gives_a_clear_error(folder, tmp_path, damage):
    shutil.copytree(folder, tmp_path / "model")
    largest = max((tmp_path / "model" / "aste").iterdir(), key=lambda path: path.stat().st_size)
    if damage == "cut":
        largest.write_bytes(largest.read_bytes()[:1000])
    elif damage == "delete":
        largest.unlink()
    else:
        largest.with_name("network.json").write_text('{"format": 99}')
    with pytest.raises(ValueError, match="saved aste model cannot be read"):
        spacy.load(tmp_path / "model")


def test_no_weights_gives_a_clear_error(tmp_path):
    untrained(TOK2VEC).to_disk(tmp_path)
    with pytest.raises(ValueError, match="no weights yet"):
        spacy.load(tmp_path)("Nice lid")


def test_update_with_no_triplets_or_no_annotation(tiny_bert):
    nlp = fit(untrained(transformer(tiny_bert)), steps=0)
    assert 0 < nlp.update(examples(nlp, LABELLED[-1:]))["aste"] < math.inf
    assert nlp.update([Example(nlp.make_doc("Nice lid"), nlp.make_doc("Nice lid"))])["aste"] == 0


def test_each_triplet_is_learned_or_counted(trained):
    wide = " ".join(["good"] * 15)
    labelled = [
        ("We opened the box " * 200 + "The pump is noisy.", [("pump", "noisy", "NEG")]),
        (f"The lid is {wide}", [("lid", wide, "POS")]),
    ]
    unusable, data = Counter(), examples(trained, labelled)
    pipe = trained.get_pipe("aste")
    taught = [
        (s.words[t.aspect[0]]) for e in data for s, gold in pipe.lessons(e, unusable) for t in gold
    ]
    assert set(taught) == {"pump"}
    assert unusable == {"a term wider than 8 words": 1}
    assert trained.evaluate(data[1:] + examples(trained, LABELLED[:1]))["aste_r"] == 0.5


def test_an_update_without_labels_leaves_the_model_alone(folder):
    nlp = spacy.load(folder)
    saved = nlp.get_pipe("aste").to_bytes()
    nlp.update([Example(nlp.make_doc("Nice lid"), nlp.make_doc("Nice lid"))])
    assert nlp.get_pipe("aste").to_bytes() == saved


def test_finished_docs_come_out_before_the_input_fails(nlp):
    def texts():
        yield from TEXTS[:1] * 130
        raise OSError("cut off")

    docs = []
    with pytest.raises(OSError, match="cut off"):
        for doc in nlp.pipe(texts(), batch_size=128):
            docs.append(doc)
    assert len(docs) == 128

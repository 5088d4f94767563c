"""The aspect components in a spaCy developer's hands, alone and together."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from conftest import LABELLED, TEXTS, TOK2VEC, examples, fit, gold_doc, untrained, words
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import get_current_ops, use_ops

from spacy_aste.loading import own_pipes
from spacy_aste.training.setup import load_config

ASPECTS = [[(aspect, polarity) for aspect, _, polarity in gold] for _, gold in LABELLED]


def aspects(docs):
    return [[(span.text, span.label_) for span in doc.spans["aspects"]] for doc in docs]


@pytest.fixture(scope="module")
def both(tiny_bert):
    """An extractor and a classifier, with their defaults but for the encoder."""
    nlp = spacy.blank("en")
    for factory in ("aspect_extractor", "aspect_classifier"):
        model = {"encoder": {"name": str(tiny_bert)}, "encoder_rate": 0.5}
        nlp.add_pipe(factory, config={"model": model})
    return fit(nlp, steps=60)


@pytest.fixture(scope="module")
def folder(both, tmp_path_factory):
    both.to_disk(path := tmp_path_factory.mktemp("both"))
    return path


def test_they_learn_and_are_scored_together(both):
    scores = both.evaluate(examples(both))
    assert scores["aspect_f"] == scores["polarity_acc"] == 1


def test_pickling_threads_and_processes(both):
    assert aspects(pickle.loads(pickle.dumps(both)).pipe(TEXTS)) == ASPECTS
    with ThreadPoolExecutor(4) as pool:
        assert aspects(pool.map(both, TEXTS * 4)) == ASPECTS * 4
    assert aspects(both.pipe(TEXTS, n_process=2, batch_size=2)) == ASPECTS


def test_quantize_converts_each(run, folder):
    run(f"quantize {folder} -o fast")
    nlp = spacy.load("fast")
    assert [pipe.model.network.is_int8 for pipe in own_pipes(nlp)] == [True, True]
    assert aspects(nlp.pipe(TEXTS)) == ASPECTS


def test_distill_refuses_aspect_models(run, folder, trained_folder):
    assert "teacher is an aspect_extractor" in run(f"distill data.txt --teacher {folder} -o out")
    message = run(f"distill data.txt --teacher {trained_folder} --config context_pair -o out")
    assert "student is an aspect_classifier" in message


def planned(components, docs, folder, frozen=()):
    """A shipped config with other components, and these Docs as its data."""
    DocBin(docs=docs).to_disk(path := folder / "data.spacy")
    config = load_config("lcf_atepc", {"paths.train": str(path), "paths.dev": str(path)})
    config["components"], config["nlp"]["pipeline"] = components, list(components)
    config["training"].update(max_steps=3, frozen_components=list(frozen))
    return config


def test_a_sourced_extractor_goes_on_learning_from_aspects(both, folder, tmp_path):
    config = planned({"aspect_extractor": {"source": str(folder)}}, both.pipe(TEXTS), tmp_path)
    nlp, _ = train(init_nlp(config))
    assert nlp.get_pipe("aspect_extractor").sentences_seen


def test_triplets_reach_an_aste_that_comes_second(both, tmp_path):
    components = {
        "aspect_extractor": both.config["components"]["aspect_extractor"],
        "aste": untrained(TOK2VEC).config["components"]["aste"],
    }
    docs = [gold_doc(both, *row) for row in LABELLED]
    nlp, _ = train(init_nlp(planned(components, docs, tmp_path)))
    assert all(pipe.sentences_seen for pipe in own_pipes(nlp))


def test_a_classifier_learns_behind_a_frozen_aste(run, both, trained_folder, tmp_path):
    components = {
        "aste": {"source": str(trained_folder)},
        "aspect_classifier": both.config["components"]["aspect_classifier"],
    }
    config = planned(components, both.pipe(TEXTS), tmp_path, frozen=["aste"])
    config.to_disk("own.cfg")
    assert "python -m spacy train" in run("train data.spacy --config own.cfg -o out")
    nlp, _ = train(init_nlp(config))
    assert [bool(pipe.sentences_seen) for pipe in own_pipes(nlp)] == [False, True]
    assert words(nlp(TEXTS[0])) == LABELLED[0][1]


def test_a_tok2vec_keeps_thincs_backend_in_the_thread_of_a_backward_pass():
    """On a GPU, torch has such a thread."""
    nlp, seen = untrained(TOK2VEC), []
    nlp.initialize()
    encoder = own_pipes(nlp)[0].model.network.encoder.train()
    layer = encoder.layer
    encoder.layer = lambda docs, is_train: (
        layer.predict(docs),
        lambda gradients: seen.append(get_current_ops()),
    )
    with use_ops("numpy"), ThreadPoolExecutor(1) as pool:
        pool.submit(encoder([["good", "food"]]).sum().backward).result()
        assert seen == [get_current_ops()]

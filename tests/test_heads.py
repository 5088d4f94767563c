"""What the head of every shipped config must do."""

import itertools

import pytest
import spacy
from conftest import LABELLED, TEXTS, fit, gold_doc, tiny_pipeline

from spacy_aste.components import AspectClassifier
from spacy_aste.heads.base import WordTriplet
from spacy_aste.loading import aste_pipe
from spacy_aste.networks.quantize import quantize
from spacy_aste.training.setup import CONFIGS

NAMES = [
    "span_small",
    *(p.stem for p in sorted(CONFIGS.glob("*.cfg")) if 'Head.v1"\nname' in p.read_text()),
]


@pytest.fixture(scope="module", params=NAMES)
def learned(request):
    return fit(tiny_pipeline(request.param, request), steps=120)


def questions(nlp):
    return [aste_pipe(nlp).question(gold_doc(nlp, *row), nlp) for row in LABELLED]


def labels(nlp, docs):
    pipe = aste_pipe(nlp)
    return [sorted(label.key(pipe.head.parts) for label in pipe.read(doc)) for doc in docs]


def scores(nlp, docs):
    return [label.score for doc in docs for label in aste_pipe(nlp).read(doc)]


def gold(nlp):
    return labels(nlp, [gold_doc(nlp, *row) for row in LABELLED])


def test_it_learns_a_tiny_set(learned):
    assert labels(learned, learned.pipe(questions(learned))) == gold(learned)


def test_it_survives_saving(learned, tmp_path):
    learned.to_disk(tmp_path)
    expected = scores(learned, learned.pipe(questions(learned)))
    from_bytes = spacy.util.load_model_from_config(learned.config).from_bytes(learned.to_bytes())
    for nlp in (spacy.load(tmp_path), from_bytes):
        docs = list(nlp.pipe(questions(nlp)))
        assert labels(nlp, docs) == gold(nlp)
        assert scores(nlp, docs) == pytest.approx(expected, abs=1e-5)


def test_a_result_does_not_depend_on_its_batch(learned):
    together = scores(learned, learned.pipe(questions(learned)))
    assert scores(learned, map(learned, questions(learned))) == pytest.approx(together, abs=1e-3)


def test_its_int8_form_agrees_and_can_go_on_learning(learned, tmp_path):
    learned.to_disk(tmp_path / "float")
    nlp = spacy.load(tmp_path / "float")
    quantize(aste_pipe(nlp).model)
    nlp.to_disk(tmp_path / "int8")
    nlp = spacy.load(tmp_path / "int8")
    assert aste_pipe(nlp).model.network.is_int8
    assert labels(nlp, nlp.pipe(questions(nlp))) == gold(nlp)
    assert not aste_pipe(nlp).model.in_torch().is_int8
    assert labels(nlp, nlp.pipe(questions(nlp))) == gold(nlp)


def test_odd_texts_give_labels_inside_the_text(learned):
    pipe = aste_pipe(learned)
    run_on = " ".join(itertools.islice(itertools.cycle(TEXTS[1].split()), 210))
    texts = ["", " \n", "!!!", "pasta", "👍🏽 [SEP] </s> 水水", "zq" * 2000, run_on]
    docs = [learned.make_doc(text) for text in texts]
    if isinstance(pipe, AspectClassifier):
        for doc in docs:
            doc.spans["aspects"] = [doc[i : i + 1] for i in range(0, len(doc), 40)]
    for text, doc in zip(texts, learned.pipe(docs), strict=True):
        found = pipe.read(doc)
        assert doc.text == text and len({label.key() for label in found}) == len(found)
        assert all(0 <= t.score <= 1 and t.extent[1] <= len(text) for t in found)


@pytest.mark.parametrize("name", ["lcf_atepc", "softproto", "emc_gcn"])
def test_overlapping_labels_that_a_head_cannot_hold_are_counted(name, request):
    head = aste_pipe(fit(tiny_pipeline(name, request), steps=0)).head
    apart = [WordTriplet((0, 1), (4, 4), 0, 1.0), WordTriplet((2, 2), (4, 4), 0, 1.0)]
    assert head.clashes(apart) == 0
    assert head.clashes([*apart, WordTriplet((1, 1), (4, 4), 0, 1.0)]) == 1

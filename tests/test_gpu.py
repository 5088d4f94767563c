"""The CUDA path. These tests need a GPU and CuPy."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from conftest import LABELLED, TEXTS, TOK2VEC, fit, untrained, words
from test_heads import NAMES, gold, labels, questions, tiny_pipeline
from thinc.api import set_gpu_allocator, use_ops

from spacy_aste.loading import aste_pipe
from spacy_aste.networks.quantize import quantize

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

ON_CPU = """
import json, sys, spacy, torch
from test_heads import labels, questions
assert not torch.cuda.is_available()
nlp = spacy.load(sys.argv[1])
print(json.dumps(labels(nlp, nlp.pipe(questions(nlp)))))
"""


@pytest.fixture(autouse=True)
def gpu():
    with use_ops("cupy"):
        yield


@pytest.mark.parametrize("name", NAMES)
def test_a_model_trained_on_a_gpu_gives_the_same_on_a_cpu(name, request, tmp_path):
    nlp = fit(tiny_pipeline(name, request), steps=120)
    assert aste_pipe(nlp).model.network.device.type == "cuda"
    assert labels(nlp, nlp.pipe(questions(nlp))) == gold(nlp)
    nlp.to_disk(tmp_path)
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-c", ON_CPU, tmp_path]
    printed = subprocess.check_output(command, env=hidden, cwd=os.path.dirname(__file__))
    assert json.loads(printed) == json.loads(json.dumps(gold(nlp)))
    quantize(aste_pipe(nlp).model)
    assert labels(nlp, nlp.pipe(questions(nlp))) == gold(nlp)
    with ThreadPoolExecutor(2) as pool:  # where Thinc's default is the CPU
        assert labels(nlp, pool.map(nlp, questions(nlp))) == gold(nlp)


def test_a_tok2vec_encoder_learns():
    set_gpu_allocator("pytorch")  # as in the configs
    nlp = fit(untrained(TOK2VEC))
    assert [words(doc) for doc in nlp.pipe(TEXTS)] == [triplets for _, triplets in LABELLED]


def test_the_bundled_model_runs_and_fine_tunes():
    nlp = spacy.blank("en")
    nlp.add_pipe("aste")
    assert words(nlp("The pasta was delicious.")) == [("pasta", "delicious", "POS")]
    assert aste_pipe(fit(nlp, steps=1)).model.network.device.type == "cuda"

import re

import pytest
import spacy
import torch
from hypothesis import settings
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import Adam
from transformers import BertConfig, BertModel, BertTokenizer

from spacy_aste import Triplet

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
torch.set_num_threads(1)

LABELLED = [
    ("The pasta was tasty.", [("pasta", "tasty", "POS")]),
    ("The battery life is poor", [("battery life", "poor", "NEG")]),
    ("Rude staff, but a lovely view.", [("staff", "Rude", "NEG"), ("view", "lovely", "POS")]),
    ("The soup was okay.", [("soup", "okay", "NEU")]),
    (
        "The screen and the keys are not good.",
        [("screen", "not good", "NEG"), ("keys", "not good", "NEG")],
    ),
    ("It came today.", []),
]
TEXTS = [text for text, _ in LABELLED]
TOK2VEC = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": 32,
    "depth": 2,
    "embed_size": 200,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": False,
    "pretrained_vectors": None,
}


def words(doc):
    """A Doc's triplets as plain strings."""
    return [(t.aspect and t.aspect.text, t.opinion.text, t.polarity) for t in doc._.triplets]


def gold_doc(nlp, text, triplets):
    doc = nlp.make_doc(text)

    def span(term):
        return term and doc.char_span(text.index(term), text.index(term) + len(term))

    doc._.triplets = [Triplet(span(a), span(o), polarity) for a, o, polarity in triplets]
    return doc


def examples(nlp, labelled=LABELLED):
    return [Example(nlp.make_doc(text), gold_doc(nlp, text, gold)) for text, gold in labelled]


def transformer(folder):
    return {
        "@architectures": "spacy-transformers.TransformerModel.v3",
        "name": str(folder),
        "get_spans": {"@span_getters": "spacy-transformers.doc_spans.v1"},
    }


def untrained(encoder, head=None, **model):
    nlp = spacy.blank("en")
    head = {
        "@architectures": "spacy_aste.SpanHead.v1",
        "hidden": 64,
        "dropout": 0.0,
        **(head or {}),
    }
    model = {"@architectures": "spacy_aste.Model.v1", "encoder": encoder, "head": head, **model}
    nlp.add_pipe("aste", config={"model": {"encoder_rate": 0.5, **model}})
    return nlp


def fit(nlp, labelled=LABELLED, steps=80):
    fix_random_seed(0)
    data = examples(nlp, labelled)
    nlp.initialize(lambda: data)
    optimizer = Adam(0.005)
    for _ in range(steps):
        nlp.update(data, sgd=optimizer)
    return nlp


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a one-layer encoder with random weights."""
    folder = tmp_path_factory.mktemp("bert")
    vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "z", "##q", "##z", "[", "]", "sep", "?"]
    vocab += sorted(set(re.findall(r"\w+|[.,]", " ".join(TEXTS).lower())))
    BertTokenizer({piece: i for i, piece in enumerate(vocab)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(vocab), num_hidden_layers=1, **shape)).save_pretrained(
        folder
    )
    return folder


@pytest.fixture(scope="session")
def trained(tiny_bert):
    """A pipeline that knows LABELLED by heart. Tests must not change it."""
    return fit(untrained(transformer(tiny_bert)))


@pytest.fixture(scope="session")
def trained_folder(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    trained.to_disk(folder)
    return folder

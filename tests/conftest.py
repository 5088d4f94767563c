import re
import sys
from pathlib import Path

import pytest
import spacy
import torch
from hypothesis import settings
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import Adam
from transformers import BertConfig, BertModel, BertTokenizer, T5Config, T5Model, T5Tokenizer

from spacy_aste import Triplet
from spacy_aste.cli import main
from spacy_aste.training.setup import component, component_name, load_config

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
LINES = [
    "The pasta was tasty .####[([1], [3], 'POS')]",
    "The battery life is poor####[([1, 2], [4], 'NEG')]",
    "The soup was okay .####[([1], [3], 'NEU')]",
    "It came today .####[]",
]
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


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in a scratch folder. Return what it printed, or its error message."""
    monkeypatch.chdir(tmp_path)
    Path("data.txt").write_text("\n".join(LINES))

    def run(command):
        monkeypatch.setattr(sys, "argv", ["spacy-aste", *command.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or capsys.readouterr().out

    return run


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
def tiny_t5(tmp_path_factory):
    """The folder of a T5 model with random weights, and two layers in its decoder."""
    folder = tmp_path_factory.mktemp("t5")
    known = {*re.findall(r"\w+|[.,]", " ".join(TEXTS)), "true", "false", "positive", "negative"}
    vocab = ["<pad>", "</s>", "<unk>", "▁", "z", "q", "?", "|", *(f"▁{x}" for x in sorted(known))]
    T5Tokenizer(vocab=[(piece, -1.0) for piece in vocab], extra_ids=0).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"d_model": 32, "d_kv": 4, "d_ff": 128, "num_heads": 8, "num_decoder_layers": 2}
    config = T5Config(vocab_size=len(vocab), num_layers=1, dropout_rate=0.0, **shape)
    model = T5Model(config)
    positions = model.encoder.block[0].layer[0].SelfAttention.relative_attention_bias
    torch.nn.init.normal_(positions.weight, std=3)  # or it cannot tell equal words apart
    model.save_pretrained(folder)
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


@pytest.fixture(scope="session")
def tiny_parser(tmp_path_factory):
    """The folder of a pipeline that tags and parses, though not well."""
    nlp = spacy.blank("en")
    data = []
    for doc in nlp.pipe(TEXTS):
        rest = len(doc) - 2
        gold = {"heads": [1] * len(doc), "deps": ["det", "ROOT"] + ["dep"] * rest}
        data.append(Example.from_dict(doc, {**gold, "tags": ["DT", "NN"] + ["JJ"] * rest}))
    nlp.add_pipe(
        "tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": TOK2VEC}}
    )
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    fix_random_seed(0)
    nlp.initialize(lambda: data)
    nlp.update(data)
    folder = tmp_path_factory.mktemp("parser")
    nlp.to_disk(folder)
    return folder


def tiny_settings(name, request):
    """Overrides that put a shipped config on the tiny encoder and the tiny parser."""
    config = load_config(name, {})
    model, at = component(config)["model"], f"components.{component_name(config)}.model"
    is_t5 = "t5" in model["encoder"]["name"]
    settings = {
        f"{at}.encoder.name": str(request.getfixturevalue("tiny_t5" if is_t5 else "tiny_bert")),
        f"{at}.encoder_rate": 0.5,
        f"{at}.adversarial": 0.0,
    }
    if "parser" in model["head"].get("settings", {}):
        settings[f"{at}.head.settings.parser"] = str(request.getfixturevalue("tiny_parser"))
    return settings


def tiny_pipeline(name, request, **head_settings):
    """An untrained pipeline of a shipped config, small enough for a test."""
    config = load_config(name, tiny_settings(name, request))
    if head_settings:
        component(config)["model"]["head"]["settings"].update(head_settings)
    return spacy.util.load_model_from_config(config, auto_fill=True)

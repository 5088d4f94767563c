"""LCF-ATEPC, and the tagging that it shares with SoftProto."""

import itertools
import json
import shutil

import pytest
import spacy
import torch
from conftest import LABELLED, TEXTS, TOK2VEC, fit, tiny_pipeline, transformer
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertTokenizer
from typer.testing import CliRunner

from spacy_aste.cli import app
from spacy_aste.encoders.base import SEPARATOR, START, Encoder
from spacy_aste.errors import InputError
from spacy_aste.heads import head_settings
from spacy_aste.heads.base import IMPLICIT, NO_POLARITY, Passage, WordTriplet
from spacy_aste.heads.lcf_atepc import LcfAtepcHead, LcfAtepcSettings, focus_weights
from spacy_aste.layers.tagging import (
    BEGIN,
    INSIDE,
    OUTSIDE,
    likeliest_tags,
    tagged_aspects,
    tags_of,
)

GOLD = [[(aspect, polarity) for aspect, _, polarity in triplets] for _, triplets in LABELLED]
FOCUSES = ["cdm", "cdw", "fusion", "none"]


class Lookup(Encoder):
    """Gives each word a fixed vector, and keeps what it was asked."""

    width = 16

    def __init__(self):
        super().__init__()
        self.calls = []

    def forward(self, batch):
        self.calls.append(batch)
        rows = [torch.stack([self.vector(word) for word in words]) for words in batch]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)

    def vector(self, word):
        return torch.randn(self.width, generator=torch.Generator().manual_seed(sum(word.encode())))


def new_head(**settings):
    torch.manual_seed(0)
    return LcfAtepcHead(Lookup.width, LcfAtepcSettings(hidden=16, **settings)).eval()


def label(first, last, polarity=0):
    return WordTriplet((first, last), IMPLICIT, polarity, 1.0)


def aspects(doc):
    return [(span.text, span.label_) for span in doc.spans["aspects"]]


@pytest.fixture(scope="module")
def extractor(request):
    return fit(tiny_pipeline("lcf_atepc", request, hidden=32))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 4)), max_size=5), st.integers(0, 2))
def test_gold_tags_decode_to_the_gold_aspects(steps, tail):
    gold, end = [], 0
    for gap, width in steps:
        gold.append((end + gap, end + gap + width - 1))
        end += gap + width
    length = max(1, end + tail)
    tags = [*tags_of(gold, length), INSIDE, BEGIN]  # the last two are padding
    logits = 30.0 * torch.eye(3)[tags]
    [found] = tagged_aspects(logits[None], [Passage(words=["a"] * length)])
    assert list(found) == gold and list(found.values()) == pytest.approx([1.0] * len(gold))


def test_of_overlapping_aspects_the_widest_is_tagged():
    assert tags_of([(0, 1), (1, 3), (2, 2)], 4) == [OUTSIDE, BEGIN, INSIDE, INSIDE]


@given(st.lists(st.tuples(*[st.integers(-9, 0)] * 3), min_size=1, max_size=5))
def test_the_tags_are_the_best_valid_path(words):
    totals = {
        path: sum(word[tag] for word, tag in zip(words, path, strict=True))
        for path in itertools.product(range(3), repeat=len(words))
        if (OUTSIDE, INSIDE) not in itertools.pairwise([OUTSIDE, *path])
    }
    assert totals[tuple(likeliest_tags(words))] == max(totals.values())


def test_an_aspects_probability_covers_its_tags_and_its_end():
    chances = torch.tensor([[[0.1, 0.8, 0.1], [0.2, 0.1, 0.7], [0.6, 0.1, 0.3]]])
    found = tagged_aspects(chances.log(), [Passage(words=["a"] * 3)])
    assert found == [{(0, 1): pytest.approx(0.8 * 0.7 * (1 - 0.3))}]


@given(st.integers(0, 9), st.integers(1, 5), st.integers(0, 9), st.integers(0, 6))
def test_focus_weights_follow_the_formula(first, width, tail, distance):
    n, centre = first + width + tail, first + (width - 1) / 2
    span = torch.tensor([[first, first + width - 1]])
    mask, weight = focus_weights(span, torch.tensor([n]), n, distance)[0].T.tolist()
    relative = [abs(i - centre) - width // 2 for i in range(n)]
    assert mask == [float(d <= distance) for d in relative]
    expected = [1.0 if d <= distance else (n - (d - distance)) / n for d in relative]
    assert weight == pytest.approx(expected)


@pytest.mark.parametrize("focus", FOCUSES)
@pytest.mark.parametrize("aspect_first", [False, True])
def test_the_focus_or_the_first_position_tells_aspects_apart(focus, aspect_first):
    head = new_head(focus=focus, aspect_first=aspect_first, distance=1)
    passage = Passage(words=list("abcdefgh"), aspects=[(0, 0), (7, 7)])
    one, other = head.predict(Lookup(), [passage], 0)[0].triplets
    assert (abs(one.score - other.score) > 1e-6) == (focus != "none" or aspect_first)


@pytest.mark.parametrize("focus", FOCUSES)
@pytest.mark.parametrize("aspect_input", [False, True])
def test_padding_changes_nothing_and_bfloat16_reaches_every_weight(focus, aspect_input):
    head = new_head(focus=focus, aspect_input=aspect_input, distance=1)
    batch = [Passage(words=list(text)) for text in ("abcde", "fghijklmn", "opqrstuvwxyz")]
    gold = [[label(0, 2)], [label(1, 1, 1), label(7, 8, 2)], []]
    alone = sum(head.loss(Lookup(), [p], [own]) for p, own in zip(batch, gold, strict=True))
    assert head.loss(Lookup(), batch, gold).item() == pytest.approx(alone.item(), rel=1e-5)
    with torch.autocast("cpu", torch.bfloat16):
        loss = head.train().loss(Lookup(), batch, gold)
    loss.backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in head.parameters())


def test_one_pass_serves_the_tagger_and_all_aspects():
    head, encoder, batch = new_head(), Lookup(), [Passage(words=list("abc"))]
    head.loss(encoder, batch, [[label(0, 0), label(2, 2)]])
    head.tagger.bias.data[BEGIN] = 9.0
    assert len(head.predict(encoder, batch, 0)[0].triplets) == 3
    assert encoder.calls == [[[START, *"abc"]]] * 2


def test_the_tagger_never_reads_the_aspect_input():
    head, encoder, words = new_head(aspect_input=True), Lookup(), list("abc")
    head.loss(encoder, [Passage(words=words)], [[label(1, 2)]])
    head.predict(encoder, [Passage(words=words, aspects=[(1, 2)])], 0)
    pair = [START, *words, SEPARATOR, "b", "c"]
    assert encoder.calls == [[[START, *words]], [pair], [pair]]


def test_a_score_covers_the_aspect_and_its_polarity():
    head, words = new_head(), ["a"]
    head.loss(Lookup(), [Passage(words=words)], [[label(0, 0)]])
    head.tagger.weight.data.zero_()
    head.tagger.bias.data = torch.tensor([0.3, 0.6, 0.1]).log()
    [found], [asked] = (
        head.predict(Lookup(), [Passage(words=words, aspects=known)], 0)[0].triplets
        for known in (None, [(0, 0)])
    )
    assert found == asked._replace(score=pytest.approx(0.6 * asked.score))


def test_aspects_without_polarity_teach_the_tagger_only():
    head, batch = new_head(), [Passage(words=list("abc"))]
    head.loss(Lookup(), batch, [[label(1, 1, NO_POLARITY)]]).backward()
    taught = {name for name, p in head.named_parameters() if p.grad is not None and p.grad.any()}
    assert taught == {"tagger.weight", "tagger.bias"}
    head.tagger.bias.data[BEGIN] = 9.0
    assert {t.polarity for t in head.predict(Lookup(), batch, 0)[0].triplets} == {NO_POLARITY}


@pytest.mark.parametrize("bad", [{"focus": "all"}, {"distance": -1}, {"attention_heads": 7}])
def test_a_wrong_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        head_settings("lcf_atepc", bad)


def test_an_extractors_folder_serves_a_classifier_that_saves_whole(extractor, tmp_path):
    assert [aspects(doc) for doc in extractor.pipe(TEXTS)] == GOLD
    extractor.to_disk(tmp_path / "source")
    nlp = spacy.blank("en")
    ruler = nlp.add_pipe("span_ruler", config={"spans_key": "aspects"})
    ruler.add_patterns([{"label": "ASPECT", "pattern": term} for term in ("staff", "soup")])
    path = str(tmp_path / "source" / "aspect_extractor")
    model = {"@architectures": "spacy_aste.Saved.v1", "path": path}
    nlp.add_pipe("aspect_classifier", config={"model": model})
    nlp.to_disk(tmp_path / "copy")
    shutil.rmtree(tmp_path / "source")
    spacy.load(tmp_path / "copy").to_disk(tmp_path / "again")
    for own in (nlp, spacy.load(tmp_path / "again")):
        found = [aspects(doc) for doc in own.pipe(TEXTS[2:])]
        assert found == [[("staff", "NEG")], [("soup", "NEU")], [], []]


@pytest.mark.parametrize("is_transformer", [True, False])
def test_it_learns_as_a_classifier(tiny_bert, is_transformer):
    nlp = spacy.blank("en")
    settings = {"hidden": 32, "aspect_input": is_transformer}
    head = {"@architectures": "spacy_aste.Head.v1", "name": "lcf_atepc", "settings": settings}
    encoder = transformer(tiny_bert) if is_transformer else TOK2VEC
    model = {"@architectures": "spacy_aste.Model.v1", "encoder": encoder, "head": head}
    nlp.add_pipe("aspect_classifier", config={"model": model})
    doc = fit(nlp, steps=40).make_doc(TEXTS[2])
    doc.spans["aspects"] = [doc[1:2], doc[6:7]]
    assert aspects(nlp(doc)) == GOLD[2]


def test_a_classifier_finds_aspects_only_once_it_has_learned_to(tiny_bert, tmp_path):
    nlp = spacy.blank("en")
    head = {"@architectures": "spacy_aste.Head.v1", "name": "lcf_atepc", "settings": {"hidden": 32}}
    model = {
        "@architectures": "spacy_aste.Model.v1",
        "encoder": transformer(tiny_bert),
        "head": head,
    }
    nlp.add_pipe("aspect_classifier", config={"model": model})
    fit(nlp, steps=1).to_disk(tmp_path)
    nlp = spacy.blank("en")
    model = {"@architectures": "spacy_aste.Saved.v1", "path": str(tmp_path / "aspect_classifier")}
    nlp.add_pipe("aspect_extractor", config={"model": model})
    with pytest.raises(InputError, match="only as an aspect_classifier"):
        nlp(TEXTS[2])
    assert aspects(fit(nlp)(TEXTS[2])) == GOLD[2]


CHINESE = [("屏幕很好", "屏幕", "positive"), ("电池太差", "电池", "negative")]
MIXED = [*CHINESE, ("wifi很好", "wifi", "positive"), ("The screen is poor.", "screen", "negative")]


@pytest.mark.parametrize(("lang", "rows"), [("zh", CHINESE), ("xx", MIXED)])
def test_the_config_trains_and_evaluates_chinese_and_mixed_text(lang, rows, tiny_bert, tmp_path):
    encoder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "?", "wifi", "screen", "poor", *"屏幕很好电池太差"]
    BertTokenizer({piece: i for i, piece in enumerate(vocab)}).save_pretrained(encoder)
    sentences = "".join(
        f'<sentence id="{i}"><text>{text}</text><aspectTerms><aspectTerm term="{term}" '
        f'polarity="{polarity}" from="{text.index(term)}" to="{text.index(term) + len(term)}"/>'
        "</aspectTerms></sentence>"
        for i, (text, term, polarity) in enumerate(rows)
    )
    data, scores = tmp_path / "data.xml", tmp_path / "scores.json"
    data.write_text(f"<sentences>{sentences}</sentences>", encoding="utf-8")
    for command in (
        f"train {data} --dev {data} --config lcf_atepc --lang {lang} --encoder {encoder} "
        f"-o {tmp_path}/out --set initialize.after_init.min_steps=40 "
        "--set training.optimizer.learn_rate.peak=0.005 "
        "--set components.aspect_extractor.model.adversarial=0.01",
        f"evaluate {data} --model {tmp_path}/out -o {scores}",
    ):
        assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code == 0
    result = json.loads(scores.read_text())
    assert [result[key] for key in ("aspect_f", "aspect_polarity_f", "polarity_acc")] == [1, 1, 1]
    nlp = spacy.load(tmp_path / "out" / "model-best")
    for text, term, polarity in rows:
        assert aspects(nlp(text)) == [(term, polarity[:3].upper())]

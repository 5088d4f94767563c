"""SoftProto and its language model."""

import json

import pytest
import spacy
import torch
from conftest import LABELLED, TEXTS, TOK2VEC, examples, fit, tiny_pipeline
from hypothesis import given
from hypothesis import strategies as st
from spacy.training import Example

from spacy_aste.errors import InputError
from spacy_aste.heads import head_settings
from spacy_aste.heads.base import Passage
from spacy_aste.layers.language_model import LanguageModel, vocabulary_of
from spacy_aste.loading import aste_pipe

GOLD = [[(aspect, "ASPECT") for aspect, _, _ in triplets] for _, triplets in LABELLED]
WORDS = ("the", "soup", "was", "good", "my", "screen", "is", "dim")


def aspects(nlp):
    return [[(s.text, s.label_) for s in doc.spans["aspects"]] for doc in nlp.pipe(TEXTS)]


@pytest.fixture(scope="module")
def language_model():
    torch.manual_seed(0)
    model = LanguageModel(WORDS, 16)
    model.fit([WORDS[:4], WORDS[4:], WORDS[4:6]] * 3, torch.randn(len(WORDS), 16), epochs=60)
    return model


@pytest.fixture(scope="module")
def learned(request):
    return fit(tiny_pipeline("softproto", request, top_k=2), steps=40)


def test_the_vocabulary_holds_the_commonest_words():
    text = [["The", "soup", "the"], ["soup", "the", "bhelpuri"]]
    assert vocabulary_of(text, 9) == ("the", "soup") and vocabulary_of(text, 1) == ("the",)
    assert vocabulary_of([["all", "new"]], 9) == ("all", "new")


def test_both_directions_propose_a_known_word_for_a_new_one(language_model):
    places, _ = language_model([["The", "bhelpuri", "was", "good"], ["my", "zq", "is", "dim"]], 1)
    assert [[WORDS[i] for i in row] for row in places[:, :, 1, 0]] == [["soup", "screen"]] * 2


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), st.data())
def test_a_direction_sees_only_its_side_of_a_word(language_model, words, data):
    i = data.draw(st.integers(0, len(words) - 1))
    _, shares = language_model([words, [*words[:i], "zq"], ["zq", *words[i + 1 :]], WORDS], 4)
    assert torch.allclose(shares[0, 0, i], shares[0, 1, i], atol=1e-5)
    assert torch.allclose(shares[1, 0, i], shares[1, 2, 0], atol=1e-5)


def test_a_prototype_is_the_weighted_mean_of_the_likeliest_words(learned):
    head, words = aste_pipe(learned).head, TEXTS[1].split()
    assert len(head.settings.vocabulary) > 2
    places, shares = head.language_model([words], len(head.settings.vocabulary))
    best = shares[..., :2] / shares[..., :2].sum(-1, keepdim=True)
    expected = (best[..., None] * head.vectors[places[..., :2]]).sum(-2).mean(0)
    assert torch.allclose(head.prototypes([words]), expected, atol=1e-5)


def test_it_gives_back_its_gold_aspects_and_the_language_model_stays_frozen(learned, request):
    assert aspects(learned) == GOLD
    before = aste_pipe(fit(tiny_pipeline("softproto", request), steps=0)).head.state_dict()
    after = aste_pipe(learned).head.state_dict()
    changed = {name.split(".")[0] for name in after if not torch.equal(before[name], after[name])}
    assert changed == {"gate", "tagger"}


def test_the_prototypes_reach_the_tagger(learned):
    head, width = aste_pipe(learned).head, aste_pipe(learned).head.width
    with torch.autocast("cpu", torch.bfloat16):
        losses = [
            head.loss(lambda _: torch.zeros(1, 2, width), [Passage(words=words)], [[]]).item()
            for words in (["the", "was"], ["was", "."])
        ]
    assert abs(losses[0] - losses[1]) > 1e-3


def test_without_prototypes_it_is_a_plain_tagger(request):
    nlp = fit(tiny_pipeline("softproto", request, prototypes=False), steps=40)
    assert aspects(nlp) == GOLD
    assert set(aste_pipe(nlp).head.state_dict()) == {"tagger.weight", "tagger.bias"}


def test_it_works_on_a_tok2vec_encoder():
    nlp = spacy.blank("en")
    head = {"@architectures": "spacy_aste.Head.v1", "name": "softproto"}
    model = {"@architectures": "spacy_aste.Model.v1", "encoder": TOK2VEC, "head": head}
    nlp.add_pipe("aspect_extractor", config={"model": model})
    assert aspects(fit(nlp, steps=40)) == GOLD


def test_outside_text_is_learned_and_not_needed_again(request, tmp_path):
    path = tmp_path / "reviews.txt"
    path.write_text("Lovely nachos! The nachos weren't cold.\nThey weren't.\n")
    nlp = fit(tiny_pipeline("softproto", request, outside_text=[str(path)]), steps=40)
    path.unlink()
    nlp.to_disk(tmp_path / "model")
    saved = json.loads((tmp_path / "model/aspect_extractor/network.json").read_text())["settings"]
    assert {"nachos", "n't", "lovely"} <= set(saved["vocabulary"]) and not saved["outside_text"]
    assert aspects(spacy.load(tmp_path / "model")) == GOLD


def test_missing_text_and_wrong_settings_are_named(request, tmp_path):
    path = tmp_path / "reviews.txt"
    nlp = tiny_pipeline("softproto", request, outside_text=[str(path)])
    with pytest.raises((InputError, OSError), match=r"reviews\.txt"):
        fit(nlp)
    path.write_text("!!!\n")
    with pytest.raises(InputError, match="holds no sentence"):
        fit(nlp)
    with pytest.raises(InputError, match="annotated examples"):
        tiny_pipeline("softproto", request).initialize()
    with pytest.raises(InputError, match="top_k"):
        head_settings("softproto", {"top_k": 0})


def test_rare_aspects_are_those_seen_three_times_at_most(request, tmp_path):
    pasta, _, _, soup, *_ = LABELLED
    fit(tiny_pipeline("softproto", request), [pasta] * 4 + [soup] * 3, steps=0).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    gold = [example.reference for example in examples(nlp, [pasta, soup])]

    def rare_f(found):
        docs = [nlp.make_doc(doc.text) for doc in gold]
        for doc in docs:
            doc.spans["aspects"] = [doc[1:2]] if doc[1].text == found else []
        return aste_pipe(nlp).score(list(map(Example, docs, gold)))["aspect_rare_f"]

    assert (rare_f("pasta"), rare_f("soup")) == (0, 1)

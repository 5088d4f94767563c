import csv
import json
import random
from dataclasses import replace

import pytest
import spacy
import torch
from conftest import LABELLED, TEXTS, fit, gold_doc, tiny_pipeline, tiny_settings
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin
from transformers import AutoModel, T5Config
from typer.testing import CliRunner

from spacy_aste.cli import app
from spacy_aste.errors import InputError
from spacy_aste.heads.base import IMPLICIT, NO_POLARITY, WordTriplet
from spacy_aste.layers.tagging import BEGIN, INSIDE, OUTSIDE
from spacy_aste.loading import aste_pipe, load_pipeline
from spacy_aste.networks.torch_network import TorchNetwork
from spacy_aste.pretraining import learning
from spacy_aste.pretraining.folder import RECORD, Checkpoint
from spacy_aste.pretraining.head import IGNORED, MultiTaskHead, word_targets
from spacy_aste.pretraining.ratings import TASKS, Rated, parse_tasks, read_rated
from spacy_aste.pretraining.weak_labels import RatedSentence, WeakLabeller
from spacy_aste.tables import Review
from spacy_aste.triplets import POLARITIES

POS, NEG = POLARITIES.index("POS"), POLARITIES.index("NEG")
PASTA, BATTERY, MIXED, SOUP, SCREEN, NOTHING = TEXTS
STARS = {PASTA: 5, BATTERY: 1, MIXED: 4, SOUP: 3, SCREEN: 2, NOTHING: 5}


def rated(*rows, tasks=(), **named):
    table = [Review(i, "Good.", fields) for i, fields in enumerate(rows)]
    return read_rated([("table", table)], tasks, named)


def reviews(*pairs):
    return [Rated(text, {"stars": stars - 1}) for text, stars in pairs]


def term_list(nlp, *terms):
    return [gold_doc(nlp, f"Nice {term}", [(term, "Nice", "POS")]) for term in terms]


def marked(lessons):
    """Each sentence's aspects, with their polarities."""
    return [
        {" ".join(s.words[t.aspect[0] : t.aspect[1] + 1]): t.polarity for t in aspects}
        for s, aspects in lessons
    ]


def lesson(text, aspects, review=0, **classes):
    sentence = RatedSentence(words=text.split(), review=review, classes=classes)
    return sentence, [WordTriplet(words, IMPLICIT, polarity, 1.0) for words, polarity in aspects]


def invoke(*arguments):
    result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def pretrain(tmp_path, tiny_bert, trained_folder):
    table = tmp_path / "reviews.csv"
    with table.open("w", newline="") as file:
        rows = [(text, stars, stars % 2, 0, 3) for text, stars in STARS.items()]
        csv.writer(file).writerows([("text", "Rating", "useful", "funny", "cool"), *rows])

    def run(output, *options, encoder=tiny_bert):
        models = ("--encoder", encoder, "--model", trained_folder)
        return invoke("pretrain", table, "-o", output, *models, *options)

    return run


@pytest.mark.parametrize(
    ("written", "stars"),
    [(1, 1), ("5.0", 5), ("2,5", 2), (3.5, 4), ("4/5", 4), ("2.0 out of 5 stars", 2)],
)
def test_stars_are_read_as_people_write_them(written, stars):
    assert rated({"Star Rating": written}) == ([Rated("Good.", {"stars": stars - 1})], ["stars"])


def test_unusable_ratings_are_skipped_and_counted(capsys):
    stars = [{"stars": value, "useful": 0} for value in (4, "", None, 0, 6, "nan", "4/10")]
    usable, _ = rated(*stars, {"stars": 4, "useful": -1})
    assert usable == [Rated("Good.", {"stars": 3, "useful": 0})]
    assert capsys.readouterr().out.splitlines() == [
        "table: 1 usable reviews of 8; stars from 'stars', useful from 'useful'",
        "  4 skipped: 'stars' is not a number from 1 to 5",
        "  2 skipped: 'stars' is missing",
        "  1 skipped: 'useful' is not a count",
    ]


def test_votes_give_the_classes_of_the_paper():
    votes = [(0, 0, 0), (7, 2, 0), (True, 0, 1), ("no", 4, 9)]
    rows = [{"stars": 3, "helpful_votes": u, "funny": f, "neat": c} for u, f, c in votes]
    usable, _ = rated(*rows, tasks=["useful", "funny-cool"], cool="Neat")
    classes = [(review.classes["useful"], review.classes["funny-cool"]) for review in usable]
    assert classes == [(0, 0), (1, 1), (1, 1), (0, 2)]


def test_useful_is_a_default_task_only_if_every_table_has_it():
    full = ("a", [Review(1, "Good.", {"stars": 5, "useful": 1})])
    bare = ("b", [Review(1, "Good.", {"rating": 5})])
    assert read_rated([full], [], {})[1] == ["stars", "useful"]
    assert read_rated([full, bare], [], {})[1] == ["stars"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "holds no reviews"),
        ([{"mark": 4}], {}, "was not found. Name it with --stars-column.*'mark'"),
        ([{"stars": 4, "score": 2}], {}, "could be 'stars' or 'score'"),
        ([{"stars": 4}], {"stars": "mark"}, "no column 'mark'"),
        ([{"stars": 4}], {"tasks": ["funny-cool"]}, "--funny-column"),
        ([{"stars": n} for n in range(1, 11)], {}, "5 values of 'stars' are over 5"),
        ([{"stars": "good"}], {}, "holds no review with"),
    ],
)
def test_unclear_tables_are_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        rated(*rows, **options)


def test_tasks_are_listed_with_commas_or_by_repeating_the_option():
    assert parse_tasks(["Useful, aspects", "stars,useful"]) == ["aspects", "stars", "useful"]
    with pytest.raises(InputError, match="no task 'mood'"):
        parse_tasks(["stars,mood"])


def test_a_sentence_is_kept_if_the_model_gives_a_term_the_polarity_of_the_stars(trained):
    terms = term_list(trained, "Pasta", "life", "battery life", "staff", "view")
    labeller = WeakLabeller(trained, terms)
    text = f"{MIXED} {PASTA}\n{NOTHING} nice pasta! {MIXED.upper()}"
    lessons = labeller.label(reviews((text, 1), (BATTERY, 2)))
    assert marked(lessons) == [{"staff": NEG, "view": NO_POLARITY}, {"battery life": NEG}]
    assert [(s.review, s.classes["stars"]) for s, _ in lessons] == [(0, 0), (1, 1)]
    assert labeller.dropped == {
        "the model does not agree": 1,
        "no aspect term": 1,
        "in the labelled data": 1,
        "repeated": 1,
    }


def test_without_labelled_data_the_aspects_are_the_models_own(trained):
    lessons = WeakLabeller(trained, []).label(reviews((MIXED, 5), (SOUP, 5), ("\ud83d", 5)))
    assert marked(lessons) == [{"staff": NO_POLARITY, "view": POS}]


def test_the_cap_counts_kept_sentences(trained):
    given = reviews((NOTHING, 5), (SOUP, 1), (PASTA, 5), (BATTERY, 1), (MIXED, 5))
    assert marked(WeakLabeller(trained, []).label(given, 2)) == [
        {"pasta": POS},
        {"battery life": NEG},
    ]


def test_a_classifier_is_asked_about_the_listed_terms(request):
    nlp = tiny_pipeline("context_pair", request)
    labelled = [(text, gold) for text, gold in LABELLED if gold]
    fit(nlp, labelled)
    labeller = WeakLabeller(nlp, term_list(nlp, "pasta", "staff", "view"))
    lessons = labeller.label(reviews((MIXED, 4), (PASTA, 1)))
    assert marked(lessons) == [{"staff": NO_POLARITY, "view": POS}]
    with pytest.raises(InputError, match="Give them with --labelled"):
        WeakLabeller(nlp, [])


def test_a_model_without_polarity_has_to_agree_only_on_the_aspect(trained, monkeypatch):
    monkeypatch.setattr(type(aste_pipe(trained).head), "parts", ("aspect", "opinion"))
    labeller = WeakLabeller(trained, term_list(trained, "pasta", "today"))
    assert marked(labeller.label(reviews((PASTA, 1), (NOTHING, 1)))) == [{"pasta": NEG}]


def test_words_of_a_disputed_aspect_are_tagged_and_teach_no_polarity():
    batch, gold = zip(
        lesson("a b c d", [((0, 1), NEG), ((3, 3), NO_POLARITY)]),
        lesson("a b", [((1, 1), POS)]),
        strict=True,
    )
    assert word_targets("aspects", batch, gold).tolist() == [
        [BEGIN, INSIDE, OUTSIDE, BEGIN],
        [OUTSIDE, BEGIN, IGNORED, IGNORED],
    ]
    assert word_targets("polarity", batch, gold).tolist() == [
        [1 + NEG, 1 + NEG, OUTSIDE, IGNORED],
        [OUTSIDE, 1 + POS, IGNORED, IGNORED],
    ]


def test_all_tasks_are_learned_with_one_encoder_pass_a_step(tiny_bert):
    lessons = [
        lesson("the pasta was tasty", [((1, 1), POS)], stars=4, useful=0, **{"funny-cool": 2}),
        lesson("poor battery life", [((1, 2), NEG)], stars=0, useful=1, **{"funny-cool": 0}),
    ]
    torch.manual_seed(0)
    encoder, passes = Checkpoint(str(tiny_bert)).encoder, []
    network = TorchNetwork(encoder, MultiTaskHead(encoder.width, list(TASKS)))
    encoder.register_forward_hook(lambda *_: passes.append(1))
    learning.learn(network, lessons, epochs=60, rate=0.005, seed=0)
    assert len(passes) == 60
    scores = learning.score(network, lessons)
    assert {task: score.accuracy for task, score in scores.items()} == dict.fromkeys(TASKS, 1)
    assert [scores[task].baseline for task in ("aspects", "polarity")] == [4 / 7, 2 / 3]


@given(st.lists(st.integers(1, 99), max_size=200), st.integers())
def test_batches_hold_each_sentence_once_and_group_lengths(sizes, seed):
    made = learning.batches(sizes, random.Random(seed))
    assert sorted(i for batch in made for i in batch) == list(range(len(sizes)))
    assert all(len(batch) <= learning.BATCH for batch in made)
    by_size = sorted([sizes[i] for i in batch] for batch in made)
    assert sum(sorted(by_size, key=lambda x: (x[0], x[-1])), []) == sorted(sizes)


@given(st.lists(st.integers(0, 60)).filter(lambda x: len(set(x)) > 1), st.integers())
def test_no_review_is_both_learned_and_held_out(numbers, seed):
    sentence, aspects = lesson("a", [])
    parts = learning.hold_out([(replace(sentence, review=n), aspects) for n in numbers], seed)
    learned, held = ([s.review for s, _ in part] for part in parts)
    assert learned and held and set(learned).isdisjoint(held)
    assert sorted(learned + held) == sorted(numbers)


def test_train_starts_from_the_pretrained_encoder(pretrain, tmp_path, tiny_bert, request):
    folder = tmp_path / "encoder"
    printed = pretrain(folder, "--tasks", ",".join(TASKS), "--rate", 0.01)
    assert "Kept 5 of 6 sentences" in printed
    assert json.loads((folder / RECORD).read_text())["scores"].keys() == TASKS.keys()
    before, after = (AutoModel.from_pretrained(f).state_dict() for f in (tiny_bert, folder))
    key = "encoder.layer.0.output.dense.weight"
    assert not torch.allclose(before[key], after[key], atol=1e-3)
    assert torch.equal(before["pooler.dense.weight"], after["pooler.dense.weight"])

    nlp, data = spacy.blank("en"), tmp_path / "gold.spacy"
    DocBin(docs=[gold_doc(nlp, *pair) for pair in LABELLED]).to_disk(data)
    frozen = {key: 0 for key in tiny_settings("context_pair", request) if "encoder_rate" in key}
    settings = [f"--set={k}={v}" for k, v in {**frozen, "training.max_steps": 2}.items()]
    config = ("--config", "context_pair", "--encoder", folder)
    invoke("train", data, "--dev", data, *config, *settings, "-o", tmp_path / "model")
    encoder = aste_pipe(load_pipeline(tmp_path / "model")).model.network.encoder
    assert torch.equal(encoder.transformer.state_dict()[key], after[key])


def test_a_seed_gives_the_same_weights_and_a_rerun_replaces_its_result(pretrain, tmp_path):
    weights = []
    for seed in (1, 2, 1):
        pretrain(tmp_path / "encoder", "--seed", seed)
        weights.append((tmp_path / "encoder" / "model.safetensors").read_bytes())
    assert weights[0] == weights[2] != weights[1]


def test_other_files_are_never_replaced(pretrain, tmp_path):
    folder = tmp_path / "encoder"
    pretrain(folder)
    with pytest.raises(InputError, match="would overwrite the input"):
        pretrain(folder, encoder=folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="notes.txt was not written by pretrain"):
        pretrain(folder)
    with pytest.raises(InputError, match="is a file"):
        pretrain(folder / "notes.txt")
    assert (folder / "notes.txt").read_text() == "mine"
    (folder / "notes.txt").unlink()
    (folder / RECORD).unlink()  # now it is any Hugging Face model
    with pytest.raises(InputError, match="was not written by pretrain"):
        pretrain(folder)


def test_a_refused_run_leaves_nothing_behind(pretrain, tmp_path):
    T5Config().save_pretrained(tmp_path / "t5")
    (tmp_path / "empty").mkdir()
    before, output = sorted(tmp_path.iterdir()), tmp_path / "encoder"
    with pytest.raises(InputError, match="seq2path"):
        pretrain(output, encoder=tmp_path / "t5")
    with pytest.raises(InputError, match="cannot be loaded"):
        pretrain(output, encoder=tmp_path / "empty")
    with pytest.raises(InputError, match="too few"):
        pretrain(output, "--max-sentences", 1)
    with pytest.raises(InputError, match="--rate"):
        pretrain(output, "--rate", 0)
    assert sorted(tmp_path.iterdir()) == before

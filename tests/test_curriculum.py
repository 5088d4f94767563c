from pathlib import Path

import pytest
import spacy
from conftest import TOK2VEC, gold_doc
from spacy.cli.debug_config import debug_config
from spacy.cli.train import train
from spacy.tokens import DocBin

from spacy_aste.components.aste import TripletExtractor
from spacy_aste.errors import InputError
from spacy_aste.registry import make_curriculum
from spacy_aste.training.curriculum import Curriculum
from spacy_aste.training.setup import CONFIGS, load_config

SMALL = CONFIGS / "span_small.cfg"
SAMPLE = Path(__file__).parents[1] / "assets" / "sample" / "dev.txt"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run spaCy's own train command, and return the sentence lengths of each batch."""
    batches, update = [], TripletExtractor.update

    def watch(self, examples, **kwargs):
        batches.append([len(example) for example in examples])
        return update(self, examples, **kwargs)

    def run(lengths, **overrides):
        nlp = spacy.blank("en")
        texts = ["good food" + " yes" * (length - 2) for length in lengths]
        docs = [gold_doc(nlp, text, [("food", "good", "POS")]) for text in texts]
        DocBin(docs=docs).to_disk(tmp_path / "data.spacy")
        settings = {
            "paths.train": str(tmp_path / "data.spacy"),
            "paths.dev": str(tmp_path / "data.spacy"),
            "components.aste.model.encoder": TOK2VEC,
            "components.aste.model.adversarial": 0.0,
            "training.batcher.size": 4,
            "initialize.after_init.epochs": 5,
            "initialize.after_init.min_steps": 40,
        }
        train(SMALL, tmp_path / "out", overrides=settings | overrides)
        return batches

    monkeypatch.setattr(TripletExtractor, "update", watch)
    return run


def test_short_sentences_come_first_and_each_stage_is_added(run, capsys):
    batches = run([5, 15, 25] * 16, **{"corpora.train.stage_share": 0.2})
    stages = [batches[:12], batches[12:24], batches[24:]]
    assert [{n for batch in stage for n in batch} for stage in stages] == [
        {5},
        {5, 15},
        {5, 15, 25},
    ]
    assert all(len(set(batch)) == 1 for batch in batches)
    assert len(batches) == 5 * 48 / 4 + 1
    log = capsys.readouterr().out
    assert "stage 2 of 3, from step 12: 32 sentences of under 20 words" in log


def test_a_converged_loss_ends_a_stage_early(run):
    settings = {"corpora.train.stage_share": 0.4, "corpora.train.tolerance": 1.0}
    batches = run([5, 15, 25] * 16, **settings)
    assert {n for batch in batches[:12] for n in batch} == {5}
    assert {n for batch in batches[12:20] for n in batch} == {5, 15}


def test_switched_off(run):
    batches = run([5, 15, 25] * 16, **{"corpora.train.enabled": False})
    assert {n for batch in batches[:12] for n in batch} == {5, 15, 25}


def test_empty_stages_are_skipped_and_the_result_resumes(run, tmp_path):
    assert len(run([25] * 8)) == 41
    assert spacy.load(tmp_path / "out" / "model-best").resume_training().learn_rate == 0


@pytest.mark.parametrize(
    "key, value",
    [("max_epochs", 3), ("patience", 10), ("batcher.@batchers", "spacy.batch_by_padded.v1")],
)
def test_a_config_that_defeats_it_is_refused(run, key, value):
    extra = {"training.batcher.buffer": 8, "training.batcher.discard_oversize": False}
    with pytest.raises(InputError, match="the curriculum needs"):
        run([5, 15], **{f"training.{key}": value}, **(extra if "batcher" in key else {}))


def test_convergence_is_relative():
    assert Curriculum([10], 0.01, 3, 99, losses=[900, 500, 499, 498]).is_due()
    assert not Curriculum([10], 0.01, 3, 99, losses=[0.005, 0.004, 0.003]).is_due()


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.cfg")), ids=lambda path: path.stem)
def test_shipped_configs_pass_debug_config(path, capsys):
    debug_config(path, overrides={"paths.train": "train.spacy", "paths.dev": "dev.spacy"})
    assert "Config is valid" in capsys.readouterr().out


def test_a_caller_that_only_lists_the_data_gets_all_of_it(trained):
    nlp = spacy.util.load_model_from_config(load_config("span_small", {"training.max_steps": 1000}))
    nlp.get_pipe("aste").from_bytes(trained.get_pipe("aste").to_bytes())
    corpus = make_curriculum(SAMPLE, batch_size=16)
    assert len(list(corpus(nlp))) >= 100
    nlp.add_pipe("ner")
    with pytest.raises(InputError, match="'ner' would learn nothing"):
        list(corpus(nlp))

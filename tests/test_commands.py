"""convert, train, evaluate, quantize and distill, as a user runs them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
from conftest import LABELLED, LINES, TEXTS, gold_doc, words
from spacy.tokens import DocBin


def quick(steps, rate=0.005):
    return (
        f"--set initialize.after_init.min_steps={steps} --set initialize.after_init.epochs=0 "
        f"--set training.optimizer.learn_rate.peak={rate}"
    )


def test_help_needs_no_spacy():
    code = "import sys; sys.argv = ['spacy-aste']; import spacy_aste.cli; print(*sys.modules)"
    assert "spacy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_convert(run):
    assert "data.txt: 4 texts, 3 triplets, 1 texts with none" in run("convert data.txt out.spacy")
    docs = DocBin().from_disk("out.spacy").get_docs(spacy.blank("en").vocab)
    assert [words(doc) for doc in docs][1::2] == [[("battery life", "poor", "NEG")], []]


def test_convert_leaves_nothing_after_bad_input(run):
    Path("bad.txt").write_text(LINES[0] + "\nWeak pump####[([5], [0], 'NEG')]")
    assert run("convert bad.txt out.spacy").startswith("Error: bad.txt, line 2")
    assert not Path("out.spacy").exists()


def test_train_evaluate_quantize(run, tiny_bert):
    printed = run(
        f"train data.txt data.txt --dev data.txt --config span_small "
        f"--encoder {tiny_bert} {quick(100)} -o out"
    )
    assert "4 of 4 dev texts are also in the training data" in printed
    assert [path.name for path in Path("out").iterdir()] == ["model-best"]
    assert spacy.load("out/model-best").config["paths"]["train"] is None
    run("quantize out -o fast")
    Path("gold.txt").write_text(f"{LINES[0]}\n{LINES[2].replace('NEU', 'POS')}")
    assert "1 wrong polarity" in run("evaluate gold.txt --model fast -o scores.json")
    assert json.loads(Path("scores.json").read_text())["aste_f"] == pytest.approx(0.5)


def test_a_worse_model_is_not_kept(run, trained_folder):
    Path("wrong.txt").write_text(LINES[0].replace("POS", "NEG"))
    printed = run(f"train wrong.txt --dev data.txt --from {trained_folder} {quick(40)} -o out")
    assert "Dev F1: 100.0 before" in printed
    assert words(spacy.load("out/model-best")(TEXTS[0])) == LABELLED[0][1]


def test_a_dev_set_is_held_out(run, trained_folder):
    printed = run(f"train data.txt --from {trained_folder} {quick(4, 0.0001)} -o out")
    assert "Holding out 1 texts" in printed and "0 of 1 dev texts" in printed


@pytest.mark.parametrize(
    "command, message",
    [
        ("train none.txt --dev data.txt --config span_small -o out", "holds no triplet"),
        ("train none.txt --config span_small -o out", "holds no triplet"),
        ("train data.txt --config nothing -o out", "span_roberta"),
        ("train data.txt --config span_small --set no.such=1 -o out", "no -> such"),
        ("train data.txt --config span_small --encoder ./absent -o out", "absent"),
        ("train data.txt --config span_small --lang zz -o out", "'zz'"),
        ("train data.txt --lang de -o out", "--encoder"),
        ("train absent.txt --config span_small -o out", "absent.txt"),
        ("evaluate data.txt --model absent", "cannot be loaded"),
    ],
)
def test_refusals(run, command, message):
    Path("none.txt").write_text(LINES[3])
    error = run(command)
    assert error.startswith("Error:") and message in error
    assert not Path("out").exists()


def test_no_input_is_overwritten(run, trained_folder):
    shutil.copytree(trained_folder, "out/model-best")
    for command in ("train data.txt --from out -o out", "quantize out/model-best -o out"):
        assert "would overwrite" in run(command)
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("keep")
    Path("notes/config.cfg").write_text("keep")
    assert "not a pipeline" in run("quantize out -o notes")


def test_distill(run, trained, trained_folder, tiny_bert):
    Path("reviews.txt").write_text("\n".join(TEXTS))
    Path("dev.txt").write_text("The pasta was tasty today .####[([1], [3], 'POS')]")
    DocBin(docs=[gold_doc(trained, *LABELLED[0])]).to_disk("gold.spacy")
    run(
        f"distill reviews.txt --teacher {trained_folder} --labelled gold.spacy --dev dev.txt "
        f"--encoder {tiny_bert} {quick(200)} --set initialize.after_init.evaluations=1 -o out"
    )
    assert words(spacy.load("out/model-best")(TEXTS[1])) == LABELLED[1][1]


def test_the_last_steps_count_and_other_files_stay(run, tiny_bert):
    Path("out/checkpoints").mkdir(parents=True)
    options = f"--encoder {tiny_bert} {quick(1)} --set training.max_steps=110"
    assert "Dev F1: 100.0" in run(
        f"train data.txt --dev data.txt --config span_small {options} -o out"
    )
    assert Path("out/checkpoints").exists()


def test_a_language_brings_its_tokenizer(run, tiny_bert):
    Path("zh.txt").write_text("菜 很 好####[([0], [2], 'POS')]", encoding="utf-8")
    run(
        f"train zh.txt --dev zh.txt --lang zh --config span_small "
        f"--encoder {tiny_bert} {quick(4)} -o out"
    )
    assert len(spacy.load("out/model-best")("菜很好")) == 3


def test_fine_tuning_keeps_the_pipeline_and_takes_the_settings(run, trained_folder):
    start = spacy.load(trained_folder)
    start.add_pipe("sentencizer", first=True)
    start.tokenizer.add_special_case("wi-fi", [{"ORTH": "wi-fi"}])
    start.to_disk("start")
    Path("more.txt").write_text("\n".join([*LINES, "Not tasty .####[([-1], [0, 1], 'NEG')]"]))
    settings = "--set components.aste.model.head.implicit=true --set components.aste.threshold=0.4"
    run(f"train more.txt --dev more.txt --from start {quick(100)} {settings} -o out")
    nlp = spacy.load("out/model-best")
    assert nlp.pipe_names == ["sentencizer", "aste"] and len(nlp("wi-fi")) == 1
    assert nlp.get_pipe("aste").threshold == 0.4
    assert words(nlp("Not tasty .")) == [(None, "Not tasty", "NEG")]

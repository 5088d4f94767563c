"""Sentences a second of any trained model, from raw text. It uses a GPU if there is one."""

import tempfile
from pathlib import Path

import typer
from labelled_sets import LABELLED_SETS
from scale import extract, write_table
from spacy.language import Language
from spacy.tokens import Doc
from timing import seconds

from spacy_aste.formats import read_docs
from spacy_aste.loading import aste_pipe, load_pipeline
from spacy_aste.networks.quantize import quantize
from spacy_aste.training.setup import choose_device

SINGLE = 50  # sentences to time one at a time


def command_rate(nlp: Language, docs: list[Doc]) -> float:
    """Of `extract`, start-up included."""
    with tempfile.TemporaryDirectory() as scratch:
        nlp.to_disk(model := Path(scratch, "model"))
        table = write_table(Path(scratch, "in.csv"), (("", "", d.text) for d in docs), len(docs))
        return len(docs) / extract(table, table.with_suffix(".jsonl"), f"--model={model}")[0]


def rates(data: Path, model: str, rounds: int, int8: bool) -> dict[str, float]:
    """On the 14res test sentences, or as many Chinese ones. A classifier is given their aspects."""
    nlp = load_pipeline(model)
    pipe, test = aste_pipe(nlp), LABELLED_SETS["zh-all" if nlp.lang == "zh" else "14res"]
    if int8:
        quantize(pipe.model)
    gold = read_docs(data / test.tests["test"], nlp)[:492]
    runs = {
        "nlp.pipe": lambda: list(nlp.pipe(pipe.question(doc, nlp) for doc in gold)),
        "nlp(text)": lambda: [nlp(pipe.question(doc, nlp)) for doc in gold[:SINGLE]],
    }
    nlp(pipe.question(gold[0], nlp))  # loads any parser
    taken = seconds(runs, rounds)
    return {
        "nlp.pipe": len(gold) / taken["nlp.pipe"],
        "nlp(text)": SINGLE / taken["nlp(text)"],
        "extract": command_rate(nlp, gold),
    }


def main(data: Path, models: list[str], rounds: int = 3, int8: bool = False) -> None:
    choose_device()
    for model in models:
        print(
            model, *(f"{k} {v:.0f}" for k, v in rates(data, model, rounds, int8).items()), sep="  "
        )


if __name__ == "__main__":
    typer.run(main)

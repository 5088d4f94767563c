"""Fine-tuning on 200 sentences of OATS hotels, against the bundled model and against span_small."""

import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import typer
from records import Record, measure, recorded

from spacy_aste.formats import read_docs
from spacy_aste.loading import load_pipeline
from spacy_aste.triplets import read_stored

OPTIONS = {"bundled": None, "fine-tuned": [], "span_small": ["--config", "span_small"]}


def run(folder: Path, system: str, seed: int) -> Record:
    with tempfile.TemporaryDirectory() as scratch:
        model, start = None, time.perf_counter()
        if (options := OPTIONS[system]) is not None:
            lines = (folder / "train.txt").read_text(encoding="utf-8").splitlines()
            labels, model = Path(scratch, "labels.txt"), Path(scratch, "model")
            labels.write_text("\n".join(random.Random(seed).sample(lines, 200)), encoding="utf-8")
            command = [sys.executable, "-m", "spacy_aste", "train", labels, "-o", model, *options]
            subprocess.run(command, check=True)
        took = round(time.perf_counter() - start)
        nlp = load_pipeline(model)
    test = read_docs(folder / "test.txt", nlp)
    # The published file's labels stop early, and the rest of its lines read as "no triplets".
    labelled = test[: 1 + max(i for i, doc in enumerate(test) if read_stored(doc))]
    return {
        "seconds": took,
        "f": measure(nlp, test)["f"],
        "f_labelled": measure(nlp, labelled)["f"],
    }


def main(data: Path, seeds: int = 1) -> None:
    for system, options in OPTIONS.items():
        for seed in range(1 if options is None else seeds):
            key = {"system": system, "seed": seed}
            print(recorded("finetune", key, partial(run, data / "oats-hotels", system, seed)))


if __name__ == "__main__":
    typer.run(main)

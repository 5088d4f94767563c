"""How well a small model does on a product domain that its training data leaves out."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import typer
from records import Record, measure, recorded

from spacy_aste.formats import read_docs
from spacy_aste.loading import blank_pipeline, load_pipeline
from spacy_aste.training import setup
from spacy_aste.training.run import train

POOL = Path(__file__).parents[1] / "scripts" / "pool_data.py"
PLAN = ["initialize.after_init.epochs=1", "initialize.after_init.min_steps=200"]


def run(data: Path, domain: str, left_out: bool) -> Record:
    """The teacher's two stages on the student's model: DMASTE, then the pooled labels."""
    gpu, blank = setup.choose_device(), blank_pipeline("en")
    with tempfile.TemporaryDirectory() as scratch:
        corpus, model, start = Path(scratch), Path(scratch, "model"), None
        pool = [sys.executable, POOL, data, corpus]
        subprocess.run([*pool, "--leave-out", domain], check=True)
        if not left_out:
            subprocess.run(pool, check=True)  # which leaves left-out.spacy as it is
        dev, test = (read_docs(corpus / f"{name}.spacy", blank) for name in ("dev", "left-out"))
        for stage in ("dmaste", "train"):
            config, trained = setup.prepare("span_student", start, "en", None, PLAN)
            docs = read_docs(corpus / f"{stage}.spacy", blank)
            nlp, start = train(config, docs, dev, model, start=trained, gpu=gpu), str(model)
    return {"f": measure(nlp, test)["f"], "bundled": measure(load_pipeline(None), test)["f"]}


def main(data: Path, domain: str = "fashion") -> None:
    for left_out in (True, False):
        key = {"domain": domain, "left_out": left_out}
        print(recorded("carry_over", key, partial(run, data, domain, left_out)))


if __name__ == "__main__":
    typer.run(main)

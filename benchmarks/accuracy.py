"""Test F1 on ASTE-V2 of a config trained on each set's own training file."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import mean

import typer
from records import SETS, Record, aste_v2, describe_bands, measure, recorded

from spacy_aste.formats import read_docs
from spacy_aste.loading import load_pipeline
from spacy_aste.training.setup import choose_device


def run(data: Path, config: str, name: str, seed: int) -> Record:
    # For seed 0 this is the workflow's folder, so a model that it has trained is used.
    folder = Path("training", f"{name}-{config}" + f"-{seed}" * bool(seed))
    if not (folder / "model-best").exists():
        files = [aste_v2(data, name, "train"), "--dev", aste_v2(data, name, "dev")]
        options = ["--config", config, "--set", f"system.seed={seed}", "-o", folder]
        subprocess.run([sys.executable, "-m", "spacy_aste", "train", *files, *options], check=True)
    nlp = load_pipeline(folder)
    dev = round(100 * nlp.meta["performance"]["aste_f"], 2)
    return {"dev_f": dev, **measure(nlp, read_docs(aste_v2(data, name, "test"), nlp))}


def main(
    data: Path, config: str = "span_roberta", seeds: int = 1, sets: str = ",".join(SETS)
) -> None:
    records = [
        recorded(
            "accuracy",
            {"config": config, "set": name, "seed": seed},
            partial(run, data, config, name, seed),
        )
        for seed in range(seeds)
        for name in sets.split(",")
    ]
    for name in sets.split(","):
        print(f"{name}  {mean(r['f'] for r in records if r['set'] == name):.1f}")
    print(f"mean   {mean(record['f'] for record in records):.1f}\n{describe_bands(records)}")


if __name__ == "__main__":
    choose_device()
    typer.run(main)

"""The curriculum on and off, at equal steps: a table of test F1, and a plot of the loss."""

import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
import spacy
import typer
from matplotlib import pyplot
from records import SETS, Record, aste_v2, measure, recorded

from spacy_aste.formats import read_docs
from spacy_aste.loading import aste_pipe
from spacy_aste.training.run import train
from spacy_aste.training.setup import load_config

PLOT = Path(__file__).parents[1] / "docs" / "images" / "curriculum.png"
POINTS = 25
TOTALS: list[float] = []  # the pipe's running loss before each step of the current run


@spacy.registry.callbacks("benchmarks.watch_loss.v1")
def watch_loss() -> Any:
    return lambda nlp, _: TOTALS.append(aste_pipe(nlp).loss_total)


def run(data: Path, name: str, seed: int, enabled: bool) -> Record:
    blank = spacy.blank("en")
    docs, dev, test = (read_docs(aste_v2(data, name, p), blank) for p in ("train", "dev", "test"))
    settings = {
        "system.seed": seed,
        "corpora.train.enabled": enabled,
        "components.aste.model.adversarial": 0.0,  # halves the time
        "initialize.after_init.evaluations": 1,
        "training.before_update": {"@callbacks": "benchmarks.watch_loss.v1"},
    }
    TOTALS.clear()
    with tempfile.TemporaryDirectory() as folder:
        nlp = train(load_config("span_small", settings), docs, dev, Path(folder))
    losses = np.diff(TOTALS) / nlp.config["training"]["batcher"]["size"]
    curve = [round(part.mean(), 3) for part in np.array_split(losses, POINTS)]
    return {"steps": len(losses), "f": measure(nlp, test)["f"], "loss": curve}


def main(data: Path, seeds: int = 3) -> None:
    records = [
        recorded(
            "curriculum",
            {"set": name, "seed": seed, "enabled": enabled},
            partial(run, data, name, seed, enabled),
        )
        for seed, name, enabled in product(range(seeds), SETS, (True, False))
    ]
    figure, axes = pyplot.subplots(figsize=(6, 3.2), layout="constrained")
    for enabled, label, style in ((True, "on", "-"), (False, "off", "--")):
        own = [record for record in records if record["enabled"] == enabled]
        by_set = [[r["f"] for r in own if r["set"] == name] for name in SETS]
        columns = [*by_set, [mean(by_seed) for by_seed in zip(*by_set, strict=True)]]
        cells = [f"{mean(c):.1f} ± {stdev(c) if seeds > 1 else 0:.1f}" for c in columns]
        print(f"| {label} | {' | '.join(cells)} |")
        curve = np.mean([record["loss"] for record in own], axis=0)
        axes.plot(
            (np.arange(POINTS) + 0.5) * 100 / POINTS, curve, style, label=f"curriculum {label}"
        )
    axes.set(xlabel="% of the steps", ylabel="training loss a sentence", yscale="log")
    axes.legend()
    figure.savefig(PLOT, dpi=110)


if __name__ == "__main__":
    typer.run(main)

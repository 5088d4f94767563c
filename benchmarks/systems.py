"""Test scores of each system as shipped, and of each one's own idea on and off."""

import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import torch
import typer
from labelled_sets import CHINESE, LABELLED_SETS
from records import Record, recorded

from spacy_aste.loading import aste_pipe, blank_pipeline
from spacy_aste.training import setup
from spacy_aste.training.evaluation import evaluate
from spacy_aste.training.run import train

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
PRETRAINED = "training/yelp-encoder"  # docs/benchmarks.md has the command that makes it
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHINESE_BERT = "google-bert/bert-base-chinese"
SMALL_RATE = 2e-4
SCORES = ("aste_f", "aste_all_f", "aspect_f", "aspect_rare_f", "polarity_acc", "polarity_macro_f")


@dataclass(frozen=True)
class Run:
    table: str
    config: str
    set: str
    variant: str = "shipped"
    encoder: str | None = None
    head: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0

    @property
    def name(self) -> str:
        return f"{self.table}/{self.config}/{self.set}/{self.variant}"


def runs() -> Iterator[Run]:
    shipped = partial(Run, "systems")
    for config in ("lcf_atepc", "softproto", "bisyn_gat"):
        yield from (shipped(config, name) for name in ("restaurant", "laptop"))
    yield from (shipped("bisyn_gat", name) for name in ("restaurant-trees", "laptop-trees"))
    yield from (shipped("lcf_atepc", name, encoder=CHINESE_BERT) for name in CHINESE)
    adversarial = {"components.aspect_extractor.model.adversarial": 0.5}
    yield shipped("lcf_atepc", "camera", "adversarial", CHINESE_BERT, settings=adversarial)
    yield shipped("lcf_atepc", "six", encoder=MULTILINGUAL, settings=_epochs(1))
    yield shipped("context_pair", "restaurant")
    yield from (shipped("emc_gcn", name) for name in ("14res", "14lap"))
    yield shipped("seq2path", "14res")
    yield shipped("seq2path", "hotels", "quad", head={"task": "quad"}, settings=_epochs(1))
    yield shipped("span_zh", "zh-3000")
    yield shipped("span_zh", "zh-all", encoder=MULTILINGUAL, settings=_epochs(1))

    idea = partial(Run, "ideas", encoder=SMALL, settings=_epochs(3, min_steps=300))
    brief = _epochs(6, min_steps=400)
    orders = {"on": brief, "off": brief | {"corpora.train.enabled": False}}
    small = [
        # Without `aspect_first`, local focus is all that tells the head which aspect is meant.
        idea("lcf_atepc", "laptop", "on", head={"aspect_first": False}),
        idea("lcf_atepc", "laptop", "off", head={"aspect_first": False, "focus": "none"}),
        idea("bisyn_gat", "laptop-trees", "on"),
        idea("bisyn_gat", "laptop-trees", "derived", head={"derive_phrases": True}),
        idea("bisyn_gat", "laptop-trees", "off", head={"syntax": False}),
        idea("softproto", "laptop", "on"),
        idea("softproto", "laptop", "off", head={"prototypes": False}),
        *(
            Run("pretrain", config, name, variant, encoder)
            for config, name in (("context_pair", "restaurant"), ("span_small", "14res"))
            for variant, encoder in (("on", PRETRAINED), ("off", SMALL))
        ),
        *(Run("curriculum", "emc_gcn", "14res", k, SMALL, settings=v) for k, v in orders.items()),
    ]
    yield from (replace(run, seed=seed) for run in small for seed in range(3))
    yield from (Run("curriculum", "seq2path", "14res", k, settings=v) for k, v in orders.items())


def _epochs(count: int, **more: int) -> dict[str, Any]:
    plan = {"epochs": count, "evaluations": 1, **more}
    return {f"initialize.after_init.{key}": value for key, value in plan.items()}


def measure(data: Path, run: Run, keep: Path | None) -> Record:
    gpu, labelled = setup.choose_device(), LABELLED_SETS[run.set]
    changes = {"system.seed": run.seed, **run.settings}
    settings = [f"{key}={json.dumps(value)}" for key, value in changes.items()]
    config, _ = setup.prepare(run.config, None, labelled.lang, run.encoder, settings)
    model = setup.component(config)["model"]
    model["head"].get("settings", {}).update(run.head)
    if run.encoder == PRETRAINED or "MiniLM" in (run.encoder or ""):
        peak = config["training"]["optimizer"]["learn_rate"]["peak"]
        model.update(encoder_rate=SMALL_RATE / peak, adversarial=0.0)
    docs, dev, tests = labelled.read(data, blank_pipeline(labelled.lang))
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep / f"{run.name}/{run.seed}".replace("/", "-") if keep else Path(scratch)
        nlp = train(config, docs, dev, folder, gpu=gpu)
    record = {
        "device": torch.cuda.get_device_name() if gpu >= 0 else "CPU",
        "steps": nlp.config["training"]["max_steps"],
        "seconds": round(time.perf_counter() - started),
        "megabytes": round(sum(map(len, aste_pipe(nlp).model.to_files().values())) / 1e6),
        "dev": _percent(nlp.meta["performance"]),
    }
    return record | {"tests": {k: _percent(evaluate(nlp, gold)[0]) for k, gold in tests.items()}}


def _percent(scores: dict[str, Any]) -> dict[str, float]:
    return {key: round(100 * scores[key], 2) for key in SCORES if scores.get(key) is not None}


def main(data: Path, only: str = "*", keep: Path | None = None, names: bool = False) -> None:
    """--only takes a pattern such as "ideas/softproto/*", and --names lists what it matches.
    --keep is a folder for the trained models."""
    chosen = [run for run in runs() if fnmatch(f"{run.name}/{run.seed}", only)]
    if names:
        print(*(f"{run.name}/{run.seed}" for run in chosen), sep="\n")
        return
    records = [
        recorded("systems", {"run": run.name, "seed": run.seed}, partial(measure, data, run, keep))
        for run in chosen
    ]
    for name, group in groupby(records, key=lambda record: record["run"]):
        seeds = [record["tests"] for record in group]
        for test, scores in seeds[0].items():
            columns = {key: [seed[test][key] for seed in seeds] for key in scores}
            cells = (
                f"{key} {mean(c):.1f}" + (f" ± {stdev(c):.1f}" if len(c) > 1 else "")
                for key, c in columns.items()
            )
            print(name, test, *cells, sep="  ")


if __name__ == "__main__":
    typer.run(main)

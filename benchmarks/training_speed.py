"""spaCy's training loop against a bare torch loop, on the same model and batches."""

import io
import time
from pathlib import Path

import torch
import typer
from records import aste_v2
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import registry

from spacy_aste.heads.base import Gold, Passage
from spacy_aste.loading import aste_pipe
from spacy_aste.training.setup import load_config

WARM_UP = 10  # steps left out, with the evaluation that follows the first
STARTS: list[float] = []


@registry.callbacks("benchmarks.clock.v1")
def clock() -> object:
    return lambda *_: STARTS.append(time.perf_counter())


def main(data: Path, config: str = "span_small", steps: int = 100) -> None:
    settings = {
        "paths.train": str(aste_v2(data, "14res", "train")),
        "corpora.dev": {"@readers": "benchmarks.nothing.v1"},
        "corpora.train.enabled": False,
        "components.aste.model.adversarial": 0.0,
        "training.max_steps": WARM_UP + steps,
        "training.eval_frequency": 10**6,
        "training.before_update": {"@callbacks": "benchmarks.clock.v1"},
    }
    registry.readers.register("benchmarks.nothing.v1", func=lambda: lambda nlp: [])
    nlp = init_nlp(load_config(config, settings))
    pipe = aste_pipe(nlp)
    batches: list[tuple[list[Passage], Gold]] = []
    learn = pipe.model.trainer.learn
    pipe.model.trainer.learn = lambda *batch: batches.append(batch) or learn(*batch)
    train(nlp, stdout=io.StringIO(), stderr=io.StringIO())
    in_spacy = STARTS[-1] - STARTS[WARM_UP]

    network = pipe.model.in_torch().train()
    adam = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], 1e-5, fused=True)
    STARTS.clear()
    for words, gold in batches:
        STARTS.append(time.perf_counter())
        with network.precision(True):
            loss = network.head.loss(network.encoder, words, gold) / len(words)
        loss.backward()
        adam.step()
        adam.zero_grad(set_to_none=False)
    bare = STARTS[-1] - STARTS[WARM_UP]
    sentences = sum(len(words) for words, _ in batches[WARM_UP:-1])
    print(f"spacy train: {sentences / in_spacy:.0f} sentences a second")
    print(f"bare torch: {sentences / bare:.0f}, so spacy train reaches {bare / in_spacy:.0%}")


if __name__ == "__main__":
    typer.run(main)

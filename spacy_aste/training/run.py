"""One training run: spaCy's loop, then calibration, then keeping the best model."""

import dataclasses
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from confection import ConfigValidationError
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as spacy_train
from thinc.api import Config

from ..errors import InputError
from ..files import replacing
from ..loading import aste_pipe
from ..networks.torch_network import TorchNetwork
from ..networks.trainer import TrainerSettings
from ..triplets import read_stored
from .data import count_shared, hold_out
from .evaluation import calibrate, predict
from .scoring import score_triplets


def train(
    config: Config,
    docs: Sequence[Doc],
    dev: Sequence[Doc],
    output: Path,
    *,
    start: Language | None = None,
    gpu: int = -1,
) -> Language:
    """Train, from the weights of `start` if given, and save the result as `output`/model-best."""
    if not any(map(read_stored, docs)):
        raise InputError("The training data holds no triplet to learn from.")
    if not dev:
        docs, dev = hold_out(docs, config.interpolate()["training"]["seed"] or 0)
        print(f"Holding out {len(dev)} texts as the dev set")
    print(f"{count_shared(dev, docs)} of {len(dev)} dev texts are also in the training data")
    before = start and _scores(start, dev)
    nlp = spacy.load(_run_loop(config, docs, dev, output, start, gpu))
    if start and not isinstance(aste_pipe(start).model.network, TorchNetwork):
        from ..networks.quantize import quantize

        quantize(aste_pipe(nlp).model)
    if not calibrate(nlp, dev):
        print("The dev set is too small to calibrate the scores on")
    scores = _scores(nlp, dev)
    if not scores["aste_r"]:
        print("The trained model finds none of the dev set's triplets.")
    if start and before:
        print(f"Dev F1: {100 * before['aste_f']:.1f} before, {100 * scores['aste_f']:.1f} after")
        if scores["aste_f"] < before["aste_f"]:
            print("Training made the model worse, so the starting model is kept.")
            nlp, scores = start, before
    else:
        print(f"Dev F1: {100 * scores['aste_f']:.1f}")
    nlp.meta["performance"] = scores
    nlp.config["paths"].update(train=None, dev=None)
    with replacing(output / "model-best") as draft:
        nlp.to_disk(draft)
    shutil.rmtree(output / "checkpoints")
    print(f"Saved {output / 'model-best'}")
    return nlp


def _scores(nlp: Language, dev: Sequence[Doc]) -> dict[str, Any]:
    return score_triplets(predict(nlp, dev))


def _run_loop(
    config: Config,
    docs: Sequence[Doc],
    dev: Sequence[Doc],
    output: Path,
    start: Language | None,
    gpu: int,
) -> Path:
    """Run spaCy's training loop, and return the folder of its best checkpoint."""
    config = config.copy()
    with tempfile.TemporaryDirectory() as scratch:
        for name, part in (("train", docs), ("dev", dev)):
            config["paths"][name] = str(Path(scratch, f"{name}.spacy"))
            DocBin(docs=part).to_disk(config["paths"][name])
        if start:
            # The starting model brings its weights and its shape; the config says how to train.
            name = aste_pipe(start).name
            asked = config.interpolate()["components"]["aste"].get("model", {})
            keys = {field.name for field in dataclasses.fields(TrainerSettings)} & set(asked)
            start.get_pipe_config(name)["model"].update({key: asked[key] for key in keys})
            start.to_disk(Path(scratch, "start"))
            config["components"]["aste"] = {"source": f"{scratch}/start", "component": name}
        try:
            nlp = init_nlp(config, use_gpu=gpu)
        except ConfigValidationError as error:
            raise InputError(f"The config cannot be used: {str(error).strip()}") from None
        aste_pipe(nlp).model.in_torch().rough = True
        checkpoints = output / "checkpoints"
        checkpoints.mkdir(parents=True, exist_ok=True)
        spacy_train(nlp, checkpoints, use_gpu=gpu, stdout=sys.stdout, stderr=sys.stderr)
    return checkpoints / "model-best"

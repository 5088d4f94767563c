"""One training run: spaCy's loop, then calibration, then keeping the best model."""

import dataclasses
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as spacy_train
from thinc.api import Config

from ..components import PIPES, SentencePipe
from ..errors import InputError
from ..files import replacing
from ..loading import aste_pipe, learner
from ..networks.trainer import TrainerSettings
from ..registry import BUNDLED
from .data import count_shared, for_task, hold_out
from .evaluation import calibrate, evaluate
from .rehearsal import rehearsal
from .setup import component, component_name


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
    kind = PIPES[component(config)["factory"]]
    docs = for_task(docs, kind, "training")
    if dev:
        dev = for_task(dev, kind, "dev")
    else:
        docs, dev = hold_out(docs, config.interpolate()["training"]["seed"] or 0, kind)
        print(f"Holding out {len(dev)} texts as the dev set")
    print(f"{count_shared(dev, docs)} of {len(dev)} dev texts are also in the training data")
    before = start and _scores(start, dev)
    if start and _is_bundled(start) and (more := rehearsal(start, len(docs))):
        print(f"Adding {len(more)} general sentences, so that the model keeps what it knows")
        docs = [*docs, *more]
    with tempfile.TemporaryDirectory() as scratch:
        trainee = _initialize(config.copy(), docs, dev, start, Path(scratch), gpu)
        output.mkdir(parents=True, exist_ok=True)
        # An interrupted run leaves this folder, with the best model so far.
        checkpoints = Path(tempfile.mkdtemp(prefix="checkpoints-", dir=output))
        spacy_train(trainee, checkpoints, use_gpu=gpu, stdout=sys.stdout, stderr=sys.stderr)
        del trainee
        nlp = _load_result(config, checkpoints / "model-best", start, Path(scratch))
    if not calibrate(nlp, dev):
        print("The dev set is too small to calibrate the scores on")
    scores = _scores(nlp, dev)
    key, name = kind.headline
    if not scores[key]:
        print(f"The trained model finds none of the dev set's {kind.plural}.")
    if start and before:
        print(f"Dev {name}: {100 * before[key]:.1f} before, {100 * scores[key]:.1f} after")
        if _merit(scores, kind) < _merit(before, kind):
            print("Training made the model worse, so the starting model is kept.")
            nlp, scores = start, before
    else:
        print(f"Dev {name}: {100 * scores[key]:.1f}")
    nlp.meta["performance"] = scores
    nlp.config["paths"].update(train=None, dev=None)
    with replacing(output / "model-best") as draft:
        nlp.to_disk(draft)
    shutil.rmtree(checkpoints)
    print(f"Saved {output / 'model-best'}")
    return nlp


def _scores(nlp: Language, dev: Sequence[Doc]) -> dict[str, Any]:
    return evaluate(nlp, dev)[0]


def _merit(scores: dict[str, Any], kind: type[SentencePipe]) -> float:
    return float(sum(scores[key] or 0 for key in kind.merits))


def _is_bundled(nlp: Language) -> bool:
    return aste_pipe(nlp).model.folder == BUNDLED


def _initialize(
    config: Config,
    docs: Sequence[Doc],
    dev: Sequence[Doc],
    start: Language | None,
    scratch: Path,
    gpu: int,
) -> Language:
    for name, part in (("train", docs), ("dev", dev)):
        config["paths"][name] = str(scratch / f"{name}.spacy")
        DocBin(docs=part).to_disk(config["paths"][name])
    if start:
        start.to_disk(scratch / "start")
        _continue_from(config, start, scratch / "start")
    try:
        nlp = init_nlp(config, use_gpu=gpu)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The config cannot be used: {str(error).strip()}") from None
    if aste_pipe(nlp) is not learner(nlp) or aste_pipe(nlp).name != component_name(config):
        raise InputError(
            f"train scores the pipeline's first aste or aspect component, {aste_pipe(nlp).name}, "
            "and this config trains another. Run it with `python -m spacy train`."
        )
    if start:
        nlp.tokenizer.from_bytes(start.tokenizer.to_bytes())  # type: ignore[union-attr]
    aste_pipe(nlp).model.in_torch().rough = True
    return nlp


def _continue_from(config: Config, start: Language, folder: Path) -> None:
    """The starting model brings its tokenizer, shape and weights. The config says how to train."""
    name, own = aste_pipe(start).name, start.config.interpolate()
    asked, model = (
        component(config.interpolate())["model"],
        own["components"][name]["model"],
    )
    keys = {field.name for field in dataclasses.fields(TrainerSettings)}
    model.update({key: value for key, value in asked.items() if key in keys})
    if (asked.get("head") or {}).get("implicit") and aste_pipe(start).head.kind == "span":
        default = {} if _is_bundled(start) else {"@architectures": "spacy_aste.SpanHead.v1"}
        model["head"] = {**(model.get("head") or default), "implicit": True}
    component(config)["model"] = model
    config["nlp"]["tokenizer"] = own["nlp"]["tokenizer"]
    config["initialize"]["components"][component_name(config)] = {"weights": str(folder / name)}


def _load_result(config: Config, best: Path, start: Language | None, scratch: Path) -> Language:
    """The trained pipeline: the whole starting one, if any, with the new weights in its form."""
    if not start:
        return spacy.load(best)
    asked, name = component(config), aste_pipe(start).name
    changed = [key for key in ("threshold", "threads") if asked.get(key) is not None]
    nlp = spacy.load(
        scratch / "start", config={f"components.{name}.{k}": asked[k] for k in changed}
    )
    aste_pipe(nlp).from_disk(best / component_name(config))
    if aste_pipe(start).model.network.is_int8:
        from ..networks.quantize import quantize

        quantize(aste_pipe(nlp).model)
    return nlp

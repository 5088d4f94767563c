"""The pipeline of a run, and what identifies its results."""

from __future__ import annotations

import sys
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language


def load(
    model: str | Path | None, threshold: float | None = None, threads: int | None = None
) -> Language:
    """A pipeline that is ready for raw text. What would fail on every row is refused here."""
    from .. import loading
    from ..components.aste import TripletExtractor
    from ..syntax import load_parser

    nlp = loading.load_pipeline(model)
    for pipe in loading.own_pipes(nlp):
        if not pipe.model.has_weights:
            raise InputError(f"The model {model} is not trained: {pipe.name} has no weights.")
        if pipe.head.parser:
            load_parser(pipe.head.parser)
    _supply_aspects(nlp, model)
    pipes = loading.own_pipes(nlp)
    for pipe in pipes:
        pipe.threads = threads or pipe.threads
        if threshold is not None and pipe is pipes[-1] and isinstance(pipe, TripletExtractor):
            pipe.threshold = threshold
    return nlp


def _supply_aspects(nlp: Language, model: str | Path | None) -> None:
    """Put the bundled model before a classifier that nothing gives aspects to."""
    from ..components import AspectClassifier
    from ..loading import own_pipes

    first = next(iter(own_pipes(nlp)), None)
    if not isinstance(first, AspectClassifier):
        return
    later = nlp.pipe_names[nlp.pipe_names.index(first.name) :]
    if first.read(nlp("", disable=later)) is not None:
        return
    cause = f"The model {model} gives polarities to aspects, and finds none by itself"
    if nlp.lang != "en":
        raise InputError(
            f"{cause}. Save it in a pipeline after an aspect_extractor or aste for the language "
            f'{nlp.lang!r}, or after a span_ruler with spans_key="aspects".'
        )
    print(f"{cause}, so the bundled English model finds them.", file=sys.stderr)
    nlp.add_pipe("aste", name="bundled_aste", before=first.name)


def settings(model: str | None, threshold: float | None) -> dict[str, Any]:
    """What must be the same for a run to go on from another. A retrained model is another."""
    saved = None
    if model and Path(model).is_dir():
        folder = Path(model).resolve()
        metas = (*folder.glob("meta.json"), *folder.glob("model-best/meta.json"))
        model, saved = str(folder), [meta.stat().st_mtime_ns for meta in metas]
    version = metadata.version("spacy-aste")
    return {"model": model, "saved": saved, "threshold": threshold, "version": version}

"""The pipeline of a run, and what identifies its results."""

from __future__ import annotations

from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spacy.language import Language


def load(model: str | None, threshold: float | None, threads: int | None) -> Language:
    from ..loading import aste_pipe, load_pipeline

    nlp = load_pipeline(model)
    if threshold is not None:
        aste_pipe(nlp).threshold = threshold
    if threads is not None:
        aste_pipe(nlp).threads = threads
    return nlp


def settings(model: str | None, threshold: float | None) -> dict[str, Any]:
    """What must be the same for a run to go on from another. A retrained model is another."""
    saved = None
    if model and Path(model).is_dir():
        folder = Path(model).resolve()
        metas = (*folder.glob("meta.json"), *folder.glob("model-best/meta.json"))
        model, saved = str(folder), [meta.stat().st_mtime_ns for meta in metas]
    version = metadata.version("spacy-aste")
    return {"model": model, "saved": saved, "threshold": threshold, "version": version}

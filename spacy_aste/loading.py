"""The pipeline that a command's --model names."""

from pathlib import Path

import spacy
from spacy.language import Language

from .components.aste import TripletExtractor
from .errors import InputError


def load_pipeline(model: str | Path | None = None) -> Language:
    """A trained pipeline by folder or package name, or the bundled English model."""
    if model is None:
        nlp = spacy.blank("en")
        nlp.add_pipe("aste")
        return nlp
    if Path(model, "model-best").is_dir():
        model = Path(model, "model-best")
    try:
        nlp = spacy.load(model)
    except (OSError, ValueError) as error:
        raise InputError(f"The model {model} cannot be loaded: {error}") from None
    if not any(isinstance(pipe, TripletExtractor) for _, pipe in nlp.pipeline):
        raise InputError(f"The model {model} has no aste component.")
    return nlp


def aste_pipe(nlp: Language) -> TripletExtractor:
    return next(pipe for _, pipe in nlp.components if isinstance(pipe, TripletExtractor))


def blank_pipeline(lang: str) -> Language:
    try:
        return spacy.blank(lang)
    except ImportError as error:
        raise InputError(f"The language {lang!r} cannot be used: {error}") from None

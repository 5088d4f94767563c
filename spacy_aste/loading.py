"""The pipeline that a command's --model names."""

from pathlib import Path

import spacy
from spacy.language import Language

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
    if not any(nlp.get_pipe_meta(name).factory == "aste" for name in nlp.pipe_names):
        raise InputError(f"The model {model} has no aste component.")
    return nlp

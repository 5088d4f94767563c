"""The pipeline that a command's --model names."""

from pathlib import Path

import spacy
from spacy.language import Language

from .components import PIPES, SentencePipe
from .errors import InputError

_MIXED = {"nlp": {"tokenizer": {"@tokenizers": "spacy_aste.MixedTokenizer.v1"}}}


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
    except Exception as error:  # each library has its own error for a damaged file
        raise InputError(f"The model {model} cannot be loaded: {error}") from None
    if not own_pipes(nlp):
        raise InputError(f"The model {model} has no aste or aspect component.")
    return nlp


def own_pipes(nlp: Language) -> list[SentencePipe]:
    """The enabled components of this package."""
    return [pipe for _, pipe in nlp.pipeline if isinstance(pipe, SentencePipe)]


def aste_pipe(nlp: Language) -> SentencePipe:
    """The pipeline's first component of this package that is enabled."""
    return own_pipes(nlp)[0]


def learner(nlp: Language) -> SentencePipe | None:
    """The component that the corpus is read for: of those in training, the one with the fullest
    labels, as they serve the others too. spaCy disables a sourced one while it initialises."""
    frozen = nlp.config.interpolate()["training"]["frozen_components"]
    own = [p for name, p in nlp.components if isinstance(p, SentencePipe) and name not in frozen]
    return min(own, key=lambda pipe: list(PIPES).index(pipe.factory), default=None)


def blank_pipeline(lang: str) -> Language:
    try:
        return spacy.blank(lang, config=_MIXED if lang == "xx" else {})
    except ImportError as error:
        raise InputError(f"The language {lang!r} cannot be used: {error}") from None

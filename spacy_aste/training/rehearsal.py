"""Keeping the bundled model from forgetting when it is fine-tuned on a handful of texts."""

from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

_SENTENCES = Path(__file__).with_name("rehearsal.txt")  # model-written, from assets/sample


def rehearsal(start: Language, n_texts: int) -> list[Doc]:
    """General sentences with the model's own triplets, to bring `n_texts` up to a hundred."""
    sentences = _SENTENCES.read_text(encoding="utf-8").splitlines()
    return list(start.pipe(sentences[n_texts:]))

"""Unlabelled reviews as sentences of words, for a head that learns from plain text."""

import sys
from collections.abc import Sequence

from ..errors import InputError
from ..loading import blank_pipeline
from ..sentences import split
from ..tables import read_reviews
from ..tokens import tokenise


def read_sentences(paths: Sequence[str]) -> list[list[str]]:
    """The files are any that `extract` reads. Each Chinese character is a word."""
    nlp = blank_pipeline("xx")
    nlp.max_length = sys.maxsize  # spaCy's limit is for its parser
    sentences = []
    for path in paths:
        docs = (tokenise(nlp, review.text) for review in read_reviews(path) if not review.error)
        own = [sentence.words for doc in docs for sentence in split(doc)]
        if not own:
            raise InputError(f"The outside text {path} holds no sentence.")
        sentences += own
    return sentences

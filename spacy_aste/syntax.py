"""Dependency trees and phrases for the heads that read them: the Doc's own, or else a parser's."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from thinc.api import use_ops

from .candidates import CandidateGroup, by_characters
from .errors import InputError
from .heads.base import Syntax, WordRange
from .sentences import Sentence

PHRASES = "phrases"  # the span group of a constituency tree's nodes
_UNUSED = ("ner", "lemmatizer", "attribute_ruler", "senter")

Parses = dict[tuple[str, ...], Syntax]


@cache
def load_parser(name: str) -> Language:
    try:
        with use_ops("numpy"):
            parser = spacy.load(name, exclude=_UNUSED)
    except OSError:
        raise InputError(
            f"This model needs the spaCy parser {name}. Install it with "
            f"`python -m spacy download {name}`, or from conda-forge as spacy-model-{name}."
        ) from None
    except (ValueError, ImportError) as error:
        raise InputError(f"The spaCy parser {name} cannot be loaded: {error}") from None
    if "parser" not in parser.pipe_factories.values():
        raise InputError(f"The spaCy pipeline {name} has no dependency parser.")
    return parser


def add_syntax(
    docs: Iterable[tuple[Doc, Sequence[Sentence]]], parser: str, known: Parses | None = None
) -> None:
    """Set each sentence's `syntax`. `known` keeps the parses for a later call."""
    known = {} if known is None else known
    waiting = []
    for doc, sentences in docs:
        phrases = _phrases(doc)
        is_parsed = doc.has_annotation("DEP")
        for sentence in sentences:
            own = _phrases_in(sentence.tokens, phrases) if PHRASES in doc.spans else None
            if is_parsed:
                sentence.syntax = _read(doc, sentence.tokens)._replace(phrases=own)
            else:
                waiting.append((sentence, own))
    if new := [w for w in dict.fromkeys(tuple(s.words) for s, _ in waiting) if w not in known]:
        known.update(zip(new, _parse(new, load_parser(parser)), strict=True))
    for sentence, own in waiting:
        sentence.syntax = known[tuple(sentence.words)]._replace(phrases=own)


def trees_of(span: Span) -> Syntax | None:
    """The span's trees, if its Doc has a constituency tree."""
    if PHRASES not in span.doc.spans or not len(span):
        return None
    tokens = range(span.start, span.end)
    phrases = _phrases_in(tokens, _phrases(span.doc))
    return _read(span.doc, tokens)._replace(phrases=phrases)


def with_trees(nlp: Language, words: list[str], spaces: list[bool], trees: Syntax) -> Doc:
    parse: dict[str, Any] = {"heads": trees.heads, "deps": trees.deps} if all(trees.deps) else {}
    doc = Doc(nlp.vocab, words=words, spaces=spaces, tags=trees.tags, **parse)
    if trees.phrases is not None:
        spans = [doc[first : last + 1] for first, last in trees.phrases]
        doc.spans[PHRASES] = CandidateGroup(doc, name=PHRASES, spans=spans)
    return doc


def _parse(sentences: Sequence[Sequence[str]], parser: Language) -> list[Syntax]:
    docs = (
        Doc(parser.vocab, words=list(words), sent_starts=[i == 0 for i in range(len(words))])
        for words in sentences
    )
    with use_ops("numpy"):
        return [_read(doc, range(len(doc))) for doc in parser.pipe(docs, batch_size=128)]


def _read(doc: Doc, tokens: Sequence[int]) -> Syntax:
    word = {token: i for i, token in enumerate(tokens)}
    own = [doc[i] for i in tokens]
    heads = [word.get(_head(token).i, i) for i, token in enumerate(own)]
    return Syntax(heads, [token.dep_ for token in own], [token.tag_ for token in own], None)


def _head(token: Token) -> Token:
    """Whitespace is no word, so an arc to it leads on to its own head."""
    head = token.head
    return next((x for x in token.ancestors if not x.is_space), head) if head.is_space else head


def _phrases(doc: Doc) -> np.ndarray:
    """(phrase, 2): the first and last token of each."""
    group = by_characters(doc.spans[PHRASES]) if PHRASES in doc.spans else ()
    return np.array([(span.start, span.end - 1) for span in group], int).reshape(-1, 2)


def _phrases_in(tokens: Sequence[int], phrases: np.ndarray) -> list[WordRange]:
    """The part of each phrase that lies on these tokens, counted among them."""
    near = phrases[(phrases[:, 0] <= tokens[-1]) & (phrases[:, 1] >= tokens[0])].tolist()
    parts = ((bisect_left(tokens, first), bisect_right(tokens, last) - 1) for first, last in near)
    return list(dict.fromkeys((first, last) for first, last in parts if first <= last))

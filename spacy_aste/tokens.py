"""Tokenising beyond spaCy's own."""

import re
from collections.abc import Iterator, Set
from itertools import islice, pairwise

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex

_IDEOGRAPH = r"[\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U000323af]"
MAX_MARKS = 100  # punctuation marks or symbols that the tokenizer sees between two spaces
_LONG_STRETCH = re.compile(rf"(?<!\S)\S{{{MAX_MARKS + 1},}}")
_MARK = re.compile(r"[\W_]")


def mixed_tokenizer(nlp: Language) -> Tokenizer:
    """English rules, and each Chinese character as a token of its own."""
    english = spacy.util.get_lang_class("en").Defaults
    edges = (f"(?<={_IDEOGRAPH})(?=.)", f"(?<=.)(?={_IDEOGRAPH})")
    return Tokenizer(
        nlp.vocab,
        rules=english.tokenizer_exceptions,
        prefix_search=spacy.util.compile_prefix_regex(english.prefixes or ()).search,
        suffix_search=spacy.util.compile_suffix_regex(english.suffixes or ()).search,
        infix_finditer=compile_infix_regex([*(english.infixes or ()), *edges]).finditer,
    )


def tokenise(nlp: Language, text: str, cuts: Set[int] = frozenset()) -> Doc:
    """`nlp.make_doc`, in linear time, and with a token's edge at each offset in `cuts`."""
    breaks = list(_breaks(text)) if isinstance(nlp.tokenizer, Tokenizer) else []
    if not breaks and not cuts:
        return nlp.make_doc(text)
    edges: set[int] = set()
    gaps: set[int] = set()
    for start, end in pairwise([0, *breaks, len(text)]):
        doc = nlp.make_doc(text[start:end])
        edges.update(start + token.idx + side for token in doc for side in (0, len(token)))
        gaps.update(start + token.idx + len(token) for token in doc if token.whitespace_)
    if not breaks and cuts <= edges:
        return doc
    # A new Doc, as the retokenizer moves all tokens for each one that it splits.
    ranges = [(a, b) for a, b in pairwise(sorted({*edges, *cuts, len(text)})) if a not in gaps]
    words, spaces = [text[a:b] for a, b in ranges], [b in gaps for _, b in ranges]
    return Doc(nlp.vocab, words=words, spaces=spaces)


def _breaks(text: str) -> Iterator[int]:
    """spaCy reads a stretch without spaces once more for each mark that it takes off its ends."""
    for stretch in _LONG_STRETCH.finditer(text):
        marks = _MARK.finditer(text, *stretch.span())
        yield from (mark.start() for mark in islice(marks, MAX_MARKS, None, MAX_MARKS))

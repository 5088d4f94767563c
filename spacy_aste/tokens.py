"""Tokenising beyond spaCy's own."""

from itertools import pairwise

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex

_IDEOGRAPH = r"[\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U000323af]"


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


def split_tokens(doc: Doc, cuts: set[int]) -> None:
    """Split each token that one of these character offsets lies inside."""
    inside = cuts - {edge for token in doc for edge in (token.idx, token.idx + len(token))}
    if not inside:
        return
    is_parsed = doc.has_annotation("DEP")
    with doc.retokenize() as retokenizer:
        for token in doc:
            if edges := [i for i in range(1, len(token)) if token.idx + i in inside]:
                words = [token.text[a:b] for a, b in pairwise([0, *edges, len(token)])]
                head = token.head if is_parsed and token.head != token else (token, 0)
                retokenizer.split(token, words, [head] * len(words))

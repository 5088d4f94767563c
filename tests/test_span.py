"""The span head, on every kind of encoder."""

import itertools

import numpy as np
import pytest
import spacy
from conftest import LABELLED, TEXTS, TOK2VEC, fit, transformer, untrained, words
from hypothesis import given
from hypothesis import strategies as st

from spacy_aste.heads.span import _unbeaten
from spacy_aste.networks.quantize import quantize
from spacy_aste.triplets import read_stored

POOLED_TRANSFORMER = {
    "@architectures": "spacy-transformers.Tok2VecTransformer.v3",
    "tokenizer_config": {},
    "pooling": {"@layers": "reduce_mean.v1"},
}
SETUPS = {
    "span": lambda bert: untrained(transformer(bert)),
    "paper": lambda bert: untrained(transformer(bert), {"pair_context": False, "span_bias": False}),
    "regularised": lambda bert: untrained(
        transformer(bert), adversarial=0.02, train_embeddings=True
    ),
    "tok2vec": lambda bert: untrained(TOK2VEC),
    "thinc transformer": lambda bert: untrained({**transformer(bert), **POOLED_TRANSFORMER}),
}


@pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
def test_it_learns_a_tiny_set_and_survives_saving(setup, tiny_bert, tmp_path):
    nlp = fit(setup(tiny_bert))
    docs = list(nlp.pipe(TEXTS))
    assert [words(doc) for doc in docs] == [gold for _, gold in LABELLED]
    nlp.to_disk(tmp_path)
    for loaded in (spacy.load(tmp_path), setup(tiny_bert).from_bytes(nlp.to_bytes())):
        assert list(map(read_stored, loaded.pipe(TEXTS))) == list(map(read_stored, docs))


def test_implicit_aspects_are_learned_where_asked(tiny_bert):
    labelled = [*LABELLED, ("Not tasty.", [(None, "Not tasty", "NEG")])]
    nlp = fit(untrained(transformer(tiny_bert), {"implicit": True}), labelled)
    assert [words(nlp(text)) for text, _ in labelled] == [gold for _, gold in labelled]
    quantize(nlp.get_pipe("aste").model)
    assert [words(nlp(text)) for text, _ in labelled] == [gold for _, gold in labelled]


RANGES = st.tuples(st.integers(0, 5), st.integers(0, 2)).map(lambda x: (x[0], sum(x)))


@given(
    st.lists(st.tuples(st.integers(0, 2), RANGES, RANGES, st.floats(0, 1)), min_size=1, max_size=12)
)
def test_overlap_pruning_matches_brute_force(rows):
    rows.sort()
    expected = [True] * len(rows)
    for (i, mine), other in itertools.product(enumerate(rows), rows):
        touch = all(
            set(range(a[0], a[1] + 1)) & set(range(b[0], b[1] + 1))
            for a, b in zip(mine[1:3], other[1:3], strict=True)
        )
        if mine[0] == other[0] and touch and other[3] > mine[3]:
            expected[i] = False
    columns = ([r[0] for r in rows], [r[1:3] for r in rows], [r[3] for r in rows])
    assert _unbeaten(*map(np.array, columns)).tolist() == expected

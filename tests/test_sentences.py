from collections import Counter

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_aste.encoders.pieces import MAX_PIECES
from spacy_aste.sentences import WINDOW, assign, split
from spacy_aste.triplets import StoredTriplet

NLP = spacy.blank("en")


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Nice lid! Weak pump.", ["Nice lid !", "Weak pump ."]),
        ("Nice lid\r\nWeak pump", ["Nice lid", "Weak pump"]),
        ("The lid is\nflimsy", ["The lid is flimsy"]),
        (" \n!!!", []),
    ],
)
def test_splitting(text, expected):
    assert [" ".join(sentence.words) for sentence in split(NLP(text))] == expected


def test_boundaries_that_are_set_are_used():
    doc = Doc(NLP.vocab, words=list("a.bc"), sent_starts=[True, False, False, True])
    assert [sentence.words for sentence in split(doc)] == [["a", ".", "b"], ["c"]]


@given(st.integers(1, 500))
def test_one_window_answers_for_each_word(length):
    windows = split(NLP("word " * length))
    owned = [token for w in windows for i, token in enumerate(w.tokens) if i in w.core]
    assert owned == list(range(length))
    assert max(len(window.words) for window in windows) <= WINDOW


@given(st.text("ab .!\n\u00a0水😍", max_size=60))
def test_no_word_is_lost(text):
    doc = NLP(text)
    read = {i for sentence in split(doc) for i in sentence.tokens}
    assert {token.i for token in doc if token.is_alpha} <= read
    assert not any(doc[i].is_space for i in read)


def test_a_triplet_across_sentences_is_counted():
    inside, across = StoredTriplet((0, 3), (4, 7), "POS"), StoredTriplet((0, 3), (9, 13), "NEG")
    unusable = Counter()
    assert assign(split(NLP("Lid fab. Ugly")), [inside, across], unusable) == [[inside], []]
    assert unusable == {"not within one sentence": 1}


def test_pieces(trained):
    pieces = trained.get_pipe("aste").model.network.encoder.pieces
    assert len(pieces.cut(["[SEP]"])[0]) == 3
    assert all(pieces.cut(["\u200b", "😍"]))
    long = pieces.cut(["zq" * 2000] * WINDOW)
    assert all(long) and sum(map(len, long)) <= MAX_PIECES

"""Tokenising in linear time, and at given offsets."""

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

import spacy_aste
from spacy_aste.tokens import MAX_MARKS, tokenise

NLP = spacy.blank("en")
PARTS = st.sampled_from(["don't", "a", " ", "  ", "\n", "!", ".", "水", "👍", "x.com/a?b=1"])


def tokens(doc):
    return [(token.text, token.whitespace_) for token in doc]


@given(st.lists(PARTS, max_size=20).map("".join))
def test_an_ordinary_text_has_spacys_tokens(text):
    assert tokens(tokenise(NLP, text)) == tokens(NLP.make_doc(text))


@given(st.lists(PARTS | st.just("?!" * MAX_MARKS), max_size=8).map("".join), st.data())
def test_the_text_stays_whole_and_each_cut_is_an_edge(text, data):
    cuts = data.draw(st.sets(st.integers(0, len(text)), max_size=4))
    doc = tokenise(NLP, text, cuts)
    assert doc.text == text and (len(doc) < 2 or not doc.has_annotation("SENT_START"))
    assert not any(token.idx < cut < token.idx + len(token) for token in doc for cut in cuts)


@pytest.mark.parametrize("unit", ["!", "'s", "(", "😀", "1:"])
def test_the_work_on_a_run_of_marks_is_linear(trained_folder, unit):
    nlp, read = spacy.load(trained_folder), []
    search = nlp.tokenizer.suffix_search
    nlp.tokenizer.suffix_search = lambda rest: read.append(len(rest)) or search(rest)
    read.clear()
    text = f"{unit * 2000}\nThe pasta was tasty."
    (record,) = spacy_aste.extract([text], nlp)
    assert record["triplets"][-1]["aspect"]["start"] == text.index("pasta")
    assert sum(read) <= MAX_MARKS * len(text)

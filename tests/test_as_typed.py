from hypothesis import given
from hypothesis import strategies as st

from spacy_aste.formats.record import Labelled
from spacy_aste.training.as_typed import as_typed
from spacy_aste.triplets import StoredTriplet

TEXT = "Well , the lid is n't sturdy ( really ) , but nice pump ."
TRIPLETS = [StoredTriplet((11, 14), (18, 28), "NEG"), StoredTriplet((51, 55), (46, 50), "POS")]
SHORT = Labelled("", "It has a nice pump .", [StoredTriplet((14, 18), (9, 13), "POS")])


def terms(record):
    cut = (record.text[slice(*term)] for triplet in record.triplets for term in triplet[:2])
    return [term.lower().replace("’", "").replace("'", "") for term in cut]


@given(st.integers(0, 10_000))
def test_terms_keep_their_words(seed):
    found = [t for r in as_typed([Labelled("", TEXT, TRIPLETS)] * 30, seed) for t in terms(r)]
    assert found == ["lid", "nt sturdy", "pump", "nice"] * 30


def test_the_styles_occur():
    texts = {record.text for record in as_typed([SHORT] * 2000)}
    assert {
        "It has a nice pump.",
        "IT HAS A NICE PUMP.",
        "It has a nice pump",
        "nice pump",
    } <= texts
    assert any("pump It has" in text for text in texts)
    assert any("😍" in text for text in texts)

from collections import Counter

import pytest
import spacy
from conftest import LABELLED, fit, gold_doc, tiny_pipeline
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin, Span
from spacy.training import Example
from spacy.vocab import Vocab

from spacy_aste.errors import InputError
from spacy_aste.heads.base import IMPLICIT, Decoded, WordTriplet
from spacy_aste.loading import aste_pipe
from spacy_aste.sentences import MARGIN
from spacy_aste.triplets import POLARITIES

TEXT = "Rude staff, but a lovely view. The battery life is poor"
ANSWERS = [("staff", "NEG"), ("view", "POS"), ("battery life", "NEG")]


@pytest.fixture(scope="module")
def nlp(request):
    return fit(tiny_pipeline("bisyn_gat", request, hidden=32), steps=60)


@pytest.fixture
def asked(nlp, monkeypatch):
    """The aspects that the head was asked about, as words."""
    seen, head = [], aste_pipe(nlp).head
    predict = head.predict

    def watched(encoder, batch, threshold):
        seen.extend(p.words[first : last + 1] for p in batch for first, last in p.aspects)
        return predict(encoder, batch, threshold)

    monkeypatch.setattr(head, "predict", watched)
    return seen


def marked(nlp, text=TEXT, terms=("staff", "view", "battery life")):
    doc = nlp.make_doc(text)
    ranges = [(text.index(term), text.index(term) + len(term)) for term in terms]
    doc.spans["aspects"] = [doc.char_span(*term, "ASPECT") for term in ranges]
    return doc


def answers(doc):
    return [(span.text, span.label_) for span in doc.spans["aspects"]]


def merge(doc, start, end):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[start:end])
    return doc


def test_aspects_from_a_span_ruler_keep_their_ids(nlp):
    own = spacy.blank("en", vocab=nlp.vocab)
    own.add_pipe("span_ruler", config={"spans_key": "aspects"}).add_patterns(
        [{"label": "PART", "pattern": term, "id": term.upper()} for term, _ in ANSWERS]
    )
    own.add_pipe("aspect_classifier", source=nlp)
    doc, none = own.pipe([TEXT, "It came today."])
    assert answers(doc) == ANSWERS and answers(none) == []
    assert [span.id_ for span in doc.spans["aspects"]] == [term.upper() for term, _ in ANSWERS]


def test_aspects_from_aste_leave_the_triplets_alone(nlp, trained):
    doc = trained(TEXT)
    before = doc._.triplets
    assert answers(nlp(doc)) == ANSWERS and doc._.triplets == before


def test_an_aspect_of_several_triplets_is_classified_once(nlp):
    triplets = [("staff", "Rude", "NEG"), ("staff", "lovely", "POS"), (None, "poor", "NEG")]
    assert answers(nlp(gold_doc(nlp, TEXT, triplets))) == [("staff", "NEG")]


def test_overlapping_and_repeated_spans_keep_their_order(nlp, asked):
    terms = ["battery life", "view", "life", "battery life", "staff"]
    doc = marked(nlp, terms=terms)
    doc.spans["aspects"].attrs["source"] = "mine"
    group = nlp(doc).spans["aspects"]
    scores = group.attrs["scores"]
    assert [span.text for span in group] == terms and group.attrs["source"] == "mine"
    assert all(span.label_ in POLARITIES for span in group)
    assert len(scores) == 5 and scores[0] == scores[3] and len(asked) == 4


@pytest.mark.parametrize(
    ("term", "read"),
    [("lovely view. The", "lovely view ."), (". The battery", "The battery"), (".", ".")],
)
def test_an_aspect_across_a_sentence_boundary_is_read_in_one_sentence(nlp, asked, term, read):
    ((text, label),) = answers(nlp(marked(nlp, terms=[term])))
    assert text == term and label in POLARITIES and asked == [read.split()]


def test_a_span_without_a_word_stays_unlabelled(nlp):
    doc = nlp(marked(nlp, "Rude staff,\nbut a lovely view.", ["\n", "view"]))
    assert answers(doc) == [("\n", "ASPECT"), ("view", "POS")]
    assert doc.spans["aspects"].attrs["scores"][0] == 0
    assert answers(nlp(marked(nlp, "!!!", ["!"]))) == [("!", "ASPECT")]


@given(st.integers(90, 300), st.data())
def test_each_aspect_of_a_run_on_text_is_read_whole_with_its_context(nlp, n, data):
    pipe, doc = aste_pipe(nlp), nlp.make_doc(" ".join(["soup"] * n))
    spans = data.draw(st.lists(st.tuples(st.integers(0, n - 1), st.integers(1, MARGIN))))
    doc.spans["aspects"] = spans = [doc[start : start + width] for start, width in spans]
    found, read = [], []
    for s in pipe._sentences(doc):
        assert all(first >= MARGIN or s.tokens[0] == 0 for first, _ in s.aspects)
        read += [(s.tokens[first], s.tokens[last] + 1) for first, last in s.aspects]
        own = [WordTriplet(aspect, IMPLICIT, 0, s.tokens[aspect[0]] / n) for aspect in s.aspects]
        found.append((s, Decoded(own)))
    pipe.set_annotations([doc], [found])
    assert read == sorted({(span.start, span.end) for span in spans})
    assert doc.spans["aspects"].attrs["scores"] == [span.start / n for span in spans]


def test_results_follow_a_token_merge(nlp):
    assert answers(merge(nlp(marked(nlp)), 2, 6)) == ANSWERS


@pytest.mark.parametrize("end", [4, 6], ids=["spans move", "a span lies past the end"])
def test_given_spans_follow_a_token_merge(nlp, asked, end):
    doc = nlp(merge(marked(nlp), 2, end))
    assert [text for text, _ in answers(doc)] == [text for text, _ in ANSWERS]
    assert sorted(asked) == [["battery", "life"], ["staff"], ["view"]]


def test_results_survive_a_docbin_and_a_second_run(nlp):
    doc = marked(nlp)
    doc.spans["aspects"][1] = Span(doc, 6, 7, "ASPECT", kb_id="Q1", span_id="outlook")
    saved = DocBin(docs=[nlp(doc)]).to_bytes()
    (loaded,) = DocBin().from_bytes(saved).get_docs(Vocab())
    for copy in (loaded, nlp(loaded.copy())):
        group = copy.spans["aspects"]
        assert answers(copy) == ANSWERS and (group[1].kb_id_, group[1].id_) == ("Q1", "outlook")
        assert list(group.attrs["scores"]) == pytest.approx(doc.spans["aspects"].attrs["scores"])


def test_a_doc_without_an_aspects_group_gets_advice(nlp):
    with pytest.raises(InputError, match='spans_key="aspects"'):
        nlp(TEXT)


def test_an_aspect_without_a_polarity_is_context_but_is_not_learned(nlp):
    gold = marked(nlp)
    gold.spans["aspects"][0] = Span(gold, 1, 2, "NEG")
    lessons = aste_pipe(nlp).lessons(Example(nlp.make_doc(TEXT), gold), Counter())
    ((sentence, labels),) = lessons
    assert sentence.aspects == [(1, 1), (6, 6)]
    assert [(label.aspect, POLARITIES[label.polarity]) for label in labels] == [((1, 1), "NEG")]


def test_a_question_hides_the_gold_polarities(nlp):
    doc = aste_pipe(nlp).question(gold_doc(nlp, *LABELLED[2]), nlp)
    assert answers(doc) == [("staff", "ASPECT"), ("view", "ASPECT")] and doc._.triplets is None

"""Heads that read a sentence once for each aspect do so in passes of bounded size."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_lcf_atepc import Lookup

from spacy_aste.heads import head_settings, head_type
from spacy_aste.heads.base import Passage
from spacy_aste.layers import polarity


def passage(length, count):
    return Passage(words=list("abcdefghij"[:length]), aspects=[(i, i) for i in range(count)])


@given(st.lists(st.integers(0, 10), min_size=1, max_size=6), st.integers(1, 12))
def test_each_aspect_gets_its_own_answer_and_no_pass_is_too_large(counts, room):
    batch, passes = [passage(10, count) for count in counts], []

    def logits_of(passages):
        passes.append([len(p.aspects) for p in passages])
        return torch.eye(3)[[first % 3 for p in passages for first, _ in p.aspects]]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(polarity, "PASS_WORDS", 10 * room)
        found = polarity.classify(logits_of, batch)
    assert [[(t.aspect, t.polarity) for t in own.triplets] for own in found] == [
        [((i, i), i % 3) for i in range(count)] for count in counts
    ]
    assert max(map(sum, passes)) <= room
    assert sum(map(len, passes)) == sum(-(-count // room) for count in counts)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("context_pair", {}), ("bisyn_gat", {"syntax": False}), ("lcf_atepc", {"aspect_input": True})],
)
def test_a_head_answers_the_same_in_several_passes(kind, settings, monkeypatch):
    torch.manual_seed(0)
    head = head_type(kind)(Lookup.width, head_settings(kind, settings)).eval()
    batch, encoder = [passage(4, 3), passage(6, 1), passage(10, 4)], Lookup()
    whole = [t for own in head.predict(encoder, batch, 0) for t in own.triplets]
    monkeypatch.setattr(polarity, "PASS_WORDS", 40)
    parts = [t for own in head.predict(encoder, batch, 0) for t in own.triplets]
    assert [len(call) for call in encoder.calls] == [8, 4, 4]
    assert parts == [t._replace(score=pytest.approx(t.score, abs=1e-5)) for t in whole]

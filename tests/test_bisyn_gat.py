import itertools

import numpy as np
import pytest
import torch
from conftest import LABELLED, fit, gold_doc, tiny_pipeline
from hypothesis import given
from hypothesis import strategies as st

from spacy_aste import syntax
from spacy_aste.encoders.base import SEPARATOR, START, Encoder
from spacy_aste.errors import InputError
from spacy_aste.heads import head_settings
from spacy_aste.heads.base import IMPLICIT, Passage, Syntax, WordTriplet
from spacy_aste.heads.bisyn_gat import BiSynHead, BiSynSettings, chain_graphs
from spacy_aste.layers.graph_attention import GraphAttention
from spacy_aste.layers.phrases import derive_phrases, level_graphs, phrase_depths, separating_words
from spacy_aste.loading import aste_pipe

MERGES = ["product", "sum", "conditional_sum"]
TEXT = "The food is great but the service and the room are dreadful"
WORDS = TEXT.split()
HEADS = [1, 2, 2, 2, 2, 6, 10, 6, 9, 6, 2, 10]
LABELS = "det nsubj ROOT acomp cc det nsubj cc det conj conj acomp"
DEPS = LABELS.split()
PHRASES = [(0, 11), (0, 3), (0, 1), (2, 3), (5, 11), (5, 9), (5, 6), (8, 9), (10, 11)]
FOOD, SERVICE, ROOM = (1, 1), (6, 6), (9, 9)
REVIEW = Passage(
    words=WORDS, aspects=[FOOD, SERVICE, ROOM], syntax=Syntax(HEADS, DEPS, [""] * 12, PHRASES)
)
SHORT = Passage(words=["Nice"], aspects=[(0, 0)], syntax=Syntax([0], ["ROOT"], [""], None))


class Lookup(Encoder):
    """A fixed vector for each word, whatever its context. It records its calls."""

    width = 8

    def __init__(self):
        super().__init__()
        self.calls = []

    def forward(self, batch):
        self.calls.append(batch)
        rows = [
            torch.tensor(np.array([np.random.default_rng(list(w.encode())).random(8) for w in ws]))
            for ws in batch
        ]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).float()


def head(**settings):
    torch.manual_seed(0)
    return BiSynHead(Lookup.width, BiSynSettings(hidden=8, **settings)).eval()


def scores(model, *batch):
    return [t.score for found in model.predict(Lookup(), batch, 0) for t in found.triplets]


@st.composite
def phrase_trees(draw, first, last):
    """The phrases of a tree over these words, each before those inside it."""
    if first == last:
        return []
    cuts = sorted(draw(st.sets(st.integers(first + 1, last), min_size=1)))
    parts = itertools.pairwise([first, *cuts, last + 1])
    return [(first, last), *(x for a, b in parts for x in draw(phrase_trees(a, b - 1)))]


@st.composite
def forests(draw, n):
    order, heads = draw(st.permutations(range(n))), [0] * n
    for rank, word in enumerate(order):
        heads[word] = order[draw(st.integers(0, rank))]
    return heads


@st.composite
def sentences(draw):
    """Phrases, heads, and two aspects in text order."""
    n = draw(st.integers(2, 10))
    cut = draw(st.integers(1, n - 1))
    left = sorted(draw(st.integers(0, cut - 1)) for _ in range(2))
    right = sorted(draw(st.integers(cut, n - 1)) for _ in range(2))
    return draw(phrase_trees(0, n - 1)), draw(forests(n)), tuple(left), tuple(right)


def path(phrases, *words):
    """The phrases that hold all the words, from the top down."""
    return [(a, b) for a, b in phrases if all(a <= word <= b for word in words)]


@given(sentences(), st.sampled_from(MERGES), st.integers(2, 4))
def test_level_graphs_match_brute_force(sentence, merge, count):
    phrases, heads, *aspects = sentence
    n = len(heads)
    graphs = level_graphs(phrase_depths(phrases, n), heads, aspects, count, merge)

    def together(i, j, level):
        own, other = (path(phrases, word)[level : level + 1] for word in (i, j))
        return bool(own) and own == other

    for aspect, own in zip(aspects, graphs, strict=True):
        lowest = len(path(phrases, *aspect))
        for step, i, j in itertools.product(range(count), range(n), range(n)):
            phrase = together(i, j, round(lowest - step * (lowest - 1) / (count - 1)) - 1)
            arc = heads[i] == j or heads[j] == i
            expected = {
                "product": phrase and arc,
                "sum": phrase or arc,
                "conditional_sum": phrase or (arc and together(i, j, 1)),
            }
            assert own[step, i, j] == (expected[merge] or i == j)


@given(sentences())
def test_separating_words_match_brute_force(sentence):
    phrases, heads, left, right = sentence
    depth = len(path(phrases, *left, *right))
    branches = [x for word in (left[1], right[0]) for x in path(phrases, word)[depth : depth + 1]]
    between = list(range(left[1] + 1, right[0]))
    inner = [word for word in between if not path(branches, word)]
    found = separating_words(phrase_depths(phrases, len(heads)), left, right)
    assert found.tolist() == (inner or between)


@given(st.integers(1, 10).flatmap(forests))
def test_without_labels_the_derived_phrases_are_the_subtrees(heads):
    def ancestors(word):
        return {word} | (set() if heads[word] == word else ancestors(heads[word]))

    words = range(len(heads))
    subtrees = [[word for word in words if top in ancestors(word)] for top in words]
    assert set(derive_phrases(heads, ["dep"] * len(heads))) == {(x[0], x[-1]) for x in subtrees}


def test_derived_phrases_recover_clauses_and_predicates():
    assert {(a, b) for a, b in derive_phrases(HEADS, DEPS) if a < b} == set(PHRASES)


def test_repeated_and_one_word_phrases_add_no_level():
    assert (phrase_depths([*PHRASES * 2, FOOD], 12) == phrase_depths(PHRASES[1:], 12)).all()


@pytest.mark.parametrize(
    ("settings", "links"),
    [({}, ["but", "and"]), ({"syntax": False}, ["is great but the", "and the"])],
)
def test_the_words_that_link_aspects(settings, links):
    pools = head(**settings).graphs([REVIEW]).pools
    found = [[" ".join(np.array(WORDS)[pool > 0]) for pool in row] for row in pools]
    assert found == [["food", "", links[0]], ["service", *links], ["room", links[1], ""]]


def test_only_the_conditional_sum_drops_an_arc_between_clauses():
    lowest = {merge: head(merge=merge).graphs([REVIEW]).levels[0, 1] for merge in MERGES}
    assert [lowest[merge][2, 10] for merge in MERGES] == [False, True, False]  # is, are
    assert [lowest[merge][6, 10] for merge in MERGES] == [False, True, True]  # service, are


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3))
def test_the_two_chain_graphs_run_from_odd_to_even_aspects_and_back(counts):
    for direction, graphs in enumerate(chain_graphs(counts)):
        for count, graph in zip(counts, graphs, strict=True):
            expected = np.eye(len(graph), dtype=bool)
            for source, reader in itertools.product(range(direction, count, 2), range(count)):
                if abs(source - reader) == 1:
                    link = source + reader
                    expected[link, 2 * source] = expected[2 * reader, link] = True
            assert (graph == expected).all()


def test_a_node_reads_its_neighbours_only():
    torch.manual_seed(0)
    layer, edges = GraphAttention(8, 2, 0.0), (torch.rand(1, 5, 5) < 0.4) | torch.eye(5).bool()
    slopes = torch.autograd.functional.jacobian(lambda x: layer(x, edges), torch.randn(1, 5, 8))
    assert torch.equal(slopes.abs().sum((0, 2, 3, 5)) > 0, edges[0])


def test_given_phrases_are_used_unless_derived_ones_are_forced():
    flat, bare = (
        Passage(words=WORDS, aspects=REVIEW.aspects, syntax=REVIEW.syntax._replace(phrases=phrases))
        for phrases in ([], None)
    )
    assert scores(head(), flat) != scores(head(), bare)
    assert scores(head(derive_phrases=True), flat) == scores(head(), bare)


@pytest.mark.parametrize("inter_context", [True, False])
def test_aspects_inform_each_other_through_the_inter_context_module(inter_context):
    model = head(inter_context=inter_context)
    alone = Passage(words=WORDS, aspects=[FOOD], syntax=REVIEW.syntax)
    assert (abs(scores(model, alone)[0] - scores(model, REVIEW)[0]) > 1e-5) == inter_context


def test_the_encoder_reads_a_batch_in_one_call_and_each_pair_once():
    encoder = Lookup()
    head().predict(encoder, [REVIEW, SHORT, SHORT], 0)
    pairs = [(START, *WORDS, SEPARATOR, aspect) for aspect in ("food", "service", "room")]
    assert encoder.calls == [[*pairs, (START, "Nice", SEPARATOR, "Nice")]]


@pytest.mark.parametrize(
    "settings",
    [*({"merge": x} for x in MERGES), {"syntax": False}, {"blocks": 0}, {"blocks": 2, "levels": 1}],
    ids=str,
)
def test_each_form_ignores_padding_and_learns_in_bfloat16(settings):
    nested = Passage(words=WORDS, aspects=[(0, 1), FOOD, (1, 7), (2, 2)], syntax=REVIEW.syntax)
    model, batch = head(**settings), [SHORT, nested, REVIEW, SHORT]
    singly = [score for passage in batch for score in scores(model, passage)]
    assert scores(model, *batch) == pytest.approx(singly, abs=1e-5)
    gold = [[WordTriplet(aspect, IMPLICIT, 0, 1.0) for aspect in p.aspects] for p in batch]
    with torch.autocast("cpu", torch.bfloat16):
        loss = model.train().loss(Lookup(), batch, gold)
    loss.backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in model.parameters())


def test_without_syntax_no_parser_is_needed(request):
    nlp = fit(tiny_pipeline("bisyn_gat", request, syntax=False, parser="absent"), steps=1)
    doc = nlp(aste_pipe(nlp).question(gold_doc(nlp, *LABELLED[2]), nlp))
    assert [span.label_ in aste_pipe(nlp).labels for span in doc.spans["aspects"]] == [True] * 2
    with pytest.raises(InputError):
        syntax.load_parser("absent")


@pytest.mark.parametrize(
    "values", [{"merge": "mean"}, {"levels": 0}, {"hidden": 10}, {"dropout": 1}, {"parser": ""}]
)
def test_a_wrong_setting_is_named(values):
    with pytest.raises(InputError, match=next(iter(values))):
        head_settings("bisyn_gat", values)

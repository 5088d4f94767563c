import math
from itertools import product

import numpy as np
import pytest
import spacy
import torch
from conftest import fit, tiny_pipeline
from hypothesis import given
from hypothesis import strategies as st

from spacy_aste.encoders.base import Encoder
from spacy_aste.errors import InputError
from spacy_aste.heads import head_settings
from spacy_aste.heads.base import IMPLICIT, NO_POLARITY, Passage, Syntax, WordTriplet
from spacy_aste.heads.emc_gcn import EmcGcnHead, EmcGcnSettings
from spacy_aste.layers import grid
from spacy_aste.layers.biaffine import Biaffine
from spacy_aste.layers.word_pairs import PairFeatures, tree_distances

N = 10


class Lookup(Encoder):
    """A word is the number of its vector. Padding is not zero, so that a leak shows."""

    width = 12

    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(N, self.width)

    def forward(self, batch):
        rows = [self.table(torch.tensor([int(word) for word in words])) for words in batch]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=3.0)


def chain(n, tag="NN", dep="det"):
    syntax = Syntax([max(i - 1, 0) for i in range(n)], [dep] * n, [tag] * n, None)
    return Passage(words=[str(i) for i in range(n)], syntax=syntax)


def random_head(**settings):
    torch.manual_seed(0)
    sizes = {"hidden": 8, "node_width": 4, "tags": ("NN",), "deps": ("det",)}
    head = EmcGcnHead(Lookup.width, EmcGcnSettings(**sizes, **settings)).eval()
    for weight in head.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    return head, Lookup()


def round_trip(gold):
    relations, _ = grid.to_grids(gold, N)
    assert (relations == relations.swapaxes(1, 2)).all()
    certain = np.moveaxis(np.eye(grid.N_RELATIONS)[relations], -1, 1)
    return [sorted(d.triplets) for d in grid.from_grids(certain, np.full(len(gold), N), 0.5)]


@st.composite
def expressible(draw):
    """Triplets over terms that may touch and be shared, but do not overlap."""
    starts = sorted(draw(st.sets(st.integers(1, N - 1), min_size=1)))
    terms = draw(
        st.permutations([(a, b - 1) for a, b in zip([0, *starts], [*starts, N], strict=True)])
    )
    cut = draw(st.integers(1, len(terms) - 1))
    pairs = draw(st.sets(st.sampled_from(list(product(terms[:cut], terms[cut:])))))
    return [WordTriplet(*pair, draw(st.integers(0, 2)), 1.0) for pair in sorted(pairs)]


@given(st.lists(expressible(), min_size=1, max_size=3))
def test_gold_grids_decode_to_the_gold_triplets(gold):
    assert round_trip(gold) == gold


@pytest.mark.parametrize(
    "rival", [((0, 1), (3, 3), 1), ((1, 1), (5, 5), 0), ((3, 3), (5, 5), 0), ((5, 5), (3, 4), 0)]
)
def test_of_clashing_triplets_the_better_one_is_taught_whole(rival):
    best = WordTriplet((0, 1), (3, 3), 0, 1.0)
    assert round_trip([[WordTriplet(*rival, 0.6), best]]) == [[best]]


def test_a_shared_term_is_taught_with_its_best_score():
    gold = [WordTriplet((0, 0), (1, 1), 0, 0.75), WordTriplet((0, 0), (2, 2), 0, 0.5)]
    assert grid.to_grids([gold], 3)[1].tolist() == [
        [[0.75, 0.75, 0.5], [0.75, 0.75, 0], [0.5, 0, 0.5]]
    ]


def slow_terms(p, begin, inside):
    tags, terms = [p[:, i, i].argmax() for i in range(p.shape[1])], []
    for i, tag in enumerate(tags):
        if tag == inside and terms and terms[-1][-1] == i - 1:
            terms[-1].append(i)
        elif tag in (begin, inside):
            terms.append([i])
    for first, *rest in terms:
        after = first + len(rest) + 1
        stop = 1 - p[inside, after, after] if after < len(tags) else 1
        score = p[begin, first, first] * math.prod(p[inside, i, i] for i in rest) * stop
        yield (first, after - 1), score


def slow_decode(p):
    aspects = dict(slow_terms(p, grid.B_ASPECT, grid.I_ASPECT))
    opinions = dict(slow_terms(p, grid.B_OPINION, grid.I_OPINION))
    triplets = {}
    for a, o in product(aspects, opinions):
        cells = [p[:, i, j] for i in range(a[0], a[1] + 1) for j in range(o[0], o[1] + 1)]
        votes, mean, polarity = max(
            (sum(c.argmax() == r for c in cells), np.mean([c[r] for c in cells]), polarity)
            for polarity, r in enumerate(range(grid.POLARITY, grid.N_RELATIONS))
        )
        if votes:
            triplets[a, o, polarity] = mean * aspects[a] * opinions[o]
    return triplets, [aspects, opinions]


@given(st.integers(0, 999), st.lists(st.integers(1, N), min_size=1, max_size=4), st.booleans())
def test_decoding_agrees_with_brute_force(seed, lengths, strict):
    rng, n, threshold = np.random.default_rng(seed), max(lengths), 0.05 * strict
    logits = 3 * rng.normal(size=(len(lengths), grid.N_RELATIONS, n, n))
    logits[:, 1 : grid.ASPECT] += 5 * np.eye(n)
    grids = torch.tensor(logits).softmax(1).numpy()
    found = grid.from_grids(grids, np.array(lengths), threshold)
    for p, length, decoded in zip(grids, lengths, found, strict=True):
        triplets, terms = slow_decode(p[:, :length, :length])
        expected = {key: score for key, score in triplets.items() if score >= threshold}
        assert {t[:3]: t.score for t in decoded.triplets} == pytest.approx(expected)
        for pool, scores, own in zip(*decoded[1:], terms, strict=True):
            used = {tuple(term): s for term, s in zip(pool, scores, strict=True) if s >= 0}
            assert used == pytest.approx(own)


@st.composite
def forests(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 20)))))
    heads = {word: order[max(i - draw(st.integers(0, 4)), 0)] for i, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@given(forests() | st.just(chain(20).syntax.heads), st.integers(1, 25))
def test_tree_distances_agree_with_shortest_paths(heads, farthest):
    n = len(heads)
    expected = np.full((n, n), farthest)
    expected[range(n), heads] = expected[heads, range(n)] = 1
    np.fill_diagonal(expected, 0)
    for via in range(n):
        expected = np.minimum(expected, expected[:, via, None] + expected[via])
    assert tree_distances(np.array([heads]), farthest)[0].tolist() == expected.tolist()


def test_features_tell_labels_and_directions_apart_and_share_no_number():
    features = PairFeatures(["DT", "NN"], ["det", "nsubj"])
    syntax = Syntax([1, 2, 2], ["det", "nsubj", "ROOT"], ["DT", "NN", "VB"], None)
    values = [set(tensor.flat) for tensor in features([syntax])[0]]
    assert [len(own) for own in values] == [9, 6, 3, 5]
    assert len(set.union(*values)) == 23
    assert features([chain(60, "NN", "nsubj").syntax]).max() == features.size - 1


def test_unknown_labels_are_all_alike():
    head, encoder = random_head()
    batch = [chain(4, "?", "?"), chain(4, "", ""), chain(4)]
    unknown, blank, known = head(encoder, batch)[0]
    assert torch.allclose(unknown, blank, atol=1e-4) and not torch.allclose(unknown, known, atol=1)


def test_biaffine_scores_are_each_pairs_own_form():
    torch.manual_seed(0)
    layer, words = Biaffine(5, 3, 2), torch.randn(1, 4, 5)
    torch.nn.init.normal_(layer.forms)
    sides, one, scores = layer.sides(words[0]).relu(), torch.ones(1), layer(words)[0]
    for c, i, j in product(range(2), range(4), range(4)):
        form = torch.cat([sides[i, :3], one]) @ layer.forms[:, c] @ torch.cat([sides[j, 3:], one])
        assert torch.isclose(scores[c, i, j], form, atol=1e-5)


GOLD = [[WordTriplet((0, 1), (3, 3), 1, 1.0)], [], [WordTriplet((7, 7), (2, 4), 0, 0.7)]]
BATCH = [chain(4), chain(1), chain(9)]


def test_padding_changes_neither_logits_nor_loss():
    head, encoder = random_head()
    for passage, padded in zip(BATCH, head(encoder, BATCH)[0], strict=True):
        n = len(passage.words)
        assert torch.allclose(head(encoder, [passage])[0][0], padded[:, :n, :n], atol=1e-4)
    alone = sum(head.loss(encoder, [p], [g]) for p, g in zip(BATCH, GOLD, strict=True))
    assert torch.isclose(head.loss(encoder, BATCH, GOLD), alone)


@pytest.mark.parametrize(("setting", "tensors"), [("biaffine", [0]), ("feature", [1, 2, 3, 4])])
def test_a_constraint_is_its_tensors_cross_entropy_with_the_gold_grid(setting, tensors):
    plain = {"biaffine_loss": 0.0, "feature_loss": 0.0, "relation_weight": 1.0}
    without, encoder = random_head(**plain)
    head, _ = random_head(**{**plain, f"{setting}_loss": 0.5})
    batch, gold = BATCH[:1], GOLD[:1]
    relations = torch.from_numpy(grid.to_grids(gold, 4)[0])
    edges = head(encoder, batch)[1]
    cells = sum(
        torch.nn.functional.cross_entropy(edges[:, t], relations, reduction="none")[0]
        for t in tensors
    )
    added = head.loss(encoder, batch, gold) - without.loss(encoder, batch, gold)
    assert torch.isclose(added, 0.5 * (cells.sum() + cells.trace()) / 2, rtol=1e-4)


@pytest.mark.parametrize("low", [False, True])
def test_every_weight_learns_and_predicts_in_either_precision(low):
    head, encoder = random_head(biaffine_loss=0.0, feature_loss=0.0)
    with torch.autocast("cpu", torch.bfloat16, low):
        loss = head.loss(encoder, BATCH, GOLD)
        with torch.no_grad():
            assert len(head.predict(encoder, BATCH, 0.0)) == len(BATCH)
    loss.backward()
    assert all(w.grad.isfinite().all() and w.grad.any() for w in head.parameters())


def test_obstacles_are_what_no_grid_holds():
    obstacle = random_head()[0].obstacle
    assert obstacle(WordTriplet((0, 30), (31, 31), 0, 1.0)) is None
    assert "implicit" in obstacle(WordTriplet(IMPLICIT, (1, 1), 0, 1.0))
    assert "no opinion" in obstacle(WordTriplet((0, 0), IMPLICIT, 0, 1.0))
    assert "no polarity" in obstacle(WordTriplet((0, 0), (1, 1), NO_POLARITY, 1.0))
    assert "share a word" in obstacle(WordTriplet((0, 1), (1, 2), 0, 1.0))


@pytest.mark.parametrize("bad", [{"hidden": 0}, {"relation_weight": 0}, {"parser": None}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        head_settings("emc_gcn", bad)


def test_a_pipeline_keeps_its_fitted_labels_and_offers_its_terms(request, tmp_path):
    fit(tiny_pipeline("emc_gcn", request), steps=60).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    settings = nlp.get_pipe("aste").head.settings
    assert "ROOT" in settings.deps and {"DT", "NN", "JJ"} >= set(settings.tags) > set()
    doc = nlp("The battery life is poor")
    assert [span.text for span in doc.spans["aste_aspect_candidates"]] == ["battery life"]
    assert [span.text for span in doc.spans["aste_opinion_candidates"]] == ["poor"]

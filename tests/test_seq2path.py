import itertools
import json
import math

import pytest
import spacy
import torch
from conftest import fit, tiny_pipeline
from hypothesis import given
from hypothesis import strategies as st
from spacy.training import Example
from spacy.util import fix_random_seed
from thinc.api import Adam

from spacy_aste import Triplet
from spacy_aste.encoders.base import Encoder
from spacy_aste.encoders.seq2seq import Seq2SeqEncoder
from spacy_aste.errors import InputError
from spacy_aste.heads import head_settings
from spacy_aste.heads.base import IMPLICIT, NO_POLARITY, Passage, WordTriplet
from spacy_aste.heads.seq2path import TASKS, Seq2PathHead, Seq2PathSettings, prune
from spacy_aste.layers.paths import FALSE, TERMS, TRUE, Grammar
from spacy_aste.training.evaluation import evaluate
from spacy_aste.triplets import read_stored

CATEGORIES = ("food quality", "service")
PASSAGE = Passage(words=["tasty", "pasta", "rude", "staff"])
GOLD = [WordTriplet((1, 1), (0, 0), 0, 1.0), WordTriplet((3, 3), (2, 2), 1, 1.0)]
ranges = st.tuples(st.integers(0, 5), st.integers(0, 2)).map(lambda x: (x[0], sum(x)))


@pytest.fixture(scope="module")
def encoder(tiny_t5):
    return Seq2SeqEncoder.from_name(str(tiny_t5))


def new_head(encoder, **settings):
    fix_random_seed(0)
    return Seq2PathHead.start(encoder, Seq2PathSettings(**settings), list).eval()


def log_probability(head, encoder, passage, path):
    """Of a path and of its verdict `true`, with no other path, sentence or cache in play."""
    vectors = head._encode(encoder, [passage])
    tree = head.grammar.tree([{path: 1.0}], vectors.shape[1])
    following = head._grower(vectors, [passage])(*tree[:3])[0].detach()
    return following[range(len(path)), path].sum().item(), following[-1, TRUE].item()


@pytest.mark.parametrize("task", TASKS)
@given(
    terms=st.tuples(ranges | st.just(IMPLICIT), ranges) | st.tuples(ranges, st.just(IMPLICIT)),
    polarity=st.integers(0, 2),
    category=st.sampled_from(CATEGORIES),
)
def test_a_gold_path_is_allowed_and_decodes_back(task, terms, polarity, category):
    grammar = Grammar(TASKS[task], CATEGORIES, TERMS, max_width=3)
    gold = WordTriplet(*terms, polarity, 1.0, category).only(TASKS[task])
    assert grammar.triplet(grammar.path(gold), 1.0) == gold
    tree = grammar.tree([{grammar.path(gold): 1.0}], 8)
    assert grammar.allowed(tree.nodes, torch.ones(1, 8, dtype=bool))[tree.targets > 0].all()


def test_of_a_false_path_only_the_verdict_counts(encoder):
    head = new_head(encoder, swaps=0)
    wrong = head.grammar.path(GOLD[0]._replace(opinion=(2, 3)))
    targets = head.grammar.tree([{wrong: 0.0}], 4).targets[0]
    assert targets.nonzero().tolist() == [[len(wrong), FALSE]]
    head._wrong[tuple(PASSAGE.words)] = [wrong]
    false = math.log1p(-math.exp(log_probability(head, encoder, PASSAGE, wrong)[1]))
    true = [sum(log_probability(head, encoder, PASSAGE, head.grammar.path(t))) for t in GOLD]
    loss = head.loss(encoder, [PASSAGE], [GOLD]).item()
    assert loss == pytest.approx(-sum(true) / 2 - false, abs=1e-4)


def test_swapped_paths_differ_from_a_gold_one_in_one_element(encoder):
    head = new_head(encoder, swaps=99)
    paths = head._paths(PASSAGE, GOLD)
    assert {head.grammar.triplet(path, 1.0) for path in paths if paths[path]} == set(GOLD)
    false = {head.grammar.triplet(path, 0.0)[:3] for path in paths if not paths[path]}
    every = set(itertools.product(*zip(GOLD[0][:3], GOLD[1][:3], strict=True)))
    assert false == every - {t[:3] for t in GOLD}


def test_wrong_beams_are_gathered_when_due_and_cost_no_gradient(encoder):
    head = new_head(encoder, gather_every=2, wrong_beams=3, swaps=0).train()
    for _ in range(2):
        batch, gold = [PASSAGE], [GOLD]
        head.loss(encoder, batch, gold), head.loss(encoder, batch, gold)  # as FGM does
        assert list(head._paths(PASSAGE, GOLD).values()) == [1.0, 1.0]
    with torch.autocast("cpu", torch.bfloat16):
        loss = head.loss(encoder, [PASSAGE], [GOLD])
    assert sorted(head._paths(PASSAGE, GOLD).values()) == [0.0, 0.0, 0.0, 1.0, 1.0]
    loss.backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in head.parameters())


def test_a_briefly_trained_model_learns_from_a_new_sentence_without_tuples(encoder):
    head = new_head(encoder, gather_after=1).train()
    assert head.loss(encoder, [Passage(words=["It", "came"])], [[]]) == 0
    assert head.loss(encoder, [PASSAGE], [[]]) > 0


def test_the_tree_decoder_is_t5s_on_each_path(encoder):
    head, t5 = new_head(encoder), encoder.pretrained_decoder()
    long = WordTriplet((0, 9), (10, 20), 0, 1.0)  # past the distances that have a bias each
    paths = [head.grammar.path(t) for t in (long, long._replace(opinion=(10, 11)), GOLD[1])]
    tree = head.grammar.tree([dict.fromkeys(paths, 1.0)], 21)
    states, inputs = torch.randn(1, 5, 32), torch.randn(1, len(tree.slots), 32)
    cache = head.decoder.read(states, torch.arange(5)[None] < 4)
    ours = head.decoder.final_layer_norm(head.decoder(inputs, tree.visible, tree.slots, cache))
    leaves = tree.visible[0, tree.targets[0, :, TRUE] > 0]
    assert len(leaves) == 3
    for path in leaves:
        theirs = t5(inputs_embeds=inputs[:, path], encoder_hidden_states=states[:, :4])[0]
        torch.testing.assert_close(ours[:, path], theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("task", ["pair", "category_aspect_polarity", "quad"])
def test_beam_search_agrees_with_brute_force(encoder, task):
    settings = {"task": task, "max_width": 2, "implicit": TERMS, "categories": CATEGORIES[:1]}
    head, narrow = (new_head(encoder, beams=beams, **settings) for beams in (200, 3))
    batch = [Passage(words=["pasta"]), Passage(words=["rude", "staff", "rude"])]
    vectors = head._encode(encoder, batch)
    found = zip(batch, head._search(vectors, batch), narrow._search(vectors, batch), strict=True)
    for passage, beams, few in found:
        terms = [IMPLICIT, *itertools.combinations_with_replacement(range(len(passage.words)), 2)]
        every = itertools.product(terms, terms, range(3), [1.0], CATEGORIES[:1])
        tuples = {WordTriplet(*values).only(head.parts) for values in every}
        paths = {head.grammar.path(t) for t in tuples if not head.obstacle(t)}
        expected = {path: log_probability(head, encoder, passage, path) for path in paths}
        assert sorted(beam.path for beam in beams) == sorted(paths)
        assert sum(math.exp(beam.likelihood) for beam in beams) == pytest.approx(1, abs=1e-4)
        assert beams == sorted(beams, key=lambda beam: -beam.likelihood)
        assert len(few) == min(3, len(paths))
        for path, likelihood, truth in beams + few:
            assert (likelihood, math.log(truth)) == pytest.approx(expected[path], abs=1e-3)


def test_of_overlapping_tuples_the_best_is_kept():
    best = WordTriplet((0, 1), (3, 3), 0, 0.9, "food")
    apart = [best._replace(score=0.8, opinion=(5, 5)), best._replace(score=0.7, category="price")]
    clashing = [best._replace(score=0.6, polarity=1), best._replace(score=0.5, aspect=(1, 2))]
    assert prune([*clashing, *apart, best]) == [best, *apart]


def quads(nlp):
    """With repeated words, words that the vocabulary lacks, and an implicit aspect."""
    rows = {
        "good soup but not good soup": [(1, 0, "POS", 0), (5, 4, "NEG", 0)],
        "lovely 水 , poor 火": [(1, 0, "POS", 0), (4, 3, "NEG", 1)],
        "It was poor today": [(None, 2, "NEG", 1)],
    }
    for text, labels in rows.items():
        doc = nlp.make_doc(text)
        doc._.triplets = [
            Triplet(a and doc[a : a + 1], doc[o : o + 1], polarity, category=CATEGORIES[category])
            for a, o, polarity, category in labels
        ]
        yield doc


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_learned_and_saved(request, tmp_path, task):
    fix_random_seed(0)
    nlp = tiny_pipeline("seq2path", request, task=task)
    gold = list(quads(nlp))
    data = [Example(nlp.make_doc(doc.text), doc) for doc in gold]
    nlp.initialize(lambda: data)
    optimizer = Adam(0.003)
    for _ in range(80):
        nlp.update(data, sgd=optimizer)
    nlp.to_disk(tmp_path)
    name = {"components.aste.model.encoder.name": "not needed once it is trained"}
    scores, examples = evaluate(spacy.load(tmp_path, config=name), gold)
    assert scores["aste_f"] == pytest.approx(1)
    assert scores["aste_implicit_f"] == (pytest.approx(1) if "opinion" in TASKS[task] else None)
    found = read_stored(examples[0].predicted)[0]
    named = {part for part in TASKS["quad"] if getattr(found, part)}
    assert named == set(TASKS[task])
    saved = json.loads((tmp_path / "aste" / "network.json").read_text())["settings"]
    assert saved["categories"] == (list(CATEGORIES) if "category" in named else [])


def test_what_cannot_be_learned_is_named(encoder):
    head = new_head(encoder, task="quad", categories=CATEGORIES, max_width=2)
    good = GOLD[0]._replace(category="service")
    assert head.obstacle(good) is None
    assert head.obstacle(good._replace(aspect=IMPLICIT)) == "an implicit aspect"
    assert head.obstacle(good._replace(opinion=(0, 2))) == "wider than 2 words"
    assert head.obstacle(good._replace(polarity=NO_POLARITY)) == "no polarity"
    assert "no category" in head.obstacle(good._replace(category="price"))


def test_bad_input_is_explained(request, tiny_bert):
    with pytest.raises(InputError, match="needs categories"):
        fit(tiny_pipeline("seq2path", request, task="quad"), steps=0)
    with pytest.raises(InputError, match="takes a T5 model"):
        Seq2SeqEncoder.from_name(str(tiny_bert))
    with pytest.raises(InputError, match="needs the encoder"):
        new_head(Encoder())
    for name, value in {"task": "quint", "beams": 0}.items():
        with pytest.raises(InputError, match=name):
            head_settings("seq2path", {name: value})

import json

import pytest
import spacy
from conftest import fit, tiny_pipeline, tiny_settings
from spacy.tokens import Doc, DocBin

from spacy_aste import syntax
from spacy_aste.errors import InputError
from spacy_aste.formats import read_docs
from spacy_aste.heads.base import Syntax
from spacy_aste.heads.bisyn_gat import BiSynHead
from spacy_aste.sentences import WINDOW, split
from spacy_aste.syntax import PHRASES, add_syntax, load_parser, trees_of, with_trees
from spacy_aste.training.run import train
from spacy_aste.training.setup import load_config

NLP = spacy.blank("en")
WORDS = ["The", "soup", "was", "okay", "."]
TREES = Syntax(
    [1, 2, 2, 2, 2],
    ["det", "nsubj", "ROOT", "acomp", "punct"],
    ["DT", "NN", "VBD", "JJ", "."],
    [(0, 4), (0, 1), (2, 3)],
)


@pytest.fixture
def parsed(monkeypatch):
    """The sentences that were given to a parser."""
    seen, parse = [], syntax._parse
    monkeypatch.setattr(
        syntax, "_parse", lambda words, parser: seen.extend(words) or parse(words, parser)
    )
    return seen


def syntax_of(doc, parser="absent", known=None):
    sentences = split(doc)
    add_syntax([(doc, sentences)], str(parser), known)
    return [sentence.syntax for sentence in sentences]


def with_own_trees():
    return with_trees(NLP, WORDS, [True] * 5, TREES)


def test_a_missing_parser_says_what_to_install(request):
    nlp = tiny_pipeline("bisyn_gat", request, parser="xx_absent_sm")
    with pytest.raises(InputError, match=r"spacy download xx_absent_sm.*spacy-model-xx_absent_sm"):
        fit(nlp, steps=0)


def test_a_pipeline_that_cannot_parse_is_refused(tmp_path):
    NLP.to_disk(tmp_path)
    with pytest.raises(InputError, match="has no dependency parser"):
        load_parser(str(tmp_path))


def test_a_parser_that_cannot_be_loaded_is_named(tmp_path):
    NLP.to_disk(tmp_path)
    (tmp_path / "config.cfg").write_text("damaged")
    with pytest.raises(InputError, match=f"{tmp_path.name} cannot be loaded"):
        load_parser(str(tmp_path))


def test_each_sentence_is_parsed_once_and_the_doc_is_left_alone(tiny_parser, parsed):
    doc, known = NLP("Rude  staff. The soup was okay. Rude staff."), {}
    before = doc.to_bytes()
    trees = syntax_of(doc, tiny_parser, known)
    assert syntax_of(doc, tiny_parser, known) == trees
    assert parsed == [("Rude", "staff", "."), tuple(WORDS)]
    assert [len(tree.heads) for tree in trees] == [3, 5, 3]
    assert all(all(tree.deps) and all(tree.tags) and tree.phrases is None for tree in trees)
    assert doc.to_bytes() == before


def test_a_doc_that_the_pipeline_has_parsed_is_not_parsed_again(request, tiny_parser, parsed):
    nlp = fit(tiny_pipeline("bisyn_gat", request), steps=0)
    nlp.add_pipe("span_ruler", config={"spans_key": "aspects"}, first=True).add_patterns(
        [{"label": "ASPECT", "pattern": "soup"}]
    )
    nlp("The soup was okay.")
    assert parsed == [tuple(WORDS)]
    nlp.add_pipe("parser", source=spacy.load(tiny_parser), first=True)
    doc = nlp("Okay soup")
    assert doc.spans["aspects"][0].label_ != "ASPECT"
    assert parsed == [tuple(WORDS)]


def test_own_trees_survive_a_docbin():
    (doc,) = DocBin().from_bytes(DocBin(docs=[with_own_trees()]).to_bytes()).get_docs(NLP.vocab)
    assert syntax_of(doc) == [trees_of(doc[:])] == [TREES]


def test_trees_count_from_the_start_of_each_sentence():
    assert syntax_of(Doc.from_docs([with_own_trees(), with_own_trees()])) == [TREES] * 2


def test_phrases_without_a_parse_get_the_parsers_dependencies(tiny_parser):
    doc = NLP("The soup was okay.")
    doc.spans[PHRASES] = [doc[0:2]]
    (trees,) = syntax_of(doc, tiny_parser)
    assert trees.phrases == [(0, 1)] and all(trees.deps)


def test_whitespace_tokens_break_no_arc_and_no_phrase():
    words, deps = ["Very", "\n", "nice", " ", "soup"], ["advmod", "dep", "amod", "dep", "ROOT"]
    doc = Doc(NLP.vocab, words=words, heads=[1, 2, 4, 4, 4], deps=deps)
    doc.spans[PHRASES] = [doc[0:4], doc[1:5], doc[3:4]]
    (trees,) = syntax_of(doc)
    assert (trees.heads, trees.phrases) == ([1, 2, 2], [(0, 1), (1, 2)])


def test_a_window_has_its_part_of_the_trees():
    n = WINDOW + 24
    trees = Syntax([0, *range(n - 1)], ["ROOT"] + ["dep"] * (n - 1), [""] * n, [(70, n - 1)])
    first, second = syntax_of(with_trees(NLP, ["a"] * n, [True] * n, trees))
    assert (first.phrases, second.phrases) == ([(70, WINDOW - 1)], [(6, 55)])
    assert second.heads == [0, *range(55)]


def test_phrases_follow_a_token_merge():
    doc = with_own_trees()
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
    (trees,) = syntax_of(doc)
    assert (trees.heads, trees.phrases) == ([1, 1, 1, 1], [(0, 3), (0, 0), (1, 2)])


def test_a_files_trees_reach_the_head_in_training_and_scoring(
    request, tmp_path, monkeypatch, parsed
):
    record = {
        "token": WORDS,
        "dep_head": [1, 2, -1, 2, 2],
        "con_head": [-1, 0, 1, 1, 0, 4, 4, 0],
        "con_mapnode": ["S[N]", "NP[N]", "The", "soup", "VP[N]", "was", "okay", "."],
        "aspects": [{"term": ["soup"], "from": 1, "to": 2, "polarity": "neutral"}],
    }
    (tmp_path / "trees.json").write_text(json.dumps([record]))
    docs, seen, graphs = list(read_docs(tmp_path / "trees.json", NLP)), [], BiSynHead.graphs

    def watched(head, batch):
        seen.extend((head.training, p.syntax.heads, sorted(p.syntax.phrases)) for p in batch)
        return graphs(head, batch)

    monkeypatch.setattr(BiSynHead, "graphs", watched)
    config = load_config("bisyn_gat", tiny_settings("bisyn_gat", request))
    config["training"]["max_steps"] = 2
    train(config, docs, docs, tmp_path)
    assert {is_training for is_training, *_ in seen} == {True, False}
    assert all(trees == [TREES.heads, sorted(TREES.phrases)] for _, *trees in seen)
    assert not parsed

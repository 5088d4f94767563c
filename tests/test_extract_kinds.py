"""`extract`, `report` and `render` with aspect-level models, categories and Chinese."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
import spacy
from conftest import LABELLED, TEXTS, TOK2VEC, examples, tiny_pipeline, untrained
from spacy.util import fix_random_seed
from thinc.api import Adam
from typer.testing import CliRunner

import spacy_aste
from spacy_aste import loading, syntax
from spacy_aste.aspects import write_aspects
from spacy_aste.cli import app
from spacy_aste.errors import InputError
from spacy_aste.extraction import pipeline
from spacy_aste.formats import read_docs
from spacy_aste.report import aspects
from spacy_aste.report.columns import choose_columns
from spacy_aste.report.passages import passages
from spacy_aste.tables import read_reviews
from spacy_aste.triplets import StoredTriplet, read_stored, write_stored

FORMATS = ["jsonl", "json", "csv", "tsv", "xlsx"]


def run(command, stdin=None):
    return CliRunner().invoke(app, command.split(), input=stdin, catch_exceptions=False)


def found(result):
    return [json.loads(line)["triplets"] for line in result.stdout.splitlines()]


def page_data(source):
    assert run(f"report {source}").exit_code == 0
    page = Path("report.html").read_text("utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


def started(name, request, steps=0, **settings):
    fix_random_seed(0)
    nlp = tiny_pipeline(name, request, **settings)
    data = examples(nlp)
    nlp.pipeline[-1][1].initialize(lambda: data)
    optimizer = Adam(0.005)
    for _ in range(steps):
        nlp.update(data, sgd=optimizer)
    return nlp


@pytest.fixture(scope="module")
def extractor(request):
    return started("lcf_atepc", request, 80)


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Make the commands load this pipeline."""
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text("\n".join(TEXTS))
    return lambda nlp: monkeypatch.setattr(loading, "load_pipeline", lambda model: nlp)


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_aspect_extractor_leaves_the_opinion_empty(extractor, use, suffix):
    use(extractor)
    shown = [
        [(t["aspect"]["text"], t["opinion"], t["polarity"]) for t in triplets]
        for triplets in found(run("extract in.txt"))
    ]
    assert shown == [[(a, None, polarity) for a, _, polarity in gold] for _, gold in LABELLED]
    run(f"extract in.txt -o out.{suffix}")
    data = page_data(f"out.{suffix}")
    assert data == page_data("in.txt") and data["counts"] == [5, 2, 3, 1]


def test_the_threshold_drops_unsure_aspects(extractor, use):
    use(extractor)
    text = "The view was poor keys, today staff soup life screen. " + " ".join(TEXTS)
    (everything,) = found(run("extract -", text))
    best = max(t["score"] for t in everything)
    (kept,) = found(run(f"extract - --threshold {best}", text))
    assert kept == [t for t in everything if t["score"] == best] != everything


def test_options_reach_the_pipe(trained_folder):
    pipe = pipeline.load(trained_folder, 0, 3).get_pipe("aste")
    assert (pipe.threshold, pipe.threads) == (0, 3)


def test_a_classifier_gets_its_aspects_from_the_bundled_model_or_from_a_ruler(request, use):
    text = "The strap is soft, but the buckle is flimsy."
    use(started("context_pair", request))
    result = run("extract -", text)
    assert [(t["aspect"]["text"], t["opinion"]) for t in found(result)[0]] == [
        ("strap", None),
        ("buckle", None),
    ]
    assert "the bundled English model finds them" in result.stderr

    nlp = started("context_pair", request)
    ruler = nlp.add_pipe("span_ruler", first=True, config={"spans_key": "aspects"})
    ruler.add_patterns([{"label": "ASPECT", "pattern": "soft"}])
    use(nlp)
    result = run("extract -", text)
    assert [t["aspect"]["text"] for t in found(result)[0]] == ["soft"]
    assert "bundled" not in result.stderr


def test_what_would_fail_on_every_row_is_refused_once(request, use, tiny_parser, tmp_path):
    german = spacy.blank("de")
    german.add_pipe("aspect_classifier", source=started("context_pair", request))
    parser = shutil.copytree(tiny_parser, tmp_path / "parser")
    parsing = started("bisyn_gat", request, parser=str(parser))
    shutil.rmtree(parser)
    syntax.load_parser.cache_clear()
    for nlp, message in [
        (german, "finds none by itself.*'de'"),
        (parsing, "needs the spaCy parser"),
        (untrained(TOK2VEC), "is not trained"),
    ]:
        use(nlp)
        for command in ("extract in.txt -o out.csv", "report in.txt"):
            with pytest.raises(InputError, match=message):
                run(command)
    assert [path.name for path in Path().iterdir()] == ["in.txt"]


PARTIAL = {
    "Great lid, weak lid": [
        ((6, 9), (0, 5), "POS", 1, "look"),
        ((16, 19), (11, 15), "NEG", 1, "=a"),
    ],
    "Odd lid": [((4, 7), (0, 3), None, 1, None)],
    "The pump": [((4, 8), None, "NEG", 1, "look")],
    "The hose": [((4, 8), None, None, 1, None)],
}


@spacy.Language.component("test_partial_triplets")
def partial_triplets(doc):
    write_stored(doc, map(StoredTriplet._make, PARTIAL[doc.text]))
    return doc


@pytest.fixture
def partial(use):
    nlp = spacy.blank("xx")
    nlp.add_pipe("test_partial_triplets")
    use(nlp)
    rows = ({"text": text, "category": "own", "aspect_category": "too"} for text in PARTIAL)
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return nlp


@pytest.mark.parametrize("suffix", FORMATS)
def test_categories_and_missing_parts_pass_through_each_format(partial, suffix):
    run(f"extract in.jsonl -o out.{suffix}")
    data = page_data(f"out.{suffix}")
    assert data == page_data("in.jsonl")
    assert {topic[1]: topic[3] for topic in data["topics"]} == {
        "look": [2, 1, 1, 0],
        "=a": [1, 0, 1, 0],
        "lid": [2, 1, 1, 0],
        "pump": [1, 0, 1, 0],
        "hose": [1, 0, 0, 0],
    }
    Path("first.jsonl").write_text(Path("in.jsonl").read_text().splitlines()[0])
    run(f"extract first.jsonl -o first-out.{suffix}")
    (doc,) = read_docs(Path(f"first-out.{suffix}"), partial)
    assert [triplet.category for triplet in read_stored(doc)] == ["look", "=a"]


def test_a_table_keeps_the_models_category_apart_from_the_inputs(partial):
    row = next(csv.DictReader(run("extract in.jsonl --format csv").stdout.splitlines()))
    names = ("aspect_category", "category", "fields.aspect_category")
    assert [row[name] for name in names] == ["look", "own", "too"]


def test_a_users_categories_replace_the_models(partial):
    Path("mine.csv").write_text("aspect,category\nhose,Water\n")
    topics = page_data("in.jsonl --categories mine.csv")["topics"]
    assert [topic[1] for topic in topics if topic[0] == "category"] == ["Water"]


def test_label_studio_notes_what_its_template_has_no_label_for(partial):
    tasks = json.loads(run("extract in.jsonl --format label-studio").stdout)
    notes = [task["predictions"][0]["result"][0].get("meta") for task in tasks]
    assert notes == [{"text": ["look"]}, None, {"text": ["NEG", "look"]}, None]


def test_render_shows_aspects_and_categories(partial):
    doc = partial.make_doc("The pump and the hose")
    write_aspects(doc, [StoredTriplet((4, 8), None, "NEG"), StoredTriplet((17, 21), None, None)])
    titles = re.findall('title="(.*?),', spacy_aste.render(doc))
    assert titles == ["pump: ▼ negative", "hose: no polarity"]
    assert "lid → Great: ▲ positive · look" in spacy_aste.render(partial("Great lid, weak lid"))


def test_chinese_aspects_lose_their_determiners():
    forms = ["烤鱼", "这个烤鱼", "他们家的烤鱼", "这里的烤鱼", "「烤鱼」", "烤鱼～"]
    assert set(map(aspects.label, forms)) == {"烤鱼"}
    assert list(map(aspects.label, ["那不勒斯披萨", "这家", "它们"])) == ["那不勒斯披萨", "", ""]


def test_chinese_passages_are_sentences():
    text = "朋友说“快来。”菜很好吃!服务太慢！下次再说"
    triplets = [StoredTriplet((8, 9), (10, 12), "POS"), StoredTriplet((13, 15), (15, 17), "NEG")]
    assert [text[p.start : p.end] for p in passages(text, triplets, 160)] == [
        "菜很好吃!",
        "服务太慢！",
    ]


def test_a_long_chinese_sentence_is_clipped_at_commas():
    text = "我们坐在楼上，" * 30 + "菜很好吃，" + "后来就走了，" * 30
    (passage,) = passages(text, [StoredTriplet((210, 211), (212, 214), "POS")], 30)
    assert text[passage.start : passage.end] == "我们坐在楼上，菜很好吃，后来就走了，"


def test_the_bundled_model_says_once_that_it_is_english():
    said = run(
        "extract -", "We had 北京烤鸭套餐 and it was good\n这家店的菜很好吃。\n服务员态度太差。"
    ).stderr
    assert re.findall("The review (.) is not English", said) == ["2"]


def test_chinese_columns_are_found_by_name(tmp_path):
    rows = ["用户名,店铺名称,评论时间,评分,评论,商家回复"]
    rows += [
        f"爱吃辣的小猫咪,{n % 2}号店,2024年3月{n}日,{n},好吃,谢谢您的光临和支持" for n in (1, 2, 3)
    ]
    (tmp_path / "in.csv").write_text("\n".join(rows), "utf-8")
    reviews = list(read_reviews(tmp_path / "in.csv"))
    columns = choose_columns(review.fields for review in reviews)
    assert (reviews[0].text, columns.group, columns.date) == ("好吃", "店铺名称", "评论时间")

    (tmp_path / "in.csv").write_text("菜很好吃。\n服务太慢！\n", "utf-8")
    assert len(list(read_reviews(tmp_path / "in.csv"))) == 2

"""The report's counts, its choice of columns, and the command."""

import csv
import json
import re
from datetime import date
from html.parser import HTMLParser
from pathlib import Path

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.language import Language
from typer.testing import CliRunner

from spacy_aste import Triplet, loading, render
from spacy_aste.cli import app
from spacy_aste.errors import InputError
from spacy_aste.report import summary as summary_module
from spacy_aste.report.columns import Columns, choose_columns
from spacy_aste.report.dates import parse_date, periods
from spacy_aste.report.page import to_page
from spacy_aste.report.passages import passages
from spacy_aste.report.summary import summarise
from spacy_aste.triplets import POLARITIES, StoredTriplet, write_stored

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def review(*opinions, **fields):
    """A record with a sentence "<aspect> is <opinion>." for each (aspect, opinion, polarity)."""
    text, triplets = "", []

    def term(words, then):
        nonlocal text
        start, text = len(text), f"{text}{words or 'Well'}{then}"
        return words and {"text": words, "start": start, "end": start + len(words)}

    for aspect, opinion, polarity in opinions:
        terms = {"aspect": term(aspect, " is "), "opinion": term(opinion, ". ")}
        triplets.append(terms | {"polarity": polarity, "score": 1.0})
    return {"id": 1, "text": text, "triplets": triplets, "fields": fields}


def counts(summary, kind="aspect"):
    return {topic[1]: list(topic[3]) for topic in summary["topics"] if topic[0] == kind}


def named(*aspects):
    return counts(summarise(review((aspect, "good", "POS")) for aspect in aspects))


@pytest.mark.parametrize(
    "forms",
    [
        ("Battery", "batteries", "the battery", "their  BATTERIES", "battery's"),
        ("wi-fi", "WiFi", "wi fi"),
        ("lens", "lenses"),
        ("steak knife", "steak knives"),
        ("cookie", "cookies"),
        ("iPad", "iPads"),
        ("sandwich", "all the sandwiches"),
        ("foot", "feet"),
    ],
)
def test_forms_of_a_word_are_one_aspect_under_its_commonest_form(forms):
    assert named(*forms, forms[0]) == {forms[0].lower(): [len(forms) + 1] * 2 + [0, 0]}


def test_different_words_stay_apart_and_unchanged():
    words = [
        "gps",
        "fries",
        "glass",
        "glasses",
        "suite",
        "suit",
        "c++",
        "c#",
        "battery",
        "battery life",
    ]
    assert named(*words).keys() == set(words)


def test_pronouns_and_implicit_aspects_are_counted_but_are_not_aspects():
    summary = summarise(
        review((a, "heavy", "NEG")) for a in ("It", "this one", "they", None, "...")
    )
    assert summary["aspects"] == 0
    assert counts(summary, "unnamed") == {"": [5, 0, 5, 0]}


def test_a_review_counts_once_on_each_side():
    opinions = [("lid", "nice", "POS"), ("lids", "Nice", "POS"), ("lid", "thin", "NEG")]
    summary = summarise([review(*opinions), review(("lid", None, None)), review()])
    assert (summary["reviews"], summary["triplets"]) == (3, 4)
    assert counts(summary) == {"lid": [2, 1, 1, 0]}
    assert summary["topics"][0][4] == [[("nice", 1)], [("thin", 1)], []]


def test_an_opinion_that_starts_inside_a_contraction_reads_as_words():
    summary = summarise(review(("lid", words, "NEG")) for words in ("n’t stable", "Not stable"))
    assert summary["topics"][0][4][1] == [("not stable", 2)]


def test_categories_match_any_form_and_count_reviews():
    records = [
        review(("battery", "good", "POS"), ("the chargers", "good", "POS")),
        review(("Battery", "bad", "NEG"), ("lid", "bad", "NEG")),
    ]
    summary = summarise(records, categories={"Batteries": "Power", "charger": "Power"})
    assert counts(summary, "category") == {"Power": [2, 1, 1, 0]}


OPINIONS = st.tuples(st.sampled_from(["lid", "pump"]), st.just("so"), st.sampled_from(POLARITIES))


@quick
@given(st.lists(st.tuples(st.lists(OPINIONS, max_size=4), st.sampled_from("123")), min_size=1))
def test_counts_match_a_plain_count_overall_by_group_and_by_period(rows):
    def expected(aspect, months):
        sides = [
            {p for a, _, p in found if a == aspect} for found, month in rows if month in months
        ]
        return [sum(map(bool, sides)), *(sum(p in side for side in sides) for p in POLARITIES)]

    records = (review(*found, shop=month, day=f"2024-0{month}") for found, month in rows)
    summary = summarise(records, Columns("shop", "day"))
    month_of = {"Jan 2024": "1", "Feb 2024": "2", "Mar 2024": "3", "2024": "1"}
    for n, (_, aspect, _, total, *_) in enumerate(summary["topics"]):
        assert total == expected(aspect, "123")
        for part in summary["groups"]["parts"] + summary["time"]["parts"]:
            month = month_of.get(part["label"], part["label"])
            assert part["topics"].get(n, [0] * 4) == expected(aspect, month)
            assert part["reviews"] == sum(month == row[1] for row in rows)


def test_the_sample_is_capped_has_no_repeats_and_keeps_a_rare_polarity():
    records = [review(("lid", f"good {n % 100}", "POS")) for n in range(300)]
    summary = summarise([*records, review(("lid", "bad", "NEG"))])
    opinions = [summary["sentences"][n][1][0][1] for n in summary["samples"][0]]
    assert counts(summary) == {"lid": [301, 300, 1, 0]}
    assert len(set(opinions)) == len(opinions) == summary_module.SAMPLE + 1
    assert "bad" in opinions


def test_a_page_keeps_its_size_and_totals_however_many_aspects_and_groups(monkeypatch):
    monkeypatch.setattr(summary_module, "TOPIC_BYTES", 30_000)
    monkeypatch.setattr(summary_module, "PAGE_BYTES", 90_000)
    records = [review((f"part {n}", "<好>" * 5, "POS"), shop=f"shop {n}") for n in range(2000)]
    summary = summarise([*records, review(("zip", "bad", "NEG"))], Columns("shop"))
    assert len(summary_module.to_json(summary).encode()) <= 90_100
    assert summary["reviews"] == summary["aspects"] == 2001
    assert sum(group["reviews"] for group in summary["groups"]["parts"]) == 2001
    assert counts(summary)["zip"] == [1, 0, 1, 0]
    assert f"not listed: {2001 - len(summary['topics']):,}" in summary["notes"][0]


@st.composite
def annotated(draw):
    text = draw(st.text("ab .!\n。<&👍", min_size=1, max_size=60))
    edges = st.sets(st.integers(0, len(text)), min_size=2, max_size=2)
    term = edges.map(lambda pair: tuple(sorted(pair)))
    terms = st.tuples(st.none() | term, st.none() | term).filter(any)
    return text, [StoredTriplet(*pair, "NEG") for pair in draw(st.lists(terms, max_size=5))]


@quick
@given(annotated(), st.integers(1, 20))
def test_passages_hold_each_triplet_once_and_mark_its_words(example, reach):
    text, triplets = example
    found = passages(text, triplets, reach)
    assert sorted(map(id, triplets)) == sorted(id(t) for p in found for t in p.triplets)
    for passage in found:
        pieces = passage.pieces(text)
        assert "".join(piece.text for piece in pieces) == text[passage.start : passage.end]
        for n, triplet in enumerate(passage.triplets):
            for role, term in enumerate(triplet[:2], 1):
                marked = "".join(piece.text for piece in pieces if n in piece[role])
                assert marked == (text[slice(*term)] if term else "")


def test_a_long_sentence_is_clipped_around_its_triplet():
    summary = summarise([review(("lid", "thin", "NEG")) | {"text": "lid is thin" + " zq" * 5000}])
    pieces = summary["sentences"][0][0]
    assert pieces[-1] == "…"
    assert len(pieces[-2]) < 200


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-04", "2024/3/4", "2024-03-04T23:30:00-08:00", "20240304", "2024年3月4日"),
        *("04/03/2024", "4.3.24", "04-03-2024 10:15", "4 March 2024", "4-Mar-24", "Mar 4, 2024"),
        *("Reviewed in Spain on March 4, 2024", "1709553600", "1709553600000"),
        *("04MAR2024", "Monday, March 4th, 2024", "Mon Mar 04 10:00:00 +0000 2024"),
    ],
)
def test_dates_as_exports_write_them(text):
    assert parse_date(text, True) == date(2024, 3, 4)


@pytest.mark.parametrize(
    "text",
    [
        *("", "5", "4.5", "31/02/2024", "March 4", "1900-01-01", "2024 XL"),
        *("Marriott 2015", "4 mars 2024", "15. Februar 2024", "12 de octubre de 2024"),
    ],
)
def test_what_is_not_a_date(text):
    assert parse_date(text, True) is None


@pytest.mark.parametrize(
    ("last", "unit", "count"),
    [((2020, 1, 9), "day", 8), ((2020, 3, 2), "week", 10), ((2021, 6, 2), "month", 18)]
    + [((2027, 1, 2), "quarter", 29), ((2090, 1, 2), "year", 71)],
)
def test_periods_fit_the_range_and_leave_no_gap(last, unit, count):
    found, period_of = periods([date(2020, 1, 2), date(*last)])
    assert (found, len(set(period_of.values()))) == (unit, count)


def table(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize(
    ("columns", "group"),
    [
        ({"useful": "0101", "stars": "5151"}, "stars"),
        ({"stars": "5151", "product_id": "1234", "Product Name": "abcd"}, "Product Name"),
        ({"product": "aaaa", "channel": ["web", "shop"] * 2}, "channel"),
        ({"author": "abcd", "useful": "0101"}, None),
    ],
)
def test_the_group_column_is_found(columns, group):
    assert choose_columns(table(**columns)).group == group


def test_the_date_column_is_found_by_its_values_and_options_override():
    rows = table(phone=["1709553600"] * 2, when=["2024-03-04", ""], stars="15", cool="12")
    assert choose_columns(rows) == Columns("stars", "when")
    assert choose_columns(rows, "COOL", "") == Columns("cool", None)
    with pytest.raises(InputError, match="no column 'shop'.*'stars'"):
        choose_columns(rows, "shop")
    with pytest.raises(InputError, match="'stars' holds no date"):
        choose_columns(rows, date="stars")


def test_a_version_number_is_not_the_date():
    rows = table(reviewCreatedVersion=["8.12.31", "8.13.10"], at=["2024-03-04", "2024-03-05"])
    assert choose_columns(rows).date == "at"


@pytest.mark.parametrize(("proof", "day_first"), [("25/03/2024", True), ("03/25/2024", False)])
def test_one_late_date_settles_the_order_and_a_note_says_so(proof, day_first):
    columns = choose_columns(table(date=["03/04/2024"] * 500 + [proof]))
    assert (columns.date, columns.day_first) == ("date", day_first)
    assert ("day first" if day_first else "month first") in columns.notes[0]


@pytest.mark.parametrize("others", [[], ["25/03/2024", "03/25/2024"]])
def test_an_unclear_order_is_never_guessed(others):
    rows = table(date=["03/04/2024", *others])
    columns = choose_columns(rows)
    assert columns.date is None
    assert "--day-first" in columns.notes[0]
    with pytest.raises(InputError, match="03/04/2024.*--month-first"):
        choose_columns(rows, date="date")
    assert choose_columns(rows, day_first=True) == Columns(None, "date", True)


@Language.component("x_is_y")
def x_is_y(doc):
    found = re.finditer(r"([^\s.]+) is (?:(good)|\w+)", doc.text)
    opinions = [(m.span(1), (m.end(1) + 4, m.end()), "POS" if m[2] else "NEG") for m in found]
    write_stored(doc, [StoredTriplet(*opinion) for opinion in opinions])
    return doc


@pytest.fixture
def loads(tmp_path, monkeypatch):
    """The models that were loaded, in a folder that holds reviews.csv."""

    def load(model=None):
        loaded.append(model)
        nlp = spacy.blank("en")
        nlp.add_pipe("x_is_y")
        return nlp

    loaded = []
    monkeypatch.setattr(loading, "load_pipeline", load)
    monkeypatch.chdir(tmp_path)
    with open("reviews.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [
                ["id", "date", "score", "text"],
                ["007", "2024-01-05", "5", "👍 Lid is good.\r\nThe pump is loud."],
                ["008", "2024-02-05", "1", "=pumps is weak"],
                ["009", "2024-02-06", "1", "=pumps is weak"],
                ["010", "", "5", ""],
            ]
        )
    return loaded


def run(command, stdin=None):
    return CliRunner().invoke(app, command.split(), input=stdin, catch_exceptions=False)


def page_data(path="report.html"):
    page = Path(path).read_text("utf-8")
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


def test_reviews_need_no_option(loads):
    result = run("report reviews.csv")
    data = page_data()
    assert (result.exit_code, loads) == (0, [None])
    assert "Group column: score. Date column: date." in result.stderr
    assert counts(data) == {"=pumps": [2, 0, 2, 0], "lid": [1, 1, 0, 0], "pump": [1, 0, 1, 0]}
    assert data["notes"] == ["Reviews left out of the time chart for want of a date: 1."]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "xlsx"])
def test_the_output_of_extract_gives_the_same_page_without_a_model(loads, suffix):
    run("report reviews.csv -o direct.html")
    run(f"extract reviews.csv -o out.{suffix}")
    loads.clear()
    assert run(f"report out.{suffix}").exit_code == 0
    assert loads == []
    assert page_data() == page_data("direct.html")


def test_bad_records_are_counted_and_the_rest_are_reported(loads):
    good = review(("lid", "thin", "NEG"))
    moved = good | {"text": "The lid is thin"}
    bad = [moved, good | {"triplets": [7]}, good | {"triplets": None}, good | {"error": "cut"}]
    result = run("report -", "\n".join(map(json.dumps, [good, *bad])) + '\n{"text": "cut')
    assert (result.exit_code, loads) == (1, [])
    assert "Record 2 failed: the offsets" in result.stderr
    assert counts(page_data()) == {"lid": [1, 0, 1, 0]}
    assert page_data()["notes"] == ["Rows that could not be read: 5."]


def test_rows_of_triplets_are_not_counted_as_reviews(loads):
    row = "Lid is good. Pump is loud."
    rows = f"1,{row},Lid,good,POS,0.9\n1,{row},Pump,loud,NEG,0.8\n2,{row},Lid,good,POS,0.9\n"
    Path("trimmed.csv").write_text(f"id,text,aspect,opinion,polarity,score\n{rows}")
    with pytest.raises(InputError, match="trimmed.csv has a row for each triplet.*aspect_start"):
        run("report trimmed.csv")
    assert loads == []


def test_a_file_of_categories(loads):
    Path("kinds.csv").write_text("Aspect;Category\nLids;Parts\npump;Parts\nhose;\n")
    run("report reviews.csv --categories kinds.csv")
    assert counts(page_data(), "category") == {"Parts": [1, 1, 1, 0]}


@pytest.mark.parametrize(
    ("arguments", "other", "message"),
    [
        ("reviews.csv -o reviews.csv", "", "overwrite"),
        ("reviews.csv -o other.csv --categories other.csv", "aspect,category\na,b", "overwrite"),
        ("reviews.csv -o other.csv", "", r"\.html"),
        ("reviews.csv --group-column shop", "", "no column 'shop'"),
        ("reviews.csv --categories other.csv", "lid,Parts\npump,Parts", "aspect and category"),
        ("reviews.csv --categories other.csv", "aspect,category\nlid,A\nLid,B", "line 3.*both"),
        ("other.csv", "", "no reviews"),
        ("missing.csv", "", "cannot be read"),
    ],
)
def test_bad_input_is_refused_before_the_model_loads(loads, arguments, other, message):
    Path("other.csv").write_text(other)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=message):
        run(f"report {arguments}")
    assert loads == []
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_lone_surrogate_does_not_stop_the_page():
    record = review(("lid\ud83d", "thin", "NEG"), shop="\ud83d")
    page = to_page(summarise([record], Columns("shop")), "\udce9.csv")
    assert b'["lid?",[0],[]]' in page.encode()


class Shown(HTMLParser):
    """The text and tags of the view of a Doc."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.words, self.labels, self.marks = [], "", [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.labels += [value for name, value in attributes if name == "title"]

    def handle_data(self, data):
        self.marks += [data] * (self.tags[-1] == "mark")
        self.words += "" if self.tags[-1] == "small" or data[0] in "▲▼" else data


def test_the_view_of_a_doc_shows_text_as_typed_and_each_triplet():
    doc = spacy.blank("en")('Hi. The <b>lid</b> is "flimsy" & thin. Too heavy.')
    lid, flimsy, thin, heavy = (
        doc.char_span(*re.search(words, doc.text).span())
        for words in ("<b>lid</b>", '"flimsy"', "thin", "Too heavy")
    )
    doc._.triplets = [Triplet(a, o, "NEG") for a, o in [(lid, flimsy), (lid, thin), (None, heavy)]]
    html = render(doc)
    shown = Shown(html._repr_html_())
    assert isinstance(html, str)
    assert "b" not in shown.tags
    assert shown.words.replace(" ", "") == doc.text.replace(" ", "")
    assert shown.marks == ["<b>lid</b>", '"flimsy"', "thin", "Too heavy"]
    assert [label.split(":")[0] for label in shown.labels] == [
        '<b>lid</b> → "flimsy"',
        "<b>lid</b> → thin",
        "(implicit) → Too heavy",
    ]
    assert Shown(render(doc[-3:])).marks == ["Too heavy"]


def test_a_notebook_does_not_typeset_prices_as_a_formula():
    doc = spacy.blank("en")("Not $5 but $10.")
    doc._.triplets = []
    classes = re.match(r'<div class="(.*?)"', render(doc))[1].split()
    assert {"tex2jax_ignore", "mathjax_ignore"} <= set(classes)


def test_the_view_tells_no_triplets_from_not_annotated():
    doc = spacy.blank("en")("It came today.")
    with pytest.raises(InputError, match="aste component"):
        render(doc)
    doc._.triplets = []
    assert Shown(render(doc)).words == doc.text

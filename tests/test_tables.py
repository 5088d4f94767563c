"""Files of reviews, as people save them."""

import csv
import datetime
import io
import json
import sys

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_aste.errors import InputError
from spacy_aste.tables import Review, read_reviews, source
from spacy_aste.tables.formulas import guard, unguard

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
EXPECTED = [
    Review("007", "Great lid, weak pump", {"stars": "5"}),
    Review("008", "The café mug is tiny", {"stars": "1"}),
]
RECORDS = [{"id": r.id, "text": r.text, **r.fields} for r in EXPECTED]
CSV = 'id,text,stars\n007,"Great lid, weak pump",5\n008,The café mug is tiny,1\n'
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_reviews(path, **options))

    return read


def texts(reviews):
    return [review.text for review in reviews]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\r\r\n"),
        CSV.replace("\n", ",\n"),
        CSV.rstrip(),
        CSV.replace("id,text", "ID , Review Text"),
        CSV.replace("\n008", "\n\n  \n,,\n008") + ",,\n\n",
        CSV.replace("\n008", '\n\ufeff"id",text,stars\n008'),
        CSV.replace('pump",', 'pump" ,'),
        "Reviews\n\n" + CSV,
        "Reviews,,\n" + CSV,
        "Title:,Kettles\nExported:,2024-01-05\nBy:,Ana\n" + CSV,
        "Review,,Rating\n" + CSV,
        'id, text, stars\n007, "Great lid, weak pump", 5\n008, The café mug is tiny, 1\n',
        "id;text;stars\n007;Great lid, weak pump;5\n008;The café mug is tiny;1\n",
        "sep=|\nid|text|stars\n007|Great lid, weak pump|5\n008|The café mug is tiny|1\n",
        "id\ttext\tstars\n007\tGreat lid, weak pump\t5\n008\tThe café mug is tiny\t1\n",
    ],
)
@pytest.mark.parametrize("name", ["in.CSV", "in.txt"])
def test_a_table_reads_the_same_however_it_is_saved(read, content, name):
    assert read(content, name) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        JSONL.replace("\n", "\r\n\r\n"),
        JSONL.replace('"text"', '"Text"'),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps(RECORDS, indent=0),
        json.dumps({"count": 2, "reviews": RECORDS}, indent=2),
        json.dumps({"ok": True, "data": {"product": {"reviews": RECORDS}}}, indent=2),
        "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
        JSONL.replace("{", "\ufeff{"),
    ],
)
@pytest.mark.parametrize("name", ["in.json", "in.jsonl", "in"])
def test_json_reads_the_same_however_it_is_laid_out(read, content, name):
    assert read(content, name) == EXPECTED


@pytest.mark.parametrize("as_column", [list, lambda values: dict(enumerate(values))])
def test_json_columns_as_pandas_saves_them(read, as_column):
    columns = {key: as_column(record[key] for record in RECORDS) for key in RECORDS[0]}
    assert read(json.dumps(columns), "in.json") == EXPECTED


@pytest.mark.parametrize(
    "top",
    [
        {"columns": [*RECORDS[0]], "index": [0, 1], "data": [[*r.values()] for r in RECORDS]},
        dict(enumerate(RECORDS)),
        {r.id: {"text": r.text, **r.fields} for r in EXPECTED},
    ],
)
def test_json_split_or_keyed_by_row(read, top):
    assert read(json.dumps(top), "in.json") == EXPECTED


def test_a_lone_record_is_not_taken_for_a_wrapper(read):
    record = {"reviewText": "Weak pump", "images": [{"caption": "My new kettle"}]}
    assert texts(read(json.dumps(record), "in.json")) == ["Weak pump"]


@pytest.mark.parametrize("content", [CSV, JSONL, json.dumps({"reviews": RECORDS}) + "\n"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert list(read_reviews("-")) == EXPECTED


def test_plain_text_is_one_review_a_line(read):
    lines = ["[Update] Nice lid, weak pump", '"Best ever, really', "Good, review", "a\u2028b"]
    assert read("\r\n \r\n".join(lines), "in.txt") == [
        Review(number, line, {}) for number, line in enumerate(lines, 1)
    ]


def test_ids_and_texts_stay_strings(read):
    assert read("id,text\n007,\n008,NA\n009,42\n") == [
        Review("007", "", {}),
        Review("008", "NA", {}),
        Review("009", "42", {}),
    ]


def test_a_cell_keeps_its_comma_line_break_and_quotes(read):
    reviews = read('\ufefftext,stars\r\n"Nice lid,\n""weak"" pump",3\r\n')
    assert reviews == [Review(1, 'Nice lid,\n"weak" pump', {"stars": "3"})]


@pytest.mark.parametrize(
    "content",
    [
        "body\nNice lid, weak pump\n",
        "Avis\nNice lid, weak pump\n",
        'Customer feedback\n"Nice lid, weak pump"\n',
        'Review Text,stars\n"Nice lid, weak pump",3\n',
        'title,text\nIt is not so bad,"Nice lid, weak pump"\n',
        'product,body\nThe big steel kettle,"Nice lid, weak pump"\n',
        ',text\n0,"Nice lid, weak pump"\n',
        "Note;Avis\n3;Nice lid, weak pump\n",
        'Kind,What did you think?\nreview,"Nice lid, weak pump"\n',
        ',Kind,Avis\n0,comment,"Nice lid, weak pump"\n',
        'Rating,What should we change next time?\nlow,"Nice lid, weak pump"\n',
        '3,"Nice lid, weak pump"\n',
        '"Nice lid, weak pump"\n',
    ],
)
def test_the_text_column_is_found(read, content):
    assert texts(read(content)) == ["Nice lid, weak pump"]


@pytest.mark.parametrize(
    "content",
    [
        "1,praise,The lid is nice\n2,feedback,The pump is weak\n3,praise,The mug is big\n",
        "good,The lid is nice\nbad,The pump is weak\ngood,The mug is big\n",
    ],
)
def test_a_table_without_a_header_loses_no_row(read, content):
    assert texts(read(content)) == ["The lid is nice", "The pump is weak", "The mug is big"]


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (CSV, ""),
        ("Kettles\n\n" + CSV, "the header is 'id', 'text', 'stars'. Rows skipped above it: 1.\n"),
        ("Superb\nWeak pump\n", "the header is 'Superb'. If that is data, add a header.\n"),
    ],
)
def test_rows_that_get_no_record_are_pointed_out(read, capsys, content, notice):
    read(content)
    assert capsys.readouterr().err.split("in.csv: ")[-1] == notice


def test_an_unclear_text_column_is_refused_by_the_call_itself(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("title,body\nMeh,The pump is weak\n")
    with pytest.raises(InputError, match="in.csv.*'title' or 'body'.*--text-column"):
        read_reviews(path)
    with pytest.raises(InputError, match="no column 'bdy'.*'title', 'body'"):
        read_reviews(path, text_column="bdy")
    chosen = read_reviews(path, text_column="BODY")
    assert list(chosen) == [Review(1, "The pump is weak", {"title": "Meh"})]


def test_columns_with_one_name_are_all_kept(read):
    assert read("text,tag,tag\nFine,a,b\n")[0].fields == {"tag": "a", "tag (3)": "b"}
    with pytest.raises(InputError, match="--text-column"):
        read("text,text\nFine,Good\n")


def test_a_review_id_serves_as_the_id(read):
    assert read("review_id,text\nr9,Fine\n") == [Review("r9", "Fine", {"review_id": "r9"})]


def test_bad_json_lines_fail_alone(read):
    deep = '{"text": "x", "a": ' + "[" * 150 + "]" * 150 + "}"
    lines = ['{"text": "Fine"}', '{"text": null}', '{"text": "cut', '{"text": [1]}', "7", deep]
    lines += ["[" * 100_000, '{"text": 42, "stars": NaN}']
    reviews = read("\n".join(lines), "in.jsonl")
    assert texts(reviews) == ["Fine", "", "", "", "", "", "", "42"]
    assert [r.id for r in reviews if r.error] == [3, 4, 5, 6, 7]
    assert reviews[2].error.startswith("line 3: it is not valid JSON")
    assert all("nested over 100" in review.error for review in reviews[5:7])
    assert reviews[-1].fields == {"stars": None}


def test_a_stray_quote_or_separator_spoils_one_row(read):
    reviews = read('id,text\n1,"Nice lid\n2,Fine\n3,"Good, cheap"\n4,Red, small\n5,"Top" mug\n')
    assert [r.id for r in reviews] == ["1", "2", "3", "4", "5"]
    assert texts(r for r in reviews if not r.error) == ["Fine", "Good, cheap", '"Top" mug']
    assert reviews[0].error == "line 2: a quote is opened and never closed"
    assert reviews[3].fields == {"column 3": " small"}
    assert texts(read('id\ttext\n1\t"Nice lid\n2\tFine\n', "in.tsv")) == ['"Nice lid', "Fine"]
    assert texts(read('id,text\n1,"Top" mug 5\\" wide\n')) == ['"Top" mug 5\\" wide']


@pytest.mark.parametrize("quote", ['""', '\\"', '"'])
def test_quotes_inside_a_quoted_cell_however_they_are_escaped(read, quote):
    content = f'"id","text","stars"\n"7","A {quote}top{quote} mug, really","5"\n"8","C:\\","1"\n'
    assert read(content) == [
        Review("7", 'A "top" mug, really', {"stars": "5"}),
        Review("8", "C:\\", {"stars": "1"}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"text": "Fine"}, {"text": "cut', "record 2: it is not valid JSON"),
        ('[{"text": "Fine"}', "after record 1: the file is cut short"),
        ('[{"text": "Fine"}]\n[{"text": "More"}]', "more after the end"),
        ('{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "several lists"),
        ('// reviews\n[{"text": "Fine"}]', "line 1: it is not valid JSON"),
    ],
)
def test_broken_json_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "in.json")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_needs_its_option(read, encoding):
    with pytest.raises(InputError, match="in.csv.*--encoding"):
        read(CSV.encode(encoding))
    assert read(CSV.encode(encoding), encoding=encoding) == EXPECTED


@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("named", ["utf-8-sig", "cp1252"])
def test_a_byte_order_mark_names_the_encoding(read, saved, named):
    assert read(f"\ufeff{CSV}".encode(saved), encoding=named) == EXPECTED


def test_what_cannot_be_opened_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="--encoding klingon"):
        read(CSV, encoding="klingon")
    with pytest.raises(InputError, match="absent.csv"):
        read_reviews(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(CSV, "in.xlsx")
    with pytest.raises(InputError, match="in.csv is a workbook or a zip"):
        read(b"PK\3\4\x14\0\x08\0\xff")


def test_long_cells_are_read_up_to_a_limit(read, monkeypatch):
    long = "word " * 60_000
    assert texts(read(f'id,text\n1,"{long}"\n2,Fine\n')) == [long, "Fine"]
    monkeypatch.setattr(source, "MAX_CHARS", 100_000)
    with pytest.raises(InputError, match="line 2 is over 100,000"):
        read(f'id,text\n1,"{long}"\n')


def test_reading_streams(monkeypatch):
    stream = io.BytesIO(json.dumps([{"text": "The pump is weak"}] * 100_000).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    reviews = read_reviews("-")
    assert next(reviews).text == "The pump is weak"
    assert stream.tell() < len(stream.getvalue()) * 0.6
    assert sum(1 for _ in reviews) == 99_999


def test_excel_with_notes_a_title_and_two_sheets(tmp_path):
    path = tmp_path / "in.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported from the shop.")
        first, second = book.add_worksheet(), book.add_worksheet()
        first.write(1, 1, "Reviews")
        first.write_row(3, 1, ["ID", "Review", "date"])
        first.write_row(4, 1, ["007", "Nice\r\nlid", datetime.date(2024, 1, 5)])
        first.write_row(6, 1, [8, 42])
        second.write_row(0, 1, ["ID", "Review", "date"])
        second.write_row(1, 1, [9, "Weak pump"])
    assert list(read_reviews(path)) == [
        Review("007", "Nice\r\nlid", {"date": "2024-01-05"}),
        Review(8, "42", {"date": ""}),
        Review(9, "Weak pump", {"date": ""}),
    ]


def test_sheets_whose_columns_differ_are_read_or_named(tmp_path, capsys):
    sheets = {
        "Kettles": [["id", "Review", "stars"], [1, "Nice lid", 5], [2, "Weak pump", 1]],
        "Mugs": [["Stars", "review", "ID"], [2, "Tiny mug", 3]],
        "Pans": [["id", "Review", "stars", "shop"], [4, "Flat pan", 3, "web"]],
        "Products": [["id", "description"], [1, "A steel kettle"]],
        "Empty": [],
    }
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    assert list(read_reviews(tmp_path / "in.xlsx"))[1:] == [
        Review(2, "Weak pump", {"stars": 1}),
        Review(3, "Tiny mug", {"stars": 2}),
        Review(4, "Flat pan", {"stars": 3, "shop": "web"}),
    ]
    assert capsys.readouterr().err.endswith("sheet 'Products': skipped, as its columns differ.\n")


@quick
@given(st.lists(st.text(' ,;|\t"\n\ra1é🙂'), max_size=6), st.sampled_from(",;\t|"))
def test_any_texts_survive_csv_and_json(tmp_path_factory, values, separator):
    folder = tmp_path_factory.mktemp("any")
    with open(folder / "in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(values)])
    (folder / "in.json").write_text(json.dumps([{"text": value} for value in values]))
    assert texts(read_reviews(folder / "in.csv")) == values
    assert texts(read_reviews(folder / "in.json")) == values


@quick
@given(st.text("'=+-@\t 1a", max_size=4))
def test_the_formula_guard_can_be_taken_off(cell):
    assert unguard(guard(cell)) == cell
    assert not guard(cell).lstrip().startswith(("=", "+", "@"))

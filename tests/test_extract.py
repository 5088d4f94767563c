"""`extract`, with a rule in the place of the model."""

import csv
import json
import multiprocessing
import os
import re
import signal
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import spacy
import typer
from python_calamine import load_workbook
from spacy.language import Language
from typer.testing import CliRunner

import spacy_aste
from spacy_aste.cli.extract import extract
from spacy_aste.errors import InputError
from spacy_aste.extraction import extract_records, pipeline, sheets
from spacy_aste.formats import Reading, read_docs
from spacy_aste.tables import Review
from spacy_aste.triplets import StoredTriplet, read_stored, write_stored

OPINIONS = {"great": ("POS", 0.98), "weak": ("NEG", 0.7), "okay": ("NEU", 0.55)}
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, limits and devices")
app = typer.Typer()
app.command()(extract)


class Rule:
    """Pairs an opinion with the next word, or with no aspect before a full stop."""

    def __init__(self):
        self.seen = []
        self.before = lambda text: None

    def __call__(self, doc):
        self.before(doc.text)
        self.seen.append(doc.text)
        matches = re.finditer(r"(?i)(great|weak|okay)(?: (\w+)|\.)", doc.text)
        found = [(m[2] and m.span(2), m.span(1), *OPINIONS[m[1].lower()]) for m in matches]
        write_stored(doc, map(StoredTriplet._make, (triplet + (None,) for triplet in found)))
        return doc


Language.factory("test_extract_rule", func=lambda nlp, name: Rule())


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("test_extract_rule", name="rule")
    return nlp


@pytest.fixture(autouse=True)
def rule(nlp, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "load", lambda *options: nlp)
    nlp.get_pipe("rule").__init__()
    return nlp.get_pipe("rule")


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)


def save(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def load(name):
    return [json.loads(line) for line in Path(name).read_text("utf-8").splitlines()]


def numbered(count=300):
    save("in.jsonl", ({"text": f"Great lid{number}", "n": number} for number in range(count)))


def stop_at(word, stop):
    return lambda text: stop() if text.endswith(word) else None


def interrupt():
    raise KeyboardInterrupt


def in_child(job):
    child = multiprocessing.get_context("fork").Process(target=job)
    child.start()
    child.join(30)
    return child.exitcode


def test_the_record():
    result = run("-", stdin="Great screen.\n")
    assert result.exit_code == 0
    assert result.stdout == (
        '{"id": 1, "text": "Great screen.", "triplets": [{"aspect": {"text": "screen", "start": 6, '
        '"end": 12}, "opinion": {"text": "Great", "start": 0, "end": 5}, "polarity": "POS", '
        '"score": 0.98}]}\n'
    )
    assert "Rows: 1. Triplets: 1. Failed rows: 0." in result.stderr


def test_a_bad_row_gets_an_error_and_the_rest_go_on():
    lines = ['{"text": "Great lid", "a": 1}', '{"text": null}', '{"text": "cut', '"Weak."']
    Path("in.jsonl").write_text("\n".join(lines))
    result = run("in.jsonl", "-o", "out.jsonl")
    first, empty, cut, last = load("out.jsonl")
    assert first["fields"] == {"a": 1}
    assert empty == {"id": 2, "text": "", "triplets": []}
    assert cut["triplets"] == [] and cut["error"].startswith("line 3")
    assert last["triplets"][0]["aspect"] is None
    assert result.exit_code == 1 and "Failed rows: 1." in result.stderr
    assert sorted(os.listdir()) == ["in.jsonl", "out.jsonl"]


def test_texts_that_the_pipeline_cannot_take(nlp):
    texts = ["x" * (nlp.max_length + 1), "Great lid \ud83d", "🙂\u2028Weak pump"]
    save("in.jsonl", texts)
    run("in.jsonl", "-o", "out.jsonl")
    records = load("out.jsonl")
    assert [record["text"] for record in records] == texts
    assert "characters" in records[0]["error"] and "surrogate" in records[1]["error"]
    assert records[2]["triplets"][0]["aspect"] == {"text": "pump", "start": 7, "end": 11}


def test_an_unclear_column_is_refused_before_the_model_loads(monkeypatch):
    monkeypatch.setattr(pipeline, "load", lambda *options: pytest.fail("the model was loaded"))
    Path("in.csv").write_text("title,body\nMeh,Weak pump\n")
    with pytest.raises(InputError, match="'title' or 'body'.*--text-column"):
        run("in.csv", "-o", "out.csv")
    assert os.listdir() == ["in.csv"]


def test_records_stream(nlp):
    reviews = (Review(number, "Great lid", {}) for number in range(10**9))
    assert next(extract_records(reviews, nlp))["id"] == 0
    assert next(reviews).id <= nlp.batch_size


def test_the_python_function(nlp):
    class Missing:
        def __repr__(self):
            return "<NA>"

    records = spacy_aste.extract(["Great lid", None, float("nan"), Missing(), 42, "nan", []], nlp)
    assert [record["text"] for record in records] == ["Great lid", "", "", "", "42", "nan", ""]
    assert [len(record["triplets"]) for record in records] == [1, 0, 0, 0, 0, 0, 0]
    assert [record["id"] for record in records if "error" in record] == [7]
    with pytest.raises(TypeError, match="list of texts"):
        spacy_aste.extract("Great lid", nlp)
    with pytest.raises(InputError, match="aste component"):
        spacy_aste.extract(["Great lid"], spacy.blank("xx"))


def test_csv_has_one_triplet_a_row():
    save("in.jsonl", [{"text": "Great lid, weak.", "score": 5}, {"text": "No", "tags": ["a"]}])
    run("in.jsonl", "-o", "out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    names = ("id", "aspect", "opinion", "polarity", "score", "fields.score", "tags")
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("1", "lid", "Great", "POS", "0.98", "5", ""),
        ("1", "", "weak", "NEG", "0.7", "5", ""),
        ("2", "", "", "", "", "", '["a"]'),
    ]


RISKY = ["=1+1", "+1 great lid", "-A1", "@SUM(A1)", "\t=1", " =1", "{=1}", "<r><t>x</t></r>"]


def test_no_csv_cell_is_a_formula():
    save("in.jsonl", ({"id": cell, "text": cell, "=name": cell, "n": "-5"} for cell in RISKY))
    rows = list(csv.reader(run("in.jsonl", "--format", "csv").stdout.splitlines()))
    starts = {cell.strip()[:1] for row in rows for cell in row[:-1]}
    assert not starts & set("=+-@")
    assert rows[1][1] == "'=1+1" and rows[1][-1] == "-5"


def test_excel_cells_are_the_texts_themselves(monkeypatch):
    monkeypatch.setattr(sheets, "SHEET_ROWS", 8)
    texts = [*RISKY, "007", "bell\x07", "x " * 20_000]
    save("in.jsonl", ({"id": 10**17 + 1, "text": text} for text in texts))
    run("in.jsonl", "-o", "out.xlsx")
    book = load_workbook("out.xlsx")
    pages = [book.get_sheet_by_index(i, load_merged_cells=False) for i in (0, 1)]
    rows = [row for page in pages for row in page.to_python()[1:]]
    assert [row[1] for row in rows] == [text[:32_767] for text in texts]
    assert rows[0][0] == "100000000000000001" and "cut to Excel's" in rows[-1][-1]
    with zipfile.ZipFile("out.xlsx") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


LABELLED = ["=great lid, weak lid, great lid", "It came today", "👍🏽 Okay.\r\nWeak 'pump", "NA"]


def stored(docs):
    return [(doc.text, [t._replace(score=1.0) for t in read_stored(doc)]) for doc in docs]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv", "out.tsv", "out.xlsx"])
def test_every_output_reads_back_as_labels(nlp, name):
    save("in.jsonl", [*({"text": text, "aspect": "?"} for text in LABELLED), 7])
    run("in.jsonl", "-o", name)
    reading = Reading()
    docs = read_docs(Path(name), nlp, reading)
    assert [(doc.text, read_stored(doc)) for doc in docs] == stored(nlp.pipe(LABELLED))
    assert reading.notes == {"rows that extract could not read, skipped": 1}


def test_label_studio_tasks_fit_the_template_and_read_back(nlp):
    texts = ["It came today", "Great lid", "👍🏽 Great mug, okay.", "", "Weak pump"]
    save("in.jsonl", ({"text": text, "stars": 3} for text in texts))
    run("in.jsonl", "-o", "tasks.json", "--format", "label-studio")
    tasks = json.loads(Path("tasks.json").read_bytes())
    assert [task["data"]["review_id"] for task in tasks] == [3, 5, 2, 1]

    template = ElementTree.parse(Path(__file__).parents[1] / "assets/label-studio.xml")
    offered = {element.get("value") for element in template.iter()}
    for item in (item for task in tasks for item in task["predictions"][0]["result"]):
        assert set(item.get("value", item)["labels"]) <= offered
        assert item.get("from_name", "label") == template.find("Labels").get("name")
        assert item.get("to_name", "text") == template.find("Text").get("name")

    save("done.json", [[{"data": t["data"], "annotations": t["predictions"]} for t in tasks]])
    expected = stored(nlp.pipe(task["data"]["text"] for task in tasks))
    assert stored(read_docs(Path("done.json"), nlp)) == expected


@pytest.mark.parametrize("output", ["in.jsonl", "./link.jsonl", "in"])
def test_an_input_is_never_overwritten(output):
    numbered(2)
    os.link("in.jsonl", "link.jsonl")
    os.link("in.jsonl", "in.partial")
    with pytest.raises(InputError, match="overwrite the input"):
        run("in.jsonl", "-o", output, "--restart")
    assert len(load("in.jsonl")) == 2


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_an_interrupted_run_goes_on(rule, name):
    numbered()
    run("in.jsonl", "-o", f"whole-{name}")
    Path(name).write_text("an earlier result")
    rule.before = stop_at("lid100", interrupt)
    stopped = run("in.jsonl", "-o", name)
    assert stopped.exit_code != 0 and "Run the command again" in stopped.stderr
    assert Path(name).read_text() == "an earlier result"
    rule.__init__()
    assert "Rows: 300." in run("in.jsonl", "-o", name).stderr
    assert len(rule.seen) == 200
    assert Path(name).read_bytes() == Path(f"whole-{name}").read_bytes()
    assert len(os.listdir()) == 3


def test_another_run_is_not_mixed_in(rule):
    numbered()
    rule.before = stop_at("lid100", interrupt)
    run("in.jsonl", "-o", "out.jsonl")
    kept = Path("out.jsonl.partial").read_bytes()
    with pytest.raises(InputError, match="another model or threshold.*--restart"):
        run("in.jsonl", "-o", "out.jsonl", "--threshold", "0.9")
    numbered(50)
    with pytest.raises(InputError, match="record 51 differs.*--restart"):
        run("in.jsonl", "-o", "out.jsonl")
    assert Path("out.jsonl.partial").read_bytes() == kept
    run("in.jsonl", "-o", "out.jsonl", "--restart")
    assert len(load("out.jsonl")) == 50


def test_two_runs_cannot_write_one_file(rule):
    def second_run():
        with pytest.raises(InputError, match="Another run"):
            extract(Path("in.jsonl"), Path("out.jsonl"), resume=False)

    numbered(5)
    rule.before = stop_at("lid3", second_run)
    run("in.jsonl", "-o", "out.jsonl")
    assert len(load("out.jsonl")) == 5


def test_rows_before_an_unreadable_byte_are_kept(rule):
    Path("in.txt").write_bytes(b"Great lid\n" * 2000 + "Weak café\n".encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        run("in.txt", "-o", "out.jsonl")
    assert not Path("out.jsonl").exists()
    run("in.txt", "-o", "out.jsonl", "--encoding", "cp1252")
    assert len(rule.seen) == len(load("out.jsonl")) == 2001


@posix_only
@pytest.mark.parametrize("mishap", ["kill", "full disk"])
def test_a_kill_or_a_full_disk_loses_nothing_finished(rule, mishap):
    def job():
        if mishap == "kill":
            rule.before = stop_at("lid100", lambda: os.kill(os.getpid(), signal.SIGKILL))
        else:
            import resource

            resource.setrlimit(resource.RLIMIT_FSIZE, (21_000, 21_000))
        run("in.jsonl", "-o", "out.jsonl")

    numbered()
    assert in_child(job) not in (0, None)
    assert not Path("out.jsonl").exists()
    run("in.jsonl", "-o", "out.jsonl")
    assert [record["fields"]["n"] for record in load("out.jsonl")] == list(range(300))
    assert 150 < len(rule.seen) < 210


@posix_only
def test_a_closed_pipe_ends_the_run_quietly():
    def job():
        reader, writer = os.pipe()
        os.close(reader)
        with open("log", "w") as sys.stderr:
            sys.stdout = os.fdopen(writer, "w")
            app(["in.jsonl"])

    numbered()
    assert in_child(job) == 1
    assert "Error" not in Path("log").read_text()


@posix_only
def test_a_named_pipe_is_written_to_and_not_replaced():
    numbered(2)
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    run("in.jsonl", "-o", "pipe")
    assert os.read(reader, 10_000).count(b"\n") == 2 and Path("pipe").is_fifo()
    os.close(reader)

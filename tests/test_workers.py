"""`extract --workers`: real worker processes, with a rule or a tiny model in them."""

import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import spacy
from conftest import TEXTS
from hypothesis import given
from hypothesis import strategies as st

import spacy_aste
from spacy_aste.cli.extract_ray import extract_ray
from spacy_aste.errors import InputError
from spacy_aste.extraction import batches, extract_records, records, workers
from spacy_aste.tables import Review

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and /proc")
RULE = """
import os, re, signal, time
from pathlib import Path
import spacy
from spacy_aste.errors import InputError
from spacy_aste.triplets import StoredTriplet, write_stored

@spacy.Language.component("worker_rule")
def rule(doc):
    if doc.text == "Great lid1200" and Path("stop").exists():
        while not Path("out.jsonl.partial").read_bytes().count(b"\\n") > 1000:
            time.sleep(0.01)
        if Path("stop").read_text() == "worker":
            os.kill(os.getpid(), signal.SIGKILL)
        Path("stuck").touch()
        time.sleep(600)
    found = re.finditer(r"(Great) (\\w+)", doc.text)
    write_stored(doc, [StoredTriplet(m.span(2), m.span(1), "POS") for m in found])
    return doc

def load(model=None, *options):
    if model:
        raise InputError(f"No {model}.")
    print("A library's greeting")
    with open(f"loaded {os.getpid()}", "x") as note:
        note.write(os.environ.get("OMP_NUM_THREADS", ""))
    nlp = spacy.blank("xx")
    nlp.add_pipe("worker_rule")
    return nlp
"""
COMMAND = """
import worker_rule
from spacy_aste.cli import main
from spacy_aste.extraction import pipeline, workers
pipeline.load, workers.cores = worker_rule.load, lambda: 2
main()
"""


@pytest.fixture
def rule(tmp_path, monkeypatch):
    """The module that holds the rule, in a working folder with 2,600 rows."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("worker_rule.py").write_text(RULE)
    Path("in.txt").write_text("".join(f"Great lid{n}\n" for n in range(2600)))
    return __import__("worker_rule")


def start():
    command = ["extract", "in.txt", "-o", "out.jsonl", "--workers", "2"]
    return subprocess.Popen(
        [sys.executable, "-c", COMMAND, *command],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )


def loaded():
    return {int(path.name.split()[1]): path.read_text() for path in Path().glob("loaded *")}


def is_running(pid):
    try:
        return "(zombie)" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@posix_only
def test_workers_keep_the_order_read_little_ahead_and_give_rows_before_a_failure(rule, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 7)
    rows = [
        Review(n, "Great lid. " * (n % 40), {"n": n}, None if n % 9 else "x") for n in range(300)
    ]
    found = []

    def reviews():
        for number, row in enumerate(rows):
            assert number - len(found) <= 7 * 6
            yield row
        raise InputError("A bad byte.")

    with pytest.raises(InputError, match="bad byte"):
        for record in workers.in_workers(reviews(), rule.load, None, 2, 3):
            found.append(record)
    assert list(loaded().values()) == ["3", "3"] and not any(map(is_running, loaded()))
    assert found == list(extract_records(rows, rule.load()))


def test_a_refusal_in_the_workers_reaches_the_caller(rule):
    with pytest.raises(InputError, match="No model"):
        list(workers.in_workers([], partial(rule.load, "model"), None, 2, 1))


@posix_only
@pytest.mark.parametrize("mishap", ["worker", "Ctrl-C", "kill"])
def test_a_stopped_run_leaves_no_process_and_goes_on(rule, mishap):
    Path("stop").write_text(mishap)
    with start() as run:
        if mishap != "worker":
            wait_until(lambda: Path("stuck").exists() or run.poll() is not None)
            os.killpg(run.pid, signal.SIGINT if mishap == "Ctrl-C" else signal.SIGKILL)
        _, said = run.communicate(timeout=300)
    assert run.returncode != 0 and "Traceback" not in said
    assert mishap != "worker" or "A worker was killed by signal 9" in said
    assert len(loaded()) == 2 and not Path("out.jsonl").exists()
    wait_until(lambda: not any(map(is_running, loaded())))
    assert Path("out.jsonl.partial").read_text().count("\n") == 1 + 1000
    if mishap == "worker":
        Path("stop").unlink()
        with start() as run:
            assert "Resuming after row 1,000" in run.communicate(timeout=300)[1]
        lines = Path("out.jsonl").read_text().splitlines()
        aspects = [json.loads(line)["triplets"][0]["aspect"]["text"] for line in lines]
        assert aspects == [f"lid{n}" for n in range(2600)]


def test_a_model_gives_the_same_records_in_two_workers(trained, trained_folder, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    texts = [f"{TEXTS[n % 6]} {TEXTS[n % 5]}" for n in range(600)]
    one = spacy_aste.extract(texts, trained_folder)
    assert spacy_aste.extract(texts, trained_folder, workers=2) == one and one[0]["triplets"]
    with pytest.raises(TypeError, match="folder or a package"):
        spacy_aste.extract(texts, trained, workers=2)


@given(st.integers(1, 64), st.integers(1, 99), st.none() | st.integers(1, 99))
def test_workers_never_outnumber_the_cores(cores, wanted, threads):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "cores", lambda: cores)
        patch.delenv("OMP_NUM_THREADS", raising=False)
        count, each = workers.share_cores(wanted, threads)
    assert count == min(wanted, cores) and 1 <= count * each <= cores
    assert each == threads or count * (each + 1) > cores


class Batched:
    """A pipe that notes the sizes of its batches."""

    def __init__(self):
        self.sizes = []

    def __call__(self, doc):
        doc._.triplets = []
        return doc

    def pipe(self, docs, batch_size):
        for batch in spacy.util.minibatch(docs, batch_size):
            self.sizes.append(len(batch))
            yield from map(self, batch)


spacy.Language.factory("test_workers_batched", func=lambda nlp, name: Batched())


@given(st.lists(st.integers(0, 15), max_size=90))
def test_one_process_cuts_the_batches_that_workers_get(lengths):
    nlp = spacy.blank("xx")
    pipe = nlp.add_pipe("test_workers_batched")
    reviews = [Review(n, "x" * length, {}) for n, length in enumerate(lengths)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "CHARACTERS", 20)
        for module in (batches, records):
            patch.setattr(module, "ROWS", 3)
        assert [r["id"] for r in extract_records(reviews, nlp)] == list(range(len(lengths)))
        assert pipe.sizes == list(map(len, batches.Batches(reviews)))


def test_without_ray_the_command_says_what_to_install(monkeypatch):
    for name in ("ray_run", "ray_stage"):
        monkeypatch.delitem(sys.modules, f"spacy_aste.extraction.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install '\.\[ray\]'"):
        extract_ray(Path("in"), Path("out"))


def test_new_words_do_not_fill_memory(trained_folder, monkeypatch):
    monkeypatch.setattr(records, "KEPT_STRINGS", 0)
    monkeypatch.setattr(records, "_ROUND", 1)
    nlp = spacy.load(trained_folder)
    reviews = [Review(n, f"{TEXTS[n % 6]}\nZq{n % 550}", {}) for n in range(700)]
    before = len(nlp.vocab.strings)
    found = list(extract_records(reviews, nlp, forget=True))
    assert "Zq5" not in nlp.vocab and len(nlp.vocab.strings) < before + 20
    assert found == list(extract_records(reviews, nlp)) and "Zq5" in nlp.vocab

"""Damaged models, oversized input, and what a run must never do."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import TEXTS

import spacy_aste
from spacy_aste.errors import InputError
from spacy_aste.files import replacing
from spacy_aste.tables import delimited, json_rows, read_reviews

DAMAGE = {
    "missing": lambda path, content: path.unlink(),
    "cut": lambda path, content: path.write_bytes(content[: len(content) // 2]),
    "garbled": lambda path, content: path.write_bytes(bytes(byte ^ 0x55 for byte in content)),
    "a run of zeros": lambda path, content: path.write_bytes(
        content[: len(content) // 2] + bytes(64) + content[len(content) // 2 + 64 :]
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_of_a_model_is_refused_or_harmless(trained_folder, tmp_path, damage):
    folder = shutil.copytree(trained_folder, tmp_path / "model")
    whole = spacy_aste.extract(TEXTS, folder)
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        DAMAGE[damage](path, content)
        try:
            records = spacy_aste.extract(TEXTS, folder)
        except InputError as error:
            assert str(folder) in str(error)
        else:
            assert records == whole and path.parent.name != "aste", path
        path.write_bytes(content)


WATCHED = """
import sys
import spacy, torch, transformers.models.bert.modeling_bert
from spacy_aste.cli import app

events = []
def watch(event, args):
    if event == "pickle.find_class" and args[1] != "Review":  # the report's own spool
        events.append((event, args))
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        events.append((event, args))
        raise PermissionError(event)

sys.addaudithook(watch)
for command in (["extract", "in.txt", "-o", "out.csv"], ["report", "in.txt", "-m", sys.argv[1]]):
    app(command, standalone_mode=False)
print(events)
"""


def test_the_commands_open_no_connection_and_unpickle_no_model(
    trained_folder, tmp_path, monkeypatch
):
    """With the bundled int8 model, and with one in torch."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    Path("in.txt").write_text("\n".join(TEXTS))
    assert subprocess.check_output([sys.executable, "-c", WATCHED, trained_folder]).strip() == b"[]"
    assert "pasta" in Path("out.csv").read_text("utf-8")
    assert "pasta" in Path("report.html").read_text("utf-8")


def test_json_that_must_be_read_whole_has_a_limit(tmp_path, monkeypatch):
    path = tmp_path / "in.json"
    path.write_text('{\n"reviews": [' + ",\n".join(['{"text": "Fine"}'] * 1000) + "]}")
    assert len(list(read_reviews(path))) == 1000
    monkeypatch.setattr(json_rows, "MAX_DOCUMENT", 10_000)
    with pytest.raises(InputError, match="over 10,000 characters.*JSON Lines"):
        read_reviews(path)


@pytest.mark.parametrize("limit", ["_MAX_ROW_LINES", "_MAX_ROW_CHARS"])
def test_a_row_over_many_lines_has_a_limit(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(delimited, limit, 50)
    path = tmp_path / "in.csv"
    path.write_text("text,n\n" + '"a\nb",1\n' * 100)
    assert len(list(read_reviews(path))) == 100
    path.write_text("text,n\n" + '"a\n",' * 100)
    with pytest.raises(InputError, match="line 2.*the row is over"):
        read_reviews(path)


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "old").touch()
    with pytest.raises(KeyboardInterrupt), replacing(folder) as draft:
        draft.mkdir()
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [folder, folder / "old"]
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / "new").touch()
    assert list(tmp_path.rglob("*")) == [folder, folder / "new"]

"""One small, valid file in each format, for the fuzzer to start from."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import spacy
import xlsxwriter
from spacy.tokens import DocBin

from spacy_aste.formats.record import Labelled, to_doc
from spacy_aste.triplets import StoredTriplet


class Sample(NamedTuple):
    name: str
    content: bytes
    pack: Callable[[bytes], bytes] = bytes  # applied last, so that checksums hold


def _json(name: str, value: Any) -> Sample:
    return Sample(name, json.dumps(value).encode())


def _zip(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _workbook() -> Sample:
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "aspect", "opinion", "polarity"])
        sheet.write_row(1, 0, [TEXT, "pump", "Weak", "NEG"])
    with zipfile.ZipFile(buffer) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    inner = "xl/worksheets/sheet1.xml"
    return Sample("a.xlsx", members[inner], lambda content: _zip(members | {inner: content}))


def _docbin() -> Sample:
    triplets, aspects = (
        [StoredTriplet((5, 9), (0, 4), "NEG")],
        [StoredTriplet((10, 11), None, None)],
    )
    doc = to_doc(Labelled("", TEXT, triplets, aspects), spacy.blank("en"))
    return Sample("a.spacy", zlib.decompress(DocBin(docs=[doc]).to_bytes()), zlib.compress)


TEXT = "Weak pump 🙂"
_PUMP = {"start": 5, "end": 9, "text": "pump", "label": "ASPECT", "labels": ["ASPECT"]}
_WEAK = {"start": 0, "end": 4, "text": "Weak", "label": "OPINION", "labels": ["OPINION"]}
_DOCCANO = {
    "text": TEXT,
    "entities": [
        {"id": i, "label": x["label"], "start_offset": x["start"], "end_offset": x["end"]}
        for i, x in enumerate((_PUMP, _WEAK))
    ],
    "relations": [{"from_id": 0, "to_id": 1, "type": "NEG"}],
}
_RESULT = [
    {"id": "a", "type": "labels", "to_name": "text", "value": _PUMP},
    {"id": "o", "type": "labels", "to_name": "text", "value": _WEAK},
    {"type": "relation", "from_id": "a", "to_id": "o", "labels": ["NEG"]},
]
_PRODIGY = {
    "text": TEXT,
    "tokens": [_WEAK, _PUMP],
    "spans": [_PUMP, _WEAK],
    "relations": [{"head": 1, "child": 0, "head_span": _PUMP, "label": "NEG"}],
    "answer": "accept",
}
_TREES = {
    "token": ["Weak", "pump", "-LRB-"],
    "dep_head": [1, -1, 1],
    "deprel": ["amod", "ROOT", "punct"],
    "pos": ["JJ", "NN", "-LRB-"],
    "con_head": [-1, 0, 1, 1, 0],
    "aspects": [{"from": 1, "to": 2, "polarity": "negative"}],
}
_TRIPLETS = [
    {"aspect": _PUMP, "opinion": _WEAK, "polarity": "NEG", "category": "PART"},
    {"aspect": "pump", "opinion": None, "polarity": None},
]
_TEXTS = {
    "hashed.txt": "Weak pump .####[([1], [0], 'NEG'), ([2], [-1], '-')]\nHi####[]\n",
    "oats.txt": "Weak pump####[['pump', 'part', 'negative', 'weak']]\n",
    "triplets.csv": 'text,aspect,opinion,polarity\n"Weak pump, lid",pump,weak,NEG\n,lid,,POS\n',
    "aspects.tsv": "text\taspect\taspect_start\tpolarity\nWeak pump\tpump\t5\tconflict\n",
    "tweets.raw": "Weak $T$ , $T$\npump\n-1\nWeak pump , $T$\npump\n1\n",
    "columns.dat": "很 O -1\n泵 B-ASP 0\n子 I-ASP 0\n\n很 B-ASP 2\n泵 B-ASP -1\n子 I-ASP -1\n",
    "tags.conll": "# one\nWeak\tO\ndrain\tB-NEG\npump\tE-NEG\n",
    "a.xml.gold": """<?xml version="1.0"?><sentences><sentence><text>Tea &amp; cake</text>
<aspectTerm term="cake" polarity="positive" from="6" to="10"/>
<Opinion target="Tea" polarity="conflict" from="1" to="3"/><Opinion target="NULL"/>
</sentence><sentence OutOfScope="TRUE"/></sentences>""",
}
SAMPLES = [
    *(Sample(name, text.encode()) for name, text in _TEXTS.items()),
    _json("doccano.jsonl", _DOCCANO),
    _json("prodigy.jsonl", _PRODIGY),
    _json("tasks.json", [{"id": 1, "data": {"text": TEXT}, "annotations": [{"result": _RESULT}]}]),
    _json("trees.json", [_TREES]),
    _json("extracted.jsonl", {"text": TEXT, "triplets": _TRIPLETS}),
    _json("table.json", [{"text": TEXT, "aspect": "pump", "opinion": "Weak", "polarity": "NEG"}]),
    Sample("a.zip", _zip({"all.jsonl": json.dumps(_DOCCANO).encode()})),
    _workbook(),
    _docbin(),
]

"""Labelled data in every format."""

import json
import zipfile
import zlib

import pytest
import regex
import spacy
import srsly
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_aste.errors import InputError
from spacy_aste.formats import Reading, docbin, read_docs
from spacy_aste.formats.offsets import convert
from spacy_aste.formats.record import Labelled, to_doc
from spacy_aste.triplets import StoredTriplet, read_stored, write_stored

NLP = spacy.blank("en")
WEAK_PUMP = [[("pump", "Weak", "NEG")]]


class Files:
    """Saves content as a file and reads it."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, content, name="in.jsonl", **options):
        if isinstance(content, list):
            content = json.dumps(content) if name.endswith("json") else lines(content)
        (self.folder / name).write_bytes(content.encode() if type(content) is str else content)
        reading = Reading(**options)
        self.docs, self.notes = read_docs(self.folder / name, NLP, reading), reading.notes
        return [
            [(t.aspect and t.aspect.text, t.opinion.text, t.polarity) for t in doc._.triplets]
            for doc in self.docs
        ]

    @property
    def ranges(self):
        return [triplet[:2] for doc in self.docs for triplet in read_stored(doc)]


@pytest.fixture
def read(tmp_path):
    return Files(tmp_path)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def span(key, start, end, label, text=None):
    value = {"start": start, "end": end, "labels": [label]} | ({"text": text} if text else {})
    return {"id": key, "type": "labels", "from_name": "label", "to_name": "text", "value": value}


def relation(**changes):
    return {"type": "relation", "from_id": "a", "to_id": "o", "labels": ["NEG"]} | changes


def task(text, *result, number=1):
    return {"id": number, "data": {"text": text}, "annotations": [{"result": list(result)}]}


def doccano(text, aspect, opinion, *more, labels=("ASPECT", "OPINION", "ASPECT"), link="NEG"):
    entities = [
        {"id": 41 + i, "label": labels[i], "start_offset": start, "end_offset": end}
        for i, (start, end) in enumerate([aspect, opinion, *more])
    ]
    relations = [{"id": 5, "from_id": 41, "to_id": 42, "type": link}] if link else []
    return {"id": 1, "text": text, "entities": entities, "relations": relations}


def prodigy(text, aspect, opinion, answer="accept"):
    tokens = [{"text": t.text, "start": t.idx, "end": t.idx + len(t)} for t in NLP(text)]
    head = {"start": aspect[0], "end": aspect[1], "label": "ASPECT"}
    child = {"start": opinion[0], "end": opinion[1], "label": "OPINION"}
    link = {"head_span": head, "child_span": child, "label": "NEG"}
    labels = {"spans": [head, child], "relations": [link], "answer": answer}
    return {"text": text, "tokens": tokens} | labels


def studio(text, aspect, opinion):
    return task(text, span("a", *aspect, "ASPECT"), span("o", *opinion, "OPINION"), relation())


def extracted(text, aspect, opinion):
    terms = [{"start": start, "end": end} for start, end in (aspect, opinion)]
    return {
        "text": text,
        "triplets": [{"aspect": terms[0], "opinion": terms[1], "polarity": "NEG"}],
    }


PUMP, WEAK = span("a", 5, 9, "ASPECT", "pump"), span("o", 0, 4, "OPINION", "Weak")


def test_indices_count_words_and_not_tokens(read):
    content = "The wi-fi is n't stable .####[([1], [3, 4], 'NEG')]\nIt came today .####[]"
    assert read(content, "in.txt") == [[("wi-fi", "n't stable", "NEG")], []]


@pytest.mark.parametrize(
    "line",
    [
        "\ufeffWeak pump####[((1, 1), (0, 0), 'Negative')]\r\n\r\n",
        "Weak pump#### #### ####[([1], [0], 'NEG'), ([1], [-1], '-')]",
        "Weak pump####[([1], [0], 'NEG'), ([1], [0], 'NEG')]####Tools",
        "[ #### Weak pump####[([3], [2], 'NEG')]",
    ],
)
def test_the_research_sets_conventions(read, line):
    assert read(line, "in.txt") == WEAK_PUMP


def test_implicit_aspects_and_unspaced_languages(read):
    assert read("Too heavy .####[([-1], [0, 1], 'NEG')]", "in.txt") == [
        [(None, "Too heavy", "NEG")]
    ]
    chinese = read("菜 色 家 常####[((0, 1), (2, 3), 'Neutral')]", "in.txt", lang="zh")
    assert chinese == [[("菜色", "家常", "NEU")]]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("####[([5], [0], 'NEG')]", "outside its 2 words"),
        ("####[([1], [0], 'BAD')]", "'BAD' is not POS"),
        ("####1+1", "not a list of triplets"),
        ("####[exit()]", "not a list of triplets"),
        ("####" + "[" * 5000, "nested over 100 levels"),
        ("", "no ####"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_refused_by_number(read, labels, cause):
    with pytest.raises(InputError, match=f"in.txt, line 2: .*{cause}"):
        read(f"Fine####[]\nWeak pump{labels}", "in.txt")


def test_undecodable_bytes_name_the_option(read):
    content = "Weak pump café####[([1], [0], 'NEG')]".encode("cp1252")
    with pytest.raises(InputError, match="--encoding"):
        read(content, "in.txt")
    assert read(content, "in.txt", encoding="cp1252") == WEAK_PUMP


def test_oats(read):
    content = """Hello####[]
    The fan didn ' t work .####[['fan', 'rooms quality', 'negative', "didn't work"]]
    A solid lid , good bed , good lid####[['lid', 'a', 'positive', 'solid'], \
    ['bed', 'b', 'positive', 'good'], ['NULL', 'c', 'neutral', 'solid'], \
    ['bed', 'd', 'neutral', 'NULL']]
    So so####[['NULL', 'hotel general', 'conflict', 'So so']]"""
    assert read(content, "in.txt")[:2] == [[], [("fan", "didn ' t work", "NEG")]]
    assert read.ranges[1:] == [(None, (2, 7)), ((8, 11), (2, 7)), ((19, 22), (14, 18))]
    assert read.docs[1]._.triplets[0].category == "rooms quality"
    assert read.notes["texts with only the polarity conflict, skipped"] == 1


@pytest.mark.parametrize(
    ("labelled", "bare"),
    [
        ("Weak pump####[['pump', 'x', 'negative', 'Weak']]\n", "Nice {}####[]\n"),
        ("text,aspect,opinion,polarity\nWeak pump,pump,Weak,NEG\n", "Nice {},,,\n"),
    ],
)
def test_a_long_unlabelled_end_is_pointed_out(read, labelled, bare):
    read(labelled + "".join(map(bare.format, range(120))), "in.txt")
    assert [count for note, count in read.notes.items() if "never" in note] == [120]


def test_the_three_tools(read):
    text = "🙂 The battery life is poor"
    spans = span("a", 6, 18, "ASPECT", "battery life"), span("o", 22, 26, "OPINION", "poor")
    assert read([task(text, *spans, relation())], "in.json") == [[("battery life", "poor", "NEG")]]
    assert read([doccano(text, (7, 19), (23, 27))]) == [[("battery life", "poor", "NEG")]]
    record = prodigy("Battery life is poor", (0, 12), (16, 20))
    assert read([record]) == [[("Battery life", "poor", "NEG")]]


@pytest.mark.parametrize("tool", [studio, doccano, prodigy, extracted])
def test_spans_are_trimmed_and_tokens_split(read, tool):
    read([tool("Great grip", (6, 10), (0, 6))])
    assert read.ranges == [((6, 10), (0, 5))]
    assert read([tool("I love Zorp Inc.", (7, 15), (2, 6))]) == [[("Zorp Inc", "love", "NEG")]]


@pytest.mark.parametrize("tool", [studio, doccano, prodigy, extracted])
@pytest.mark.parametrize("aspect", [(5, 99), (9, 5), (-4, 9), (4, 5), ("5", None)])
def test_a_span_that_covers_no_words_is_refused(read, tool, aspect):
    with pytest.raises(InputError, match=r"in.jsonl, (line|task) 1: "):
        read([tool("Weak pump", aspect, (0, 4))])


@pytest.mark.parametrize(
    "result",
    [
        [PUMP, WEAK, relation(from_id="o", to_id="a")],
        [PUMP, WEAK, relation(direction="left")],
        [PUMP, WEAK, relation(direction="bi")],
        [relation(), PUMP, WEAK],
        [PUMP, {"id": "a", "type": "choices", "value": {"choices": ["x"]}}, WEAK, relation()],
        [span("a", 5, 9, "Aspect term"), span("o", 0, 4, "Word"), relation(labels=["negative"])],
    ],
)
def test_span_labels_decide_the_roles(read, result):
    assert read([task("Weak pump", *result)], "in.json") == WEAK_PUMP


@pytest.mark.parametrize(
    "links",
    [
        [{"type": "relation", "from_id": "a", "to_id": "o"}],
        [relation(labels=[])],
        [relation(labels=["POS", "NEG"])],
        [relation(to_id="x")],
        [relation(to_id="a")],
        [],
    ],
)
def test_a_half_labelled_task_is_skipped_by_its_id(read, links):
    bad = task("Weak pump", PUMP, WEAK, *links, number=7)
    assert read([task("Weak pump", PUMP, WEAK, relation()), bad], "in.json") == WEAK_PUMP
    assert [count for note, count in read.notes.items() if "task 7" in note] == [1]
    with pytest.raises(InputError, match="task 7"):
        read([bad], "in.json")


def test_a_flattened_export_is_refused(read):
    record = {"id": 1, "text": "Weak pump", "label": [PUMP["value"]]}
    with pytest.raises(InputError, match="no relations. Export as JSON"):
        read([record], "in.json")


def test_which_annotation_counts(read):
    cancelled = task("A") | {"annotations": [{"was_cancelled": True, "result": []}]}
    predicted = task("B") | {"annotations": [], "predictions": [{"result": [PUMP]}]}
    later = {"updated_at": "2024-02-01T00:00:00Z", "result": [PUMP, WEAK, relation()]}
    earlier = {
        "updated_at": "2024-01-01T00:00:00Z",
        "result": [PUMP, WEAK, relation(labels=["POS"])],
    }
    twice = task("Weak pump") | {"annotations": [later, earlier]}
    assert read([cancelled, predicted, task("C"), twice], "in.json") == [[], *WEAK_PUMP]
    assert list(read.notes.values()) == [1, 1, 1]
    earlier["ground_truth"] = True
    assert read([twice], "in.json") == [[("pump", "Weak", "POS")]]


def test_offsets_beat_saved_text_and_old_exports_are_converted(read):
    wide = span("a", 0, 16, "ASPECT", "Weak drain pump")
    read([task("Weak  drain pump", wide, WEAK, relation())], "in.json")
    assert read.ranges == [((0, 16), (0, 4))] and not read.notes
    old = span("a", 8, 12, "ASPECT", "pump"), span("o", 3, 7, "OPINION", "Weak")
    for text in ("🙂 Weak pump", "🙂 Weak pump, sadly"):
        read([task(text, *old, relation())], "in.json")
        assert read.ranges == [((7, 11), (2, 6))]
        assert read.notes == {"texts whose offsets were converted from utf-16": 1}


def test_the_labelled_value_is_found_under_any_key(read):
    data = {"title": "Not what I hoped for", "avis": "Weak pump"}
    assert read([task("", PUMP, WEAK, relation()) | {"data": data}], "in.json") == WEAK_PUMP


def test_a_path_in_the_place_of_the_text_is_refused(read):
    with pytest.raises(InputError, match="task 1: the export holds the path"):
        read([task("/data/upload/a.txt", span("a", 40, 44, "ASPECT"))], "in.json")


@pytest.mark.parametrize("spans", [((11, 15), (5, 10)), ((8, 12), (2, 7)), ((9, 13), (3, 8))])
def test_doccano_offsets_in_each_unit(read, spans):
    read([doccano("👍🏽 Great grip", *spans)])
    assert read.ranges == [((9, 13), (3, 8))]
    assert sum(read.notes.values()) == (spans[1] != (3, 8))


def test_an_unclear_unit_needs_the_option_or_another_record(read):
    unclear = doccano("🙂味道很好吃啊", (2, 4), (4, 6))
    with pytest.raises(InputError, match="line 1: .*--offset-unit"):
        read([unclear])
    assert read([unclear], offset_unit="utf-16") == [[("味道", "很好", "NEG")]]
    assert read([unclear, doccano("🙂 Weak pump", (8, 12), (3, 7))])[0] == [("味道", "很好", "NEG")]


def test_a_file_without_relations_is_refused(read):
    with pytest.raises(InputError, match="no triplets in the whole file. Check"):
        read([doccano("Weak pump", (5, 9), (0, 4), link=None)] * 2)


def test_an_unpaired_span_is_counted(read):
    assert read([doccano("Weak pump, red lid", (5, 9), (0, 4), (15, 18))]) == WEAK_PUMP
    assert read.notes == {"unpaired spans, left out of the triplets": 1}
    assert [(x.text, x.label_) for x in read.docs[0].spans["aspects"]] == [
        ("pump", "NEG"),
        ("lid", "ASPECT"),
    ]


def test_label_names_of_ones_own(read):
    record = doccano("Weak pump", (5, 9), (0, 4), labels=("Teil", "Urteil"), link="schlecht")
    with pytest.raises(InputError, match="'Teil' and 'Urteil'.*--label"):
        read([record])
    assert read([record], label_names=["Teil=ASPECT", "schlecht=NEG"]) == WEAK_PUMP


def test_a_doccano_zip_gives_each_text_once(read, tmp_path):
    record = doccano("Weak pump", (5, 9), (0, 4))
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("admin.jsonl", lines([record | {"entities": [], "relations": []}]))
        archive.writestr("ana.jsonl", lines([record]))
        archive.writestr("bo.jsonl", lines([doccano("Weak pump", (5, 9), (0, 4), link="POS")]))
        archive.writestr("__MACOSX/._ana.jsonl", b"\0\5\26\7")
    assert read((tmp_path / "export.zip").read_bytes(), "in.zip") == WEAK_PUMP
    assert read.notes == {"texts labelled by several members: the first is used": 1}
    with pytest.raises(InputError, match="in.zip cannot be read"):
        read(b"PK", "in.zip")


def test_only_accepted_prodigy_records_count(read):
    answers = ("accept", "reject", "ignore")
    assert read([prodigy("Weak pump", (5, 9), (0, 4), answer) for answer in answers]) == WEAK_PUMP
    assert list(read.notes.values()) == [1, 1]


def test_a_prodigy_relation_between_bare_tokens(read):
    record = prodigy("Battery life is poor", (0, 12), (16, 20))
    record |= {"spans": record["spans"][:1], "relations": [{"head": 3, "child": 1, "label": "NEG"}]}
    assert read([record]) == [[("Battery life", "poor", "NEG")]]


def test_records_written_by_hand(read):
    triplet = {"aspect": "pump", "opinion": {"text": "weak"}, "polarity": "NEG", "score": 0.2}
    assert read([{"text": "Weak pump", "triplets": [triplet]}]) == WEAK_PUMP
    assert read.docs[0]._.triplets[0].score == 1.0
    triplet |= {"aspect": None, "opinion": {"text": "weak", "start": 5, "end": 9}}
    with pytest.raises(InputError, match="line 1: the offsets of 'weak' point at 'pump'"):
        read([{"text": "Weak pump", "triplets": [triplet]}])


def test_a_table(read):
    content = """My labels

    Sentence;Aspect;Opinion;Polarity
    Weak pump, good lid, good lid;pump;weak;negative
    ;lid;good;POS
    Too heavy #### really.;;Too heavy;neg
    It came today;;;
    Weak pump,\u00a0good lid, good lid ;lid;good;POS
    """.replace("    ", "")
    assert read(content, "in.csv")[1:] == [[(None, "Too heavy", "NEG")], []]
    assert read.ranges[:3] == [((5, 9), (0, 4)), ((16, 19), (11, 15)), ((26, 29), (21, 25))]


@pytest.mark.parametrize("mark", ["-", "–", "--", "None", "null", "N/A", "(implicit)"])
def test_a_mark_for_no_aspect_is_not_looked_for_in_the_text(read, mark):
    text = "Annulled – too heavy nonetheless -- a plain/awful no-go"
    content = f"text,aspect,opinion,polarity\n{text},{mark},too heavy,NEG"
    assert read(content, "in.csv") == [[(None, "too heavy", "NEG")]]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        *(
            (
                f"text,aspect,opinion,polarity,aspect{n},opinion{n},polarity{n}\n"
                "Weak pump and nice lid,pump,Weak,NEG,lid,nice,POS",
                "in.csv",
                "line 2: .*a row of its own",
            )
            for n in ("", " 2", ".1")
        ),
        (
            "text,aspect,opinion,polarity\nWeak pump,lid,Weak,NEG",
            "in.csv",
            "line 2: 'lid' is not in",
        ),
        ("text,aspect,opinion,polarity\nWeak pump,pump,Weak,", "in.csv", "line 2: the polarity"),
        ("text,aspect,opinion\nWeak pump,pump,Weak", "in.csv", "lacks 'polarity'"),
        (
            '{"text": "A", "triplets": []}\n{"text": "cut',
            "in.jsonl",
            "line 2: it is not valid JSON",
        ),
        ('{"text": "A", "triplets": [7]}', "in.jsonl", "line 1: a value has the wrong shape"),
        ('{"triplets": []}', "in.jsonl", "line 1: the key 'text' is missing"),
        ('{"text": "A \\ud83d", "triplets": []}', "in.jsonl", "line 1: .*surrogate"),
        ("", "in.txt", "holds no labelled text"),
        ("not a DocBin", "in.spacy", "is damaged"),
    ],
)
def test_bad_files_are_refused_with_place_and_cause(read, content, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.txt", "a" * 1_000_001 + "####[]", "text is over 1,000,000 characters"),
        ("in.txt", "A####[]\n" + "a" * 10_000_001, "line 2 is over 10,000,000 characters"),
        ("in.txt", "A####" + "[" * 101 + "]" * 101, "nested over 100 levels"),
        ("in.txt", f"A####{[0] * 50_000}", "labels are over 100,000 characters"),
        ("in.json", '{"a":' * 101 + "1" + "}" * 101, "nested over 100 levels"),
        ("in.csv", "text,aspect,polarity\n" + "A lid,lid,POS\n" * 1_001, "over 1,000 labels"),
    ],
    ids=["text", "line", "literal", "labels", "json", "look-ups"],
)
def test_a_file_past_a_limit_is_refused(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_a_spacy_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(docbin, "MAX_UNPACKED", 1_000)
    with pytest.raises(InputError, match="unpacks to over 1,000 bytes"):
        read(zlib.compress(bytes(1_001)), "in.spacy")


def test_a_spacy_file_that_lacks_a_string_is_refused(read):
    doc = to_doc(Labelled("", "Fine", []), NLP)
    doc[0].lemma_ = "a lemma"
    saved = srsly.msgpack_loads(zlib.decompress(DocBin(docs=[doc]).to_bytes()))
    saved["strings"].remove("a lemma")
    path = read.folder / "in.spacy"
    path.write_bytes(zlib.compress(srsly.msgpack_dumps(saved)))
    with pytest.raises(InputError, match="is damaged"):
        read_docs(path, spacy.blank("en"))


@pytest.mark.parametrize("triplet", [((0, 2), (3, 9), "POS"), ((0, 2), (2, 4), "GOOD")])
def test_a_spacy_file_with_a_damaged_triplet_is_refused(read, triplet):
    write_stored(doc := NLP("Fine"), [StoredTriplet(*triplet)])
    with pytest.raises(InputError, match="Doc 1: one of its triplets is damaged"):
        read(DocBin(docs=[doc]).to_bytes(), "in.spacy")


def test_a_zip_whose_member_lies_before_its_start_is_refused(read):
    with zipfile.ZipFile(path := read.folder / "whole.zip", "w") as archive:
        archive.writestr("all.jsonl", "{}")
    with pytest.raises(InputError, match="cannot be read as a zip"):
        read(path.read_bytes()[5:], "in.zip")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text("ab .'\n", min_size=1, max_size=12), st.data())
def test_splitting_tokens_keeps_the_text_and_fits_the_term(before, data):
    text = f"{before}a"
    letters = st.sampled_from([i for i, character in enumerate(text) if not character.isspace()])
    first, last = sorted((data.draw(letters), data.draw(letters)))
    text += data.draw(st.sampled_from(["", " ", "b  "]))
    doc = to_doc(Labelled("", text, [StoredTriplet(None, (first, last + 1), "POS")]), NLP)
    assert (doc.text, doc._.triplets[0].opinion.text) == (text, text[first : last + 1])


def test_spacy_files_must_be_annotated(read):
    read("Weak pump####[([1], [0], 'NEG')]", "in.txt")
    docs = read.docs
    assert read(DocBin(docs=docs).to_bytes(), "in.spacy") == WEAK_PUMP
    with pytest.raises(InputError, match="Doc 2: it is not annotated"):
        read(DocBin(docs=[*docs, NLP("Fine")]).to_bytes(), "in.spacy")


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["a", " ", "👍🏽", "e\u0301", "水", "\r\n", "👩‍🔬"])).map("".join))
def test_every_unit_finds_the_same_word(before):
    before += " "
    starts = {
        "code-points": len(before),
        "utf-16": len(before.encode("utf-16-le")) // 2,
        "graphemes": len(regex.findall(r"\X", before)),
    }
    for unit, start in starts.items():
        found = convert(f"{before}pump!", [(start, start + 4)], unit)
        assert found == [(len(before), len(before) + 4)]

"""Files that label aspects without opinions."""

import json

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span

from spacy_aste.aspects import read_aspects
from spacy_aste.errors import InputError
from spacy_aste.formats import Reading, read_docs
from spacy_aste.training.data import read_labelled

NLP = spacy.blank("en")
BOTH = [[("lid", "POS"), ("drain pump", "NEG")]]
TEXT = "Nice lid , weak drain pump"


class Files:
    """Saves content as a file and reads each Doc's aspects."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, content, name="in.txt", **options):
        self.path, reading = self.folder / name, Reading(**options)
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.docs, self.notes = read_docs(self.path, NLP, reading), reading.notes
        return [
            [(doc.text[slice(*t.aspect)], t.polarity) for t in read_aspects(doc)]
            for doc in self.docs
        ]


@pytest.fixture
def read(tmp_path):
    return Files(tmp_path)


def sentence(text, *marks, attributes=""):
    return f"<sentence {attributes}>\n<text>{text}</text>\n{''.join(marks)}\n</sentence>\n"


def xml(*sentences):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<sentences>\n{"".join(sentences)}</sentences>\n'
    )


def term(words, polarity, start, end, kind="aspectTerm term"):
    return f'<{kind}="{words}" polarity="{polarity}" from="{start}" to="{end}"/>'


def target(*values):
    return term(*values, kind="Opinion target")


def columns(*sentences):
    """Each sentence as its lines with | between them."""
    return "\n\n".join(sentences).replace("|", "\n") + "\n"


def trees(**changes):
    record = {
        "token": TEXT.split(),
        "dep_head": [1, -1, 1, 5, 5, 1],
        "con_head": [-1, 0, 1, 1, 0, 0, 5, 5, 7, 7],
        "aspects": [
            {"from": 1, "to": 2, "polarity": "positive"},
            {"from": 4, "to": 6, "polarity": "negative"},
        ],
    }
    return json.dumps([record | changes], indent=1)


def extracted(*aspects):
    labels = [{"aspect": words, "opinion": None, "polarity": name} for words, name in aspects]
    return json.dumps({"text": TEXT, "triplets": labels}) + "\n"


def docbin(label):
    doc = Doc(NLP.vocab, words=["Weak", "pump"])
    doc.spans["aspects"] = [Span(doc, 1, 2, label)]
    return DocBin(docs=[doc]).to_bytes()


FILES = {
    "2014.xml": xml(
        sentence(TEXT, term("lid", "positive", 5, 8), term("drain pump", "negative", 16, 26))
    ),
    "2016.xml.gold": xml(
        sentence(TEXT, target("lid", "positive", 5, 8), target("drain pump", "negative", 16, 26))
    ),
    "words.raw": "Nice $T$ , weak drain pump\nlid\nPositive\n"
    "Nice lid , weak $T$\ndrain pump\nNegative\n",
    "numbers.seg": "Nice $T$ , weak drain pump\nlid\n1\nNice lid , weak $T$\ndrain pump\n-1\n",
    "copies.dat": columns(
        "Nice O -1|lid B-ASP 2|, O -1|weak O -1|drain B-ASP -1|pump I-ASP -1",
        "Nice O -1|lid B-ASP -1|, O -1|weak O -1|drain B-ASP 0|pump I-ASP 0",
    ),
    "signed.dat": columns("Nice O -999|lid B-ASP 1|, O -999|weak O -999|drain B -1|pump I -1"),
    "bio.conll": columns("# text|Nice JJ O|lid NN B-POS|, , O|weak JJ O|drain NN B-NEG|pump I-NEG"),
    "bioes.tsv": columns("Nice\tO|lid\tS-positive|,\tO|  O|weak\tO|drain\tB-NEG|pump\tE-NEG"),
    "io.txt": columns("-DOCSTART- O", "Nice O|lid T-POS|, O|weak O|drain T-NEG|pump T-NEG"),
    "trees.json": trees(),
    "extracted.jsonl": extracted(("lid", "POS"), ("drain pump", "NEG")),
    "table.csv": f'text,aspect,polarity\n"{TEXT}",lid,POS\n"{TEXT}",drain pump,negative\n',
    "extracted.csv": f'text,aspect,opinion,polarity\n"{TEXT}",lid,,POS\n,drain pump,,NEG\n',
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n{text}\n \n".encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", SAVED_AS)
def test_every_format_gives_aspects_and_says_nothing_of_triplets(read, name, saved):
    assert read(SAVED_AS[saved](FILES[name]), name) == BOTH
    assert [(doc.text, doc._.triplets) for doc in read.docs] == [(TEXT, None)]
    assert read(DocBin(docs=read.docs).to_bytes(), "again.spacy") == BOTH
    assert read.docs[0]._.triplets is None


def test_offsets_count_decoded_text_and_conflict_stays_an_aspect(read, capsys):
    marks = term("cake", "positive", 6, 10), term("Tea", "conflict", 0, 3)
    read(xml(sentence("Tea &amp; cake", *marks), sentence("It came.")))
    first, second = read_labelled([read.path], NLP, Reading())
    assert [(x.text, x.label_) for x in first.spans["aspects"]] == [
        ("Tea", "ASPECT"),
        ("cake", "POS"),
    ]
    assert (first._.triplets, second._.triplets, len(second.spans["aspects"])) == (None, None, 0)
    assert capsys.readouterr().out.splitlines() == [
        f"{read.path}: 2 texts, 2 aspects (1 POS, 1 ASPECT), 1 texts with none, no opinion spans",
        "  1 terms with the polarity conflict, kept as ASPECT",
    ]


def test_null_and_repeated_targets_and_sentences_out_of_scope(read):
    lid = [target("lid", "positive", 5, 8)] * 2
    pump = [target("pump", polarity, 22, 26) for polarity in ("negative", "positive")]
    content = xml(
        sentence(TEXT, *lid, *pump),
        sentence("Yum!", target("NULL", "positive", 0, 0)),
        sentence("Great food next door", attributes='OutOfScope="TRUE"'),
    )
    assert read(content) == [[("lid", "POS"), ("pump", None)], []]
    assert sorted(read.notes.values()) == [1, 1, 2]


@pytest.mark.parametrize(("start", "end"), [(12, 15), (99, 102), (14, 2), (13, "x")])
def test_wrong_offsets_go_to_the_nearest_match(read, start, end):
    read(xml(sentence("Lid, and the lid", term("lid", "neutral", start, end))))
    assert read_aspects(read.docs[0])[0].aspect == (13, 16)
    assert read.notes == {"terms with wrong offsets, placed at the nearest match": 1}


def test_a_tweet_is_labelled_at_its_first_mark(read):
    assert read("$T$ , oh $T$\nzorp\n0\n") == [[("zorp", "NEU")]]
    assert read.docs[0].text == "zorp , oh zorp"
    assert read.notes == {"texts with several $T$, labelled at the first": 1}


def test_chinese_tokens_are_joined_and_the_tags_set_a_terms_extent(read):
    content = columns("外 B-ASP 2|形 I-ASP -1|好 O -1", "盖 B-ASP 0|差 O -1")
    assert read(content, lang="zh") == [[("外形", "POS")], [("盖", "NEG")]]
    assert [doc.text for doc in read.docs] == ["外形好", "盖差"]


def test_numbers_that_could_mean_two_things_need_names(read):
    content = columns("lid B-ASP 1|pump B-ASP 0|. O -1")
    with pytest.raises(InputError, match="--label 0=NEG"):
        read(content)
    assert read(content, label_names=["0=NEG", "1=POS"]) == [[("lid", "POS"), ("pump", "NEG")]]


@given(st.permutations([0, 0, 1, 1, 2, 2]))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_sentence_written_twice_gives_two_whole_docs(tmp_path_factory, order):
    copies = ("|".join(f"w{i} B-ASP {i if i == own else -999}" for i in range(3)) for own in order)
    whole = [("w0", "NEG"), ("w1", "NEU"), ("w2", "POS")]
    assert Files(tmp_path_factory.mktemp("copies"))(columns(*copies)) == [whole, whole]


def test_trees_and_tokens_are_kept_through_a_docbin(read):
    words = ["Nice", "wi-fi", "-LRB-", "weak", "drain", "pump"]
    read(trees(token=words, deprel=["amod", "ROOT", *"abcd"], pos=[*"ABCDEF"]), "in.json")
    read(DocBin(docs=read.docs).to_bytes(), "in.spacy")
    (doc,) = read.docs
    assert [token.text for token in doc] == ["Nice", "wi-fi", "(", "weak", "drain", "pump"]
    assert [token.head.i for token in doc] == [1, 1, 1, 5, 5, 1]
    assert (doc[0].dep_, doc[0].tag_) == ("amod", "A")
    assert [(x.start, x.end) for x in doc.spans["phrases"]] == [(0, 6), (0, 2), (3, 6), (4, 6)]


def test_heads_without_labels_still_make_a_parse(read):
    read(trees(), "in.json")
    assert [token.head.i for token in read.docs[0]] == [1, 1, 1, 5, 5, 1]


def test_a_triplet_file_keeps_its_lone_aspects(read):
    content = f"{TEXT}####[([1], [0], 'POS'), ([1], [-1], '-'), ([4, 5], [-1], '-')]\n"
    content += "A lid####[([1], [-1], '-')]\n"
    assert read(content) == [[("lid", "POS"), ("drain pump", None)], [("lid", None)]]
    assert [len(doc._.triplets) for doc in read.docs] == [1, 0]


def test_a_record_without_aspects_in_an_aspect_level_file_has_no_triplet_annotation(read):
    assert read(extracted(("lid", None)) + extracted(), "in.jsonl") == [[("lid", None)], []]
    assert [doc._.triplets for doc in read.docs] == [None, None]
    assert not read.notes


BOMB = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
REFUSED = [
    ("in.xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{BOMB}]><a>&e9;</a>', "line 1: a DOCTYPE"),
    ("in.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "in.xml">]><a>&e;</a>', "line 1: a DOCTYPE"),
    ("in.xml", "<a>" * 101, "nested over 100 levels"),
    ("in.xml", FILES["2014.xml"][:-9], "not valid XML"),
    ("in.xml", xml(sentence("Tea & cake")), "line 4: it is not valid XML"),
    ("in.xml", xml(sentence("Tea")), "1 <sentence> elements and no aspect term"),
    ("in.xml", xml("<sentence/>"), "line 3: the sentence has no <text>"),
    ("in.xml", xml(sentence("Tea", term("cake", "positive", 0, 3))), "line 3: 'cake' is not in"),
    ("in.xml", xml(sentence("Tea", term("Tea", "great", 0, 3))), "the polarity 'great'"),
    ("in.txt", "A $T$\nlid\n1\nA $T$\nlid\n", "line 4: expected three lines"),
    ("in.txt", "$T$ " * 2000 + f"\n{'x' * 2000}\n1\n", "over 1,000,000 characters"),
    ("in.txt", columns("A O|b O|lid|c O"), "line 3: 'lid' is not a token"),
    ("in.txt", columns("A O|Bob B-PER"), "line 2: the polarity 'PER'"),
    ("in.json", trees(dep_head=[1, 0, 1, 1, 1, 1]), "record 1: its dep_head runs in a circle"),
    ("in.json", trees(dep_head=[1, -1, 9, 1, 1, 1]), "dep_head is not a list of positions"),
    ("in.json", trees(dep_head=[1, -1]), "does not have 6 tokens"),
    ("in.json", trees(con_head=[-1, 0]), "1 leaves for 6 tokens"),
    ("in.json", trees(aspects=[{"from": 5, "to": 7}]), "5-7 is not among its tokens"),
    ("in.csv", "text,aspect,polarity\nA lid,lid,5\n", "line 2: the polarity '5'"),
    ("in.spacy", docbin("PART"), "Doc 1: the aspect 'pump' has the label 'PART'"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED, ids=[x[2] for x in REFUSED])
def test_bad_files_are_refused_with_place_and_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)

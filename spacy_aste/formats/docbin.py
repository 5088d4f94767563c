"""spaCy's own `.spacy` files."""

import zlib
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..aspects import UNLABELLED
from ..candidates import ASPECTS
from ..errors import InputError
from ..tables.workbook import MAX_UNPACKED
from ..triplets import POLARITIES, read_stored
from .record import check_length, located

_BLOCK = 16_384  # bytes, which unpack to a thousand times as many at most


def read(path: Path, nlp: Language) -> list[Doc]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        if _is_huge(data):
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED:,} bytes. Split it.")
        docs = list(DocBin().from_bytes(data).get_docs(nlp.vocab))
        DocBin(docs=docs)  # looks up every string, which loading does not
    except InputError:
        raise
    except Exception:  # spaCy checks little, so damage shows as an error of any kind
        raise InputError(f"{path} is damaged, or is not a spaCy DocBin.") from None
    for number, doc in enumerate(docs, 1):
        with located(path, f"Doc {number}"):
            _check(doc)
    return docs


def _is_huge(data: bytes) -> bool:
    stream, size = zlib.decompressobj(), 0
    for at in range(0, len(data), _BLOCK):
        if (size := size + len(stream.decompress(data[at : at + _BLOCK]))) > MAX_UNPACKED:
            return True
    return False


def _check(doc: Doc) -> None:
    check_length(length := len(doc.text))
    triplets = read_stored(doc)
    if triplets is None and ASPECTS not in doc.spans:
        raise ValueError(
            "it is not annotated; set doc._.triplets, to [] if the text has no triplet, "
            f'or doc.spans["{ASPECTS}"]'
        )
    for triplet in triplets or ():
        terms = [term for term in triplet[:2] if term is not None]
        fit = all(type(a) is type(b) is int and 0 <= a < b <= length for a, b in terms)
        if not (terms and fit and triplet.polarity in (*POLARITIES, None)):
            raise ValueError("one of its triplets is damaged, or belongs to another text")
    for span in doc.spans.get(ASPECTS, ()):
        if span.label_ not in (*POLARITIES, UNLABELLED, ""):
            raise ValueError(
                f"the aspect {span.text[:60]!r} has the label {span.label_!r}, which is "
                f"not POS, NEG, NEU or {UNLABELLED}"
            )

"""The record that every reader of labelled data yields, and its Doc."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..aspects import each_once, write_aspects
from ..errors import InputError
from ..heads.base import Syntax
from ..syntax import with_trees
from ..tokens import tokenise
from ..triplets import Range, StoredTriplet, write_stored

MAX_TEXT = 1_000_000  # characters, as in spaCy
_NO_OPINION = "aspects without an opinion, left out of the triplets"
POLARITY_NAMES = {
    **dict.fromkeys(("pos", "positive"), "POS"),
    **dict.fromkeys(("neg", "negative"), "NEG"),
    **dict.fromkeys(("neu", "neutral"), "NEU"),
}


class Tokens(NamedTuple):
    """A file's own tokens, with their trees."""

    words: list[str]
    spaces: list[bool]
    trees: Syntax


@dataclass
class Labelled:
    """A text with all of its triplets. `place` says where it lies, as in "line 7"."""

    place: str
    text: str
    triplets: list[StoredTriplet]
    aspects: list[StoredTriplet] = field(default_factory=list)  # those without an opinion
    marks_opinions: bool = True  # if not, having no triplet says nothing about the text
    tokens: Tokens | None = None

    @classmethod
    def of_aspects(cls, place: str, text: str, aspects: list[StoredTriplet]) -> "Labelled":
        return cls(place, text, [], aspects, marks_opinions=False)


@dataclass
class Reading:
    """What a reader needs to know about a file, and what it has to say about it."""

    lang: str = "en"
    encoding: str = "utf-8-sig"
    text_column: str | None = None
    offset_unit: str | None = None  # "code-points", "utf-16" or "graphemes"
    label_names: list[str] | None = None  # each as NAME=MEANING
    notes: Counter[str] = field(default_factory=Counter)  # what was skipped or mended, counted

    def meaning(self, label: object) -> str:
        """The label in lower case, or what the user says that it means."""
        name = str(label).strip().lower()
        for pair in self.label_names or ():
            own, _, meaning = pair.lower().rpartition("=")
            if not own:
                raise InputError(f"--label takes NAME=MEANING, as in Part=ASPECT, not {pair!r}.")
            if own.strip() == name:
                return meaning.strip()
        return name

    def label(
        self,
        record: Labelled,
        aspect: Range | None,
        opinion: Range | None,
        polarity: object,
        category: object = None,
    ) -> None:
        """Give the record the triplet, or its aspect alone where there is no opinion."""
        record.triplets += self.triplets(aspect, opinion, polarity, category)
        if aspect and not opinion:
            known = POLARITY_NAMES.get(self.meaning(polarity))
            record.aspects.append(StoredTriplet(aspect, None, known))

    def settle_level(self, records: list[Labelled]) -> list[Labelled]:
        """Records with aspects and not one opinion among them say nothing about triplets."""
        aspects = sum(len(record.aspects) for record in records)
        if aspects and not any(record.triplets for record in records):
            self.notes -= Counter({_NO_OPINION: aspects})
            return [Labelled.of_aspects(x.place, x.text, x.aspects) for x in records]
        return records

    def triplets(
        self, aspect: Range | None, opinion: Range | None, polarity: object, category: object = None
    ) -> list[StoredTriplet]:
        """The triplet, or none where there is no opinion to learn from."""
        if opinion is None:
            self.notes[_NO_OPINION] += 1
            return []
        category = str(category) if category else None
        return [StoredTriplet(aspect, opinion, self.polarity(polarity), 1.0, category)]

    def aspect(self, term: Range, polarity: object) -> StoredTriplet:
        """An aspect without an opinion. Its polarity may be missing, or `conflict`."""
        name = "" if polarity is None else self.meaning(polarity)
        if name == "conflict":
            self.notes["terms with the polarity conflict, kept as ASPECT"] += 1
        is_open = name in ("", "-", "aspect", "conflict")
        return StoredTriplet(term, None, None if is_open else self.polarity(polarity))

    def polarity(self, label: object) -> str:
        if (name := self.meaning(label)) not in POLARITY_NAMES:
            raise ValueError(
                f"the polarity {label!r} is not POS, NEG or NEU "
                "(--label NAME=POS gives a name of your own its meaning)"
            )
        return POLARITY_NAMES[name]


@contextmanager
def located(name: object, place: str) -> Iterator[None]:
    """Turn what is wrong with a record into an InputError that says where the record lies."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}, {place}: {str(error)[:400]}.") from None
    except KeyError as error:
        raise InputError(f"{name}, {place}: the key {error} is missing.") from None
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{name}, {place}: a value has the wrong shape ({error}).") from None


def check_length(characters: int) -> None:
    if characters > MAX_TEXT:
        raise ValueError(f"the text is over {MAX_TEXT:,} characters long")


def to_doc(record: Labelled, nlp: Language) -> Doc:
    """The annotated Doc. A token is split where a term starts or ends inside it."""
    check_length(len(record.text))
    labels = (*record.triplets, *record.aspects)
    cuts = {edge for label in labels for term in label[:2] if term for edge in term}
    doc = with_trees(nlp, *record.tokens) if record.tokens else tokenise(nlp, record.text, cuts)
    if record.marks_opinions:
        write_stored(doc, dict.fromkeys(record.triplets))
    if record.aspects or not record.marks_opinions:
        paired = {triplet.aspect for triplet in record.triplets}
        alone = [label for label in record.aspects if label.aspect not in paired]
        write_aspects(doc, each_once([*record.triplets, *alone]))
    return doc

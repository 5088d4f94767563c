"""The record that every reader of labelled data yields, and its Doc."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from ..tokens import split_tokens
from ..triplets import Range, StoredTriplet, write_stored

POLARITY_NAMES = {
    **dict.fromkeys(("pos", "positive"), "POS"),
    **dict.fromkeys(("neg", "negative"), "NEG"),
    **dict.fromkeys(("neu", "neutral"), "NEU"),
}


@dataclass
class Labelled:
    """A text with all of its triplets. `place` says where it lies, as in "line 7"."""

    place: str
    text: str
    triplets: list[StoredTriplet]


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

    def triplets(
        self, aspect: Range | None, opinion: Range | None, polarity: object, category: object = None
    ) -> list[StoredTriplet]:
        """The triplet, or none where there is no opinion to learn from."""
        if opinion is None:
            self.notes["aspects without an opinion, left out"] += 1
            return []
        name = self.meaning(polarity)
        if name not in POLARITY_NAMES:
            raise ValueError(
                f"the polarity {polarity!r} is not POS, NEG or NEU "
                "(--label NAME=POS gives a name of your own its meaning)"
            )
        category = str(category) if category else None
        return [StoredTriplet(aspect, opinion, POLARITY_NAMES[name], 1.0, category)]


@contextmanager
def located(name: object, place: str) -> Iterator[None]:
    """Turn what is wrong with a record into an InputError that says where the record lies."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}, {place}: {error}.") from None
    except KeyError as error:
        raise InputError(f"{name}, {place}: the key {error} is missing.") from None
    except (TypeError, AttributeError, IndexError) as error:
        raise InputError(f"{name}, {place}: a value has the wrong shape ({error}).") from None


def to_doc(record: Labelled, nlp: Language) -> Doc:
    """The annotated Doc. A token is split where a term starts or ends inside it."""
    if len(record.text) > nlp.max_length:
        raise ValueError(f"the text is over {nlp.max_length:,} characters long")
    doc = nlp.make_doc(record.text)
    cuts = {edge for triplet in record.triplets for term in triplet[:2] if term for edge in term}
    split_tokens(doc, cuts)
    write_stored(doc, dict.fromkeys(record.triplets))
    return doc

"""When two aspects are the same one: "Battery", "batteries" and "the battery"."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping

_DETERMINERS = "the a an this that these those my our your his her its their some"
_PRONOUNS = (
    "i me we us you he him she it it's they them mine ours yours hers theirs itself themselves "
    "one ones all both each any none other others another which what who here there "
    "everything anything something nothing everyone everybody anyone someone "
    "它 它们 他 他们 她 她们 我 我们 这 那 这里 那里"
)
_NAMES_NOTHING = frozenset(f"{_DETERMINERS} {_PRONOUNS}".split())
_LEADING = re.compile(rf"^(?:all (?:of )?)?(?:(?:{_DETERMINERS.replace(' ', '|')}) )+")
_LEADING_CHINESE = re.compile(
    "^(?:[这那](?:[个家款道些份]的?|[里边]的)|[我你他她它]们?(?:家的?|的))"
)
_EDGES = " .,;:!?\"'“”‘()[]*-–—…~。、「」『』《》【】"
_NOT_PLURALS = frozenset(["glasses", "goods", "news", "shorts", "tights", "customs"])
_PLURALS = [
    (re.compile(f"{plural}$"), singular)
    for plural, singular in [
        (" ?'s", ""),
        ("(?<=.[^s])s", ""),
        ("(?<=[sxzho])es", ""),
        ("ies", "y"),
        ("ves", "f"),
        ("ves", "fe"),
        ("men", "man"),
        ("children", "child"),
        ("feet", "foot"),
        ("teeth", "tooth"),
        ("mice", "mouse"),
    ]
]


def _tidy(term: str) -> str:
    """The term in lower case, with single spaces and no punctuation around it."""
    words = unicodedata.normalize("NFKC", term.replace("’", "'")).lower().split()
    return " ".join(words).strip(_EDGES)


def wording(opinion: str) -> str:
    """The opinion as a chart shows it. One that starts inside "isn't" starts with "not"."""
    return re.sub(r"^n't\b", "not", _tidy(opinion))


def label(aspect: str) -> str:
    """The aspect as a chart shows it. Empty if it names nothing, as a pronoun does."""
    words = _LEADING.sub("", _tidy(aspect))
    words = _LEADING_CHINESE.sub("", words).strip(_EDGES)
    return "" if words in _NAMES_NOTHING else words


def spelling(label: str) -> str:
    """What "wi-fi", "wi fi" and "wifi" have in common."""
    return label.replace(" ", "").replace("-", "")


def _singulars(word: str) -> Iterator[str]:
    rules = [] if word in _NOT_PLURALS else _PLURALS
    return (plural.sub(ending, word) for plural, ending in rules if plural.search(word))


def singular(word: str, is_used: Callable[[str], bool]) -> str:
    """The singular of a word if that is in use too, else the word.

    The reviews serve as the dictionary, so brand names and jargon merge, and "gps" stays whole.
    """
    found = next(filter(is_used, _singulars(word)), None)
    return singular(found, is_used) if found else word


class Categories:
    """A user's categories. An aspect has its category in the singular and the plural alike."""

    def __init__(self, by_aspect: Mapping[str, str]) -> None:
        listed = {spelling(label(aspect)): category for aspect, category in by_aspect.items()}
        listed.pop("", None)
        self._known = {one: listed[word] for word in listed for one in _singulars(word)} | listed

    def __bool__(self) -> bool:
        return bool(self._known)

    def of(self, word: str) -> str | None:
        return self._known.get(word) or self._known.get(singular(word, self._known.__contains__))

"""The labelled sets that the systems are measured on, by name."""

from pathlib import Path
from typing import NamedTuple

from records import SETS, aste_v2
from spacy.language import Language
from spacy.tokens import Doc

from spacy_aste.formats import read_docs
from spacy_aste.training.data import fingerprint

CHINESE = ("car", "phone", "notebook", "camera")


class LabelledSet(NamedTuple):
    train: list[Path]
    dev: list[Path]  # if empty, a tenth of the training data is held out
    tests: dict[str, Path]
    lang: str = "en"
    limits: tuple[int | None, int | None] = (None, None)  # on the training and dev texts
    labelled_tests: int | None = None  # where the test file's labels stop, if before its end

    def read(self, data: Path, nlp: Language) -> tuple[list[Doc], list[Doc], dict[str, list[Doc]]]:
        """Train, dev and test Docs. Copies of a test text are dropped from the first two."""
        tests = {name: read_docs(data / path, nlp) for name, path in self.tests.items()}
        seen = {fingerprint(doc.text) for docs in tests.values() for doc in docs}
        train, dev = (
            [d for p in paths for d in read_docs(data / p, nlp) if fingerprint(d.text) not in seen]
            for paths in (self.train, self.dev)
        )
        if self.labelled_tests:
            tests["labelled lines"] = tests["test"][: self.labelled_tests]
        return train[: self.limits[0]], dev[: self.limits[1]], tests


def _one(folder: str, train: str, dev: str | None, test: str, lang: str = "en") -> LabelledSet:
    dev_files = [Path(folder, dev)] if dev else []
    return LabelledSet([Path(folder, train)], dev_files, {"test": Path(folder, test)}, lang)


LABELLED_SETS = {
    **{s: _one("", *(str(aste_v2(Path(), s, p)) for p in ("train", "dev", "test"))) for s in SETS},
    "restaurant": _one(
        "semeval-xml/14/rest", "Restaurants_Train_v2.xml", None, "Restaurants_Test_Gold.xml"
    ),
    "laptop": _one("semeval-xml/14/laptop", "Laptop_Train_v2.xml", None, "Laptops_Test_Gold.xml"),
    "restaurant-trees": _one("constituency/restaurants", "train.json", None, "test.json"),
    "laptop-trees": _one("constituency/laptops", "train.json", None, "test.json"),
    **{
        s: _one(f"chinese-aspects/{s}", f"{s}.atepc.train.dat", None, f"{s}.atepc.test.dat", "zh")
        for s in CHINESE
    },
    "hotels": _one("oats-hotels", "train.txt", "dev.txt", "test.txt")._replace(labelled_tests=171),
}
_zh = _one("chinese-triplets", "train.txt", "dev.txt", "test.txt", "zh")
_six = {name: LABELLED_SETS[name] for name in ("restaurant", "laptop", *CHINESE)}
LABELLED_SETS |= {
    "zh-3000": _zh._replace(limits=(3000, 600)),
    "zh-all": _zh._replace(limits=(None, 600)),
    "six": LabelledSet(
        [own.train[0] for own in _six.values()],
        [],
        {name: own.tests["test"] for name, own in _six.items()},
        "xx",
    ),
}

"""`extract` for Python programs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .records import Record, as_review, extract_records

if TYPE_CHECKING:
    from spacy.language import Language


def extract(
    texts: Iterable[Any], model: str | Path | Language | None = None, *, workers: int = 1
) -> list[Record]:
    """One record for each text of a list or a pandas column, in order.

    `model` is a loaded pipeline, a folder or a package name; the default is the bundled model.
    A missing value (None, NaN, pandas.NA) counts as an empty text.
    `workers` is the number of processes. Each loads the model from its folder or package.
    """
    from .workers import records_of

    if isinstance(texts, str | bytes | Mapping) or getattr(texts, "ndim", 1) != 1:
        raise TypeError(
            "extract takes a list of texts or one column, as in extract([text]) or "
            f'extract(table["text"]), not a {type(texts).__name__}.'
        )
    if workers < 1:
        raise ValueError(f"The number of workers is 1 or more, not {workers}.")
    reviews = (as_review(*pair) for pair in enumerate(texts, 1))
    if isinstance(model, str | Path):
        return list(records_of(reviews, str(model), workers=workers))
    if workers == 1:
        return list(extract_records(reviews, model or _bundled()))
    if model is not None:
        raise TypeError("With several workers, give the model as a folder or a package name.")
    return list(records_of(reviews, None, workers=workers))


@cache
def _bundled() -> Language:
    from ..loading import load_pipeline

    return load_pipeline()

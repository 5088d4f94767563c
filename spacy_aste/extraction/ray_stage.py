"""The stage for Ray Data's `map_batches`."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from . import pipeline
from .records import as_review, extract_records

try:
    import pyarrow as pa
    from ray.data.block import BlockAccessor
except ImportError:
    raise InputError("This needs Ray. Install it with `pip install '.[ray]'` in a clone.") from None

_TERM = pa.struct({"text": pa.string(), "start": pa.int32(), "end": pa.int32()})
_TRIPLET = {
    "aspect": _TERM,
    "opinion": _TERM,
    "polarity": pa.string(),
    "score": pa.float64(),
    "category": pa.string(),
}
# Fixed types, so that a batch without a triplet or an error has the schema of the others.
RESULTS = pa.schema({"triplets": pa.list_(pa.struct(_TRIPLET)), "error": pa.string()})


class ExtractStage:
    """Adds the columns `triplets` and `error`. Each actor loads the model once.

    Input columns of those names get the prefix `fields.`. `error_column` names one that says why
    a row could not be read: it becomes `error`.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        text_column: str = "text",
        threshold: float | None = None,
        threads: int = 1,
        error_column: str | None = None,
    ) -> None:
        self.nlp = pipeline.load(model, threshold, threads)
        self.text_column, self.threshold, self.error_column = text_column, threshold, error_column

    def __call__(self, batch: Any) -> pa.Table:
        table = BlockAccessor.for_block(BlockAccessor.batch_to_block(batch)).to_arrow()
        if self.text_column not in table.column_names:
            raise InputError(
                f"There is no text column {self.text_column!r} among {table.column_names}."
            )
        reviews = [as_review(*pair) for pair in enumerate(table[self.text_column].to_pylist())]
        if self.error_column:
            errors = table[self.error_column].to_pylist()
            reviews = [r._replace(error=e or r.error) for r, e in zip(reviews, errors, strict=True)]
            table = table.drop_columns(self.error_column)
        records = list(extract_records(reviews, self.nlp, self.threshold, forget=True))
        names = [f"fields.{name}" if name in RESULTS.names else name for name in table.column_names]
        results = pa.Table.from_pylist(records, RESULTS)
        return pa.table([*table.columns, *results.columns], names + RESULTS.names)

"""Reviews to records of triplets, and those records to files. Importing this loads no spaCy."""

from .records import extract_records
from .texts import extract

__all__ = ["extract", "extract_records"]

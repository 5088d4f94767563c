"""Reviews to records of triplets, and those records to files. Importing this loads no spaCy."""

from .records import extract, extract_records

__all__ = ["extract", "extract_records"]

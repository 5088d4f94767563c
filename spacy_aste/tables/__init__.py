"""Reviews in: CSV, TSV, Excel, JSON, JSON Lines and plain text. Nothing here imports spaCy."""

from .reviews import Review, read_reviews

__all__ = ["Review", "read_reviews"]

"""One file a method: word vectors in, triplets out."""

from .base import Head
from .span import SpanHead

HEADS: dict[str, type[Head]] = {head.kind: head for head in (SpanHead,)}

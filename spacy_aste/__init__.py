"""Aspect sentiment triplet extraction for spaCy."""

import sys
from pathlib import Path

from .extraction import extract

__all__ = ["Triplet", "extract", "render"]

# Importing the package registers `doc._.triplets`, which takes spaCy's seconds of start-up.
# The command line puts that off until a command needs it, so that --help answers at once.
if Path(sys.argv[0] if sys.argv else "").stem != "spacy-aste":
    from . import candidates  # noqa: F401
    from .report.view import render
    from .triplets import Triplet

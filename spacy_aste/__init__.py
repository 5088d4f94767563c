"""Aspect sentiment triplet extraction for spaCy."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .extraction import extract

if TYPE_CHECKING:
    from .report.view import render
    from .triplets import Triplet

__all__ = ["Triplet", "extract", "render"]

_HOMES = {"Triplet": ".triplets", "render": ".report.view"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


# Importing the package registers `doc._.triplets`, which takes spaCy's seconds of start-up.
# The command line puts that off until a command needs it, so that --help answers at once.
if Path(sys.argv[0] if sys.argv else "").stem != "spacy-aste":
    from . import candidates, triplets  # noqa: F401

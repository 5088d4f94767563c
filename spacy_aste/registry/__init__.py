"""Everything that a config can name.

Each `spacy.blank()` imports this package, so the functions import their code when called.
"""

from .. import candidates, triplets  # noqa: F401  (they register themselves with spaCy)
from .architectures import BUNDLED
from .factories import make_aspect_classifier, make_aspect_extractor, make_aste
from .training import make_curriculum, make_schedule

__all__ = [
    "BUNDLED",
    "make_aspect_classifier",
    "make_aspect_extractor",
    "make_aste",
    "make_curriculum",
    "make_schedule",
]

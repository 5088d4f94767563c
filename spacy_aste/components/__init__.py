"""The spaCy components."""

from .aspects import AspectClassifier, AspectExtractor
from .aste import TripletExtractor
from .base import SentencePipe

# From the fullest labels to the barest.
PIPES: dict[str, type[SentencePipe]] = {
    pipe.factory: pipe for pipe in (TripletExtractor, AspectExtractor, AspectClassifier)
}

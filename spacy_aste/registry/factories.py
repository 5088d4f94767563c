"""The component factories, and their scorers."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry

from ..errors import InputError
from .architectures import BUNDLED


@Language.factory(
    "aste",
    assigns=["doc._.triplets", "doc.spans"],
    default_config={
        "model": {"@architectures": "spacy_aste.Bundled.v1"},
        "threshold": None,
        "threads": None,
        "scorer": {"@scorers": "spacy_aste.triplet_scorer.v1"},
    },
    default_score_weights={"aste_f": 1.0, "aste_p": 0.0, "aste_r": 0.0, "aste_per_type": None},
)
def make_aste(
    nlp: Language,
    name: str,
    model: Any,
    threshold: float | None,
    threads: int | None,
    scorer: Callable | None,
) -> Any:
    from ..components.aste import TripletExtractor

    if model.folder == BUNDLED and nlp.lang != "en":
        raise InputError(
            f"The bundled aste model is English, and this pipeline's language is {nlp.lang!r}. "
            f"Train one with `spacy-aste train LABELS --lang {nlp.lang} --config span_small "
            "--encoder MODEL -o DIR`, where MODEL is a Hugging Face encoder for the language."
        )
    return TripletExtractor(
        nlp.vocab, model, name, threshold=threshold, threads=threads, scorer=scorer
    )


def _aspect_defaults(scorer: str) -> dict[str, Any]:
    encoder = {
        "@architectures": "spacy-transformers.TransformerModel.v3",
        "name": "FacebookAI/roberta-base",
        "get_spans": {"@span_getters": "spacy-transformers.doc_spans.v1"},
    }
    head = {"@architectures": "spacy_aste.Head.v1", "name": "lcf_atepc"}
    model = {
        "@architectures": "spacy_aste.Model.v1",
        "encoder": encoder,
        "head": head,
        "encoder_rate": 0.03,  # RoBERTa learns at 3e-5, and spaCy's default rate is 0.001
    }
    return {"model": model, "threads": None, "scorer": {"@scorers": scorer}}


@Language.factory(
    "aspect_extractor",
    assigns=["doc.spans"],
    default_config=_aspect_defaults("spacy_aste.aspect_scorer.v1"),
    default_score_weights={
        "aspect_f": 0.7,
        "aspect_p": 0.0,
        "aspect_r": 0.0,
        "aspect_polarity_f": 0.3,
    },
)
def make_aspect_extractor(
    nlp: Language, name: str, model: Any, threads: int | None, scorer: Callable | None
) -> Any:
    from ..components import AspectExtractor

    return AspectExtractor(nlp.vocab, model, name, threads=threads, scorer=scorer)


@Language.factory(
    "aspect_classifier",
    assigns=["doc.spans"],
    default_config=_aspect_defaults("spacy_aste.polarity_scorer.v1"),
    default_score_weights={"polarity_acc": 0.5, "polarity_macro_f": 0.5},
)
def make_aspect_classifier(
    nlp: Language, name: str, model: Any, threads: int | None, scorer: Callable | None
) -> Any:
    from ..components import AspectClassifier

    return AspectClassifier(nlp.vocab, model, name, threads=threads, scorer=scorer)


@registry.scorers("spacy_aste.triplet_scorer.v1")
def make_scorer() -> Callable:
    from ..training.scoring import score_triplets

    return score_triplets


@registry.scorers("spacy_aste.aspect_scorer.v1")
def make_aspect_scorer() -> Callable:
    from ..training.scoring import score_aspects

    return score_aspects


@registry.scorers("spacy_aste.polarity_scorer.v1")
def make_polarity_scorer() -> Callable:
    from ..training.scoring import score_polarities

    return score_polarities

"""Everything that a config can name.

Each `spacy.blank()` imports this module, so the functions import their code when called.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model, noop, warmup_linear
from thinc.schedules import constant as constant_schedule

from . import candidates, triplets  # noqa: F401  (they register themselves with spaCy)
from .errors import InputError

BUNDLED = Path(__file__).parent / "bundled"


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
    from .components.aste import TripletExtractor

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
    model = {"@architectures": "spacy_aste.Model.v1", "encoder": encoder, "head": head}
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
    from .components import AspectExtractor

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
    from .components import AspectClassifier

    return AspectClassifier(nlp.vocab, model, name, threads=threads, scorer=scorer)


@registry.architectures("spacy_aste.Model.v1")
def make_model(
    encoder: Model,
    head: Any = None,
    encoder_rate: float = 0.2,
    adversarial: float = 0.0,
    train_embeddings: bool = False,
    bfloat16: bool = True,
) -> Any:
    from .networks.model import AsteModel
    from .networks.trainer import TrainerSettings

    training = TrainerSettings(encoder_rate, adversarial, train_embeddings, bfloat16)
    return AsteModel(training, encoder=encoder, head=head or make_span_head())


@registry.architectures("spacy_aste.Bundled.v1")
def make_bundled(
    head: dict[str, bool] | None = None,
    encoder_rate: float = 0.2,
    adversarial: float = 0.0,
    train_embeddings: bool = False,
    bfloat16: bool = True,
) -> Any:
    from .networks.model import AsteModel
    from .networks.trainer import TrainerSettings

    training = TrainerSettings(encoder_rate, adversarial, train_embeddings, bfloat16)
    return AsteModel(training, folder=BUNDLED, head=make_span_head(**(head or {})))


@registry.architectures("spacy_aste.Saved.v1")
def make_saved(
    path: str,
    encoder_rate: float = 0.2,
    adversarial: float = 0.0,
    train_embeddings: bool = False,
    bfloat16: bool = True,
) -> Any:
    """The model in a saved component's folder. A pipeline saved with it holds its own copy."""
    from .networks.model import AsteModel
    from .networks.trainer import TrainerSettings

    training = TrainerSettings(encoder_rate, adversarial, train_embeddings, bfloat16)
    return AsteModel(training, folder=Path(path))


@registry.architectures("spacy_aste.Seq2Seq.v1")
def make_seq2seq(name: str) -> Model:
    """Names a T5 model, which spacy-transformers cannot wrap. It is read when training starts."""
    layer: Model = noop()
    layer.attrs["seq2seq"] = name
    return layer


@registry.architectures("spacy_aste.Head.v1")
def make_head(name: str, settings: dict[str, Any] | None = None) -> Any:
    from .heads import head_settings

    return head_settings(name, settings or {})


@registry.architectures("spacy_aste.SpanHead.v1")
def make_span_head(
    max_width: int = 8,
    hidden: int = 128,
    dropout: float = 0.1,
    min_pool: int = 5,
    pool_ratio: float = 0.25,
    pair_context: bool = True,
    span_bias: bool = True,
    implicit: bool = False,
) -> Any:
    settings = dict(locals())
    from .heads.span import SpanSettings

    return SpanSettings(**settings)


@registry.scorers("spacy_aste.triplet_scorer.v1")
def make_scorer() -> Callable:
    from .training.scoring import score_triplets

    return score_triplets


@registry.scorers("spacy_aste.aspect_scorer.v1")
def make_aspect_scorer() -> Callable:
    from .training.scoring import score_aspects

    return score_aspects


@registry.scorers("spacy_aste.polarity_scorer.v1")
def make_polarity_scorer() -> Callable:
    from .training.scoring import score_polarities

    return score_polarities


@registry.tokenizers("spacy_aste.MixedTokenizer.v1")
def make_mixed_tokenizer() -> Callable:
    from .tokens import mixed_tokenizer

    return mixed_tokenizer


@registry.readers("spacy_aste.Dev.v1")
def make_dev_reader(path: Path | None) -> Callable:
    from .training.corpus import read_dev

    if path is None:
        raise InputError("Name the dev data with --paths.dev.")
    return partial(read_dev, Path(path))


@registry.readers("spacy_aste.Curriculum.v1")
def make_curriculum(
    path: Path | None,
    batch_size: int,
    enabled: bool = True,
    bounds: list[int] = [10, 20],  # noqa: B006
    tolerance: float = 0.01,
    window: int = 3,
    stage_share: float = 0.08,
    seed: int = 0,
) -> Callable:
    from .training.corpus import CurriculumCorpus

    if path is None:
        raise InputError("Name the training data with --paths.train.")
    return CurriculumCorpus(
        Path(path),
        batch_size=batch_size,
        bounds=bounds if enabled else [],
        tolerance=tolerance,
        window=window,
        stage_share=stage_share,
        seed=seed,
    )


@registry.callbacks("spacy_aste.plan_steps.v1")
def make_plan_steps(epochs: float, min_steps: int = 100, evaluations: int = 4) -> Callable:
    from .training.plan import plan_steps

    return partial(plan_steps, epochs=epochs, min_steps=min_steps, evaluations=evaluations)


@registry.schedules("spacy_aste.warmup_decay.v1")
def make_schedule(peak: float, total_steps: int = 0, warmup: float = 0.1) -> Any:
    """Rise to `peak` over the share `warmup` of the steps, then fall to nothing.

    spacy_aste.plan_steps.v1 sets `total_steps`. Without it the rate stays at `peak`.
    """
    if not total_steps:
        return constant_schedule(peak)
    return warmup_linear(peak, int(warmup * total_steps), total_steps)

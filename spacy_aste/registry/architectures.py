"""The models, heads and tokenizer that a config can name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from spacy.util import registry
from thinc.api import Model, noop

BUNDLED = Path(__file__).parents[1] / "bundled"


def _model(*training: Any, **description: Any) -> Any:
    """spaCy reads the settings from each architecture's signature, so all three list them."""
    from ..networks.model import AsteModel
    from ..networks.trainer import TrainerSettings

    return AsteModel(TrainerSettings(*training), **description)


@registry.architectures("spacy_aste.Model.v1")
def make_model(
    encoder: Model,
    head: Any = None,
    encoder_rate: float = 0.2,
    adversarial: float = 0.0,
    train_embeddings: bool = False,
    bfloat16: bool = True,
) -> Any:
    training = (encoder_rate, adversarial, train_embeddings, bfloat16)
    return _model(*training, encoder=encoder, head=head or make_span_head())


@registry.architectures("spacy_aste.Bundled.v1")
def make_bundled(
    head: dict[str, bool] | None = None,
    encoder_rate: float = 0.2,
    adversarial: float = 0.0,
    train_embeddings: bool = False,
    bfloat16: bool = True,
) -> Any:
    training = (encoder_rate, adversarial, train_embeddings, bfloat16)
    return _model(*training, folder=BUNDLED, head=make_span_head(**(head or {})))


@registry.architectures("spacy_aste.Saved.v1")
def make_saved(
    path: str,
    encoder_rate: float = 0.2,
    adversarial: float = 0.0,
    train_embeddings: bool = False,
    bfloat16: bool = True,
) -> Any:
    """The model in a saved component's folder. A pipeline saved with it holds its own copy."""
    training = (encoder_rate, adversarial, train_embeddings, bfloat16)
    return _model(*training, folder=Path(path))


@registry.architectures("spacy_aste.Seq2Seq.v1")
def make_seq2seq(name: str) -> Model:
    """Names a T5 model, which spacy-transformers cannot wrap. It is read when training starts."""
    layer: Model = noop()
    layer.attrs["seq2seq"] = name
    return layer


@registry.architectures("spacy_aste.Head.v1")
def make_head(name: str, settings: dict[str, Any] | None = None) -> Any:
    from ..heads import head_settings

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
    from ..heads.span import SpanSettings

    return SpanSettings(**settings)


@registry.tokenizers("spacy_aste.MixedTokenizer.v1")
def make_mixed_tokenizer() -> Callable:
    from ..tokens import mixed_tokenizer

    return mixed_tokenizer

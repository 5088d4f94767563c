"""One file a method: sentences in, triplets or aspects out."""

import dataclasses
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from .base import HEADS, Head


def head_type(kind: str) -> type[Head]:
    """A head of this package, or one whose module the user has imported."""
    own = {module.name for module in iter_modules(__path__)} - {"base"}
    if kind in own:
        import_module(f"{__name__}.{kind}")
    if kind not in HEADS:
        raise InputError(f"There is no head {kind!r}. Choose from {sorted({*own, *HEADS})}.")
    return HEADS[kind]


def head_settings(kind: str, values: dict[str, Any]) -> Any:
    """The head's settings, checked against their types."""
    settings = head_type(kind).Settings
    names = [field.name for field in dataclasses.fields(settings)]
    if unknown := sorted(values.keys() - names):
        raise InputError(f"The head {kind} has no setting {unknown[0]!r}. It has {names}.")
    try:
        return TypeAdapter(settings).validate_python(values)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, x['loc']))} {x['msg']}".strip() for x in error.errors())
        raise InputError(f"A setting of the head {kind} is wrong: {'; '.join(faults)}.") from None


def head_for(settings: Any) -> type[Head]:
    return next(head for head in HEADS.values() if type(settings) is head.Settings)

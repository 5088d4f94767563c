"""The `spacy-aste` command. Argument handling only; each command imports what it needs."""

import sys

import typer

from ..errors import InputError
from .extract import extract
from .extract_ray import extract_ray
from .labelled import convert, evaluate, train
from .models import distill, quantize
from .pretrain import pretrain
from .report import report

app = typer.Typer(
    help="Find what people think of what in reviews.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    extract,
    extract_ray,
    report,
    convert,
    train,
    evaluate,
    quantize,
    distill,
    pretrain,
):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")

"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        "-m",
        help="A trained model's folder or package name.",
        show_default="the bundled English model",
    ),
]
TextColumn = Annotated[
    str | None,
    typer.Option("--text-column", help="The column that holds the text, if it is not clear."),
]
Encoding = Annotated[
    str, typer.Option("--encoding", help="The input's encoding, such as cp1252 or utf-16.")
]
OffsetUnit = Annotated[
    Literal["code-points", "utf-16", "graphemes"] | None,
    typer.Option(
        "--offset-unit", help="What a labelling tool's offsets count, if the file does not show it."
    ),
]
LabelNames = Annotated[
    list[str] | None,
    typer.Option(
        "--label",
        metavar="NAME=MEANING",
        help="What a label of your own means: ASPECT, OPINION, POS, NEG or NEU. Can be repeated.",
    ),
]
Lang = Annotated[str | None, typer.Option("--lang", help="The language's code.", show_default="en")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
Dev = Annotated[
    list[Path] | None,
    typer.Option(
        "--dev",
        help="Labelled data to choose the model by. Can be repeated.",
        show_default="a tenth of the training data",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the config."),
]
Encoder = Annotated[
    str | None,
    typer.Option("--encoder", help="A Hugging Face encoder to use instead of the config's."),
]

"""The `extract-ray` command."""

from pathlib import Path
from typing import Annotated

import typer

from .extract import Threshold
from .options import Folder, Model, TextColumn


def extract_ray(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A folder of Parquet or of JSON Lines files.")
    ],
    output: Folder,
    address: Annotated[
        str | None,
        typer.Option(help="The Ray cluster to join, or auto.", show_default="a local Ray"),
    ] = None,
    model: Model = None,
    text_column: TextColumn = None,
    threshold: Threshold = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Copies of the model.", show_default="all that fit")
    ] = None,
    threads: Annotated[int, typer.Option(min=1, help="CPU threads for each worker.")] = 1,
) -> None:
    """Find the triplets in a folder of files with Ray Data, and write Parquet."""
    from ..extraction.ray_run import run_on_ray

    tally = run_on_ray(
        source,
        output,
        address=address,
        model=model,
        text_column=text_column,
        threshold=threshold,
        workers=workers,
        threads=threads,
    )
    typer.echo(tally, err=True)
    if tally.failed:
        raise typer.Exit(1)

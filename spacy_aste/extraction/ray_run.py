"""One run of `extract-ray`: from a folder of files to a Parquet folder that is whole or absent."""

from __future__ import annotations

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ..errors import InputError
from ..files import replacing
from ..hardware import cores
from ..tables import read_reviews
from ..tables.columns import SAMPLE, choose_text_column
from . import pipeline
from .batches import ROWS, Batches
from .ray_stage import RESULTS, ExtractStage  # first, as it says what to install
from .run import Tally
from .workers import share_cores

# isort: split
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import ray

BLOCK_ROWS = 4 * ROWS  # what a worker is handed at once, and what is done again if it dies
RETRIES = 3  # of a block; Ray's default is to try for ever a block that kills every worker
_NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
_LINES = (".jsonl", ".ndjson")
_REVIEWS = pa.schema(dict.fromkeys(("file", "id", "text", "fields", "error"), pa.string()))


@contextmanager
def connected(address: str | None, cpus: int) -> Iterator[None]:
    """Join the cluster at `address`, or start a Ray that talks to no other machine."""
    options: dict[str, Any] = {"address": address}
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _NO_REPORTS))
        if address is None:
            options = {"address": "local", "include_dashboard": False, "num_cpus": cpus}
            # Ray listens on every interface, and finds its address by a route to 8.8.8.8, unless
            # clusters are off. On a TPU it asks the cloud's metadata service about it.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
            options |= {"num_gpus": 0, "resources": {"TPU": 0}}
            # Without a dashboard and with usage reports off, Ray still starts the dashboard's
            # process, which asks the metadata services which cloud this is. No option stops it.
            stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "`ray_remote_args`")  # the only way to bound retries
        stack.callback(ray.shutdown)
        ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
        yield


def _files(source: Path) -> list[Path]:
    """The data files. Names that start with . or _ are other programs' scratch and markers."""
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    inside = (
        path
        for path in sorted(source.rglob("*"))
        if not any(part[0] in "._" for part in path.relative_to(source).parts)
    )
    paths = [path for path in (inside if source.is_dir() else [source]) if path.is_file()]
    files = [path for path in paths if path.suffix.lower() in (".parquet", *_LINES)]
    if len({path.suffix.lower() in _LINES for path in files}) != 1:
        raise InputError(f"{source} must hold either .parquet files or .jsonl files.")
    if others := [path.name for path in set(paths) - set(files)]:
        print(f"Files of other kinds, skipped: {len(others)}, as {min(others)}.", file=sys.stderr)
    return files


def _parquet_text_column(files: list[Path], wanted: str | None) -> str:
    """The text column, once every file has proved to be Parquet and to have it."""
    sample: list[dict[str, Any]] = []
    names = {}
    for path in files:
        try:
            with pq.ParquetFile(path) as file:
                names[path] = file.schema_arrow.names
                sample = sample or next((b.to_pylist() for b in file.iter_batches(SAMPLE)), [])
        except pa.ArrowException as error:
            raise InputError(f"{path} cannot be read as Parquet: {error}") from None
    column = choose_text_column(sample or [dict.fromkeys(names[files[0]])], wanted, str(files[0]))
    for path in files:
        if column not in names[path]:
            raise InputError(f"{path} has no column {column!r}. It has {names[path]}.")
    return column


def _string(value: Any) -> str | None:
    """As Arrow can hold it: JSON unless it is a string, and with no lone surrogate."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return None if value is None else text.encode("utf-8", "replace").decode()


def _read_lines(wanted: str | None, files: pa.Table) -> Iterator[pa.Table]:
    """JSON Lines by the reader of `extract`. Ray's own gives up a file at its first bad line."""
    for file in files.to_pylist():
        batches = Batches(read_reviews(file["path"], text_column=wanted))
        for batch in batches:
            rows = [(file["name"], r.id, r.text, r.fields or None, r.error) for r in batch]
            columns = [list(map(_string, column)) for column in zip(*rows, strict=True)]
            yield pa.table(columns, schema=_REVIEWS)
        batches.raise_failure()


def _write_options(folder: Path) -> dict[str, Any]:
    """Asked on the machine that writes, which would else make the folder on a disk of its own."""
    if not folder.is_dir():
        raise InputError(f"A machine of the cluster does not share the folder {folder.parents[1]}.")
    return {}


def _tally(folder: Path) -> Tally:
    tally = Tally()
    parts = (pq.ParquetFile(path).iter_batches(columns=RESULTS.names) for path in folder.iterdir())
    for batch in chain.from_iterable(parts):
        tally.rows += len(batch)
        tally.triplets += len(pc.list_flatten(batch["triplets"]))
        tally.failed += len(batch) - batch["error"].null_count
    return tally


def run_on_ray(
    source: Path,
    output: Path,
    *,
    address: str | None = None,
    model: str | None = None,
    text_column: str | None = None,
    threshold: float | None = None,
    workers: int | None = None,
    threads: int = 1,
) -> Tally:
    """Write the folder. The input and the model are checked before Ray starts."""
    source, output = source.resolve(), output.resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists. Name a new folder.")
    if output.is_relative_to(source):
        raise InputError(f"{output} lies in the input folder. Name one outside it.")
    files = _files(source)
    is_lines = files[0].suffix.lower() in _LINES
    if is_lines:
        for path in files:
            read_reviews(path, text_column=text_column)
        options = {"error_column": "error"}
    else:
        options = {"text_column": _parquet_text_column(files, text_column)}
    model = str(Path(model).resolve()) if model and Path(model).is_dir() else model
    pipeline.load(model)
    if address is None:
        workers, threads = share_cores(workers or max(1, cores() // threads), threads)

    # A local Ray counts one core more than the workers take, or reading and writing never start.
    with connected(address, (workers or 0) * threads + 1), replacing(output) as draft:
        draft.mkdir()
        ray.data.DataContext.get_current().enable_operator_progress_bars = False
        if is_lines:
            root = source if source.is_dir() else source.parent
            items = [{"path": str(path), "name": str(path.relative_to(root))} for path in files]
            rows = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
                partial(_read_lines, text_column), batch_format="pyarrow", batch_size=None
            )
        else:
            paths = list(map(str, files))
            rows = ray.data.read_parquet(paths, file_extensions=None, merge_schema=True)
        results = rows.repartition(target_num_rows_per_block=BLOCK_ROWS).map_batches(
            ExtractStage,
            fn_constructor_kwargs=options
            | {"model": model, "threshold": threshold, "threads": threads},
            batch_format="pyarrow",
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(size=workers),
            num_cpus=threads,
            max_task_retries=RETRIES,
        )
        try:
            results.write_parquet(str(draft), arrow_parquet_args_fn=partial(_write_options, draft))
        except ray.exceptions.RayError as error:
            raise InputError(f"The run on Ray failed: {getattr(error, 'cause', error)}") from None
        return _tally(draft)

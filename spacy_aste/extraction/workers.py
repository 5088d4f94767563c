"""Records from several processes, in the order of one.

A worker is a new interpreter with a pipe each way. So its thread limits are set before any library
loads, a caller's script needs no main guard, and either side sees the other's death at once.
"""

from __future__ import annotations

import io
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, redirect_stderr, suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any

from ..errors import InputError
from ..hardware import cores
from ..tables import Review
from ..tables.columns import is_unspaced
from . import pipeline
from .batches import Batches
from .records import Record, Records, extract_records

if TYPE_CHECKING:
    from spacy.language import Language

_AHEAD = 3  # batches under way for each worker, so that a slow one holds up no other
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
# Answers take over standard output, and whatever a library prints goes to standard error.
_START = f"import os; out = os.dup(1); os.dup2(2, 1); from {__name__} import serve; serve(out)"


def share_cores(workers: int, threads: int | None) -> tuple[int, int]:
    """The number of workers, and of threads for each, that the cores can carry."""
    fitting = min(workers, cores())
    most = cores() // fitting
    if fitting < workers or (threads or 1) > most:
        print(f"To fit {cores()} cores: workers {fitting}, threads {most}.", file=sys.stderr)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return fitting, min(most, threads or (limit.isdecimal() and int(limit)) or most)


def records_of(
    reviews: Iterable[Review],
    model: str | None,
    threshold: float | None = None,
    threads: int | None = None,
    workers: int = 1,
) -> Records:
    """Load the model and stream its records. Closing the stream ends the workers."""
    if model is None:
        reviews = _as_english(reviews)
    if workers > 1:
        workers, threads = share_cores(workers, threads)
    load = partial(pipeline.load, model, threshold, threads)
    if workers > 1:
        yield from in_workers(reviews, load, threshold, workers, threads or 1)
    else:
        yield from extract_records(reviews, load(), threshold, forget=True)


def _as_english(reviews: Iterable[Review]) -> Iterator[Review]:
    told = False
    for review in reviews:
        if not told and (told := is_unspaced(review.text)):
            note = "is not English, and the bundled model is. Name another with --model."
            print(f"The review {review.id} {note}", file=sys.stderr)
        yield review


def in_workers(
    reviews: Iterable[Review],
    load: Callable[[], Language],
    lowest: float | None,
    count: int,
    threads: int,
) -> Records:
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def annotate(batch: list[Review]) -> list[Record]:
        worker = idle.get()
        try:
            return worker.ask(batch)  # type: ignore[no-any-return]
        finally:
            idle.put(worker)

    with ExitStack() as stack:  # unwinds backwards: workers end, then the threads that wait on them
        workers = [stack.enter_context(_Worker(threads)) for _ in range(count)]
        pool = ThreadPoolExecutor(count)
        stack.callback(pool.shutdown, cancel_futures=True)
        for worker in workers:
            stack.callback(worker.kill)
            idle.put(worker)
        list(pool.map(lambda worker: worker.ask((load, lowest, worker is workers[0])), workers))

        batches = Batches(reviews)
        started: deque[Future[list[Record]]] = deque()
        for batch in batches:
            started.append(pool.submit(annotate, batch))
            while started and (len(started) >= _AHEAD * count or started[0].done()):
                yield from started.popleft().result()
        while started:
            yield from started.popleft().result()
        batches.raise_failure()


class _Worker(subprocess.Popen[bytes]):
    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(self, threads: int) -> None:
        limits = dict.fromkeys(_THREAD_LIMITS, str(threads))
        super().__init__(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **limits, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C reaches only the parent, which ends its workers
        )

    def ask(self, question: object) -> Any:
        try:
            _send(question, self.stdin)
            answer = pickle.load(self.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.kill()
            with suppress(OSError):
                self.stdin.close()
            code = self.wait()
            cause = f"was killed by signal {-code}" if code < 0 else f"failed with status {code}"
            raise ChildProcessError(
                f"A worker {cause}. If memory ran out, use fewer workers."
            ) from None
        if isinstance(answer, InputError):
            raise answer
        return answer


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve(descriptor: int) -> None:
    """A worker's life: load the model, then answer batches until the parent is gone."""
    questions: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError), open(0, "rb") as pipe:
            while True:
                questions.put(pickle.load(pipe))
        os._exit(0)

    load, lowest, speaks = pickle.load(sys.stdin.buffer)
    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError), open(descriptor, "wb") as answers:
        try:
            with nullcontext() if speaks else redirect_stderr(io.StringIO()):
                nlp = load()
            _send(None, answers)
            while True:
                _send(list(extract_records(questions.get(), nlp, lowest, forget=True)), answers)
        except InputError as refusal:
            _send(refusal, answers)

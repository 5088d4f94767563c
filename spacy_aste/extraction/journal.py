"""The file of finished records, from which the output is made and a stopped run goes on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from ..errors import InputError
from ..tables import Review
from .records import Record

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def json_line(value: Any) -> bytes:
    """One line of UTF-8, also for programs that end a line at Unicode's separators."""
    line = _ENCODER.encode(value)
    if not line.isascii():
        for separator in "\x85\u2028\u2029":
            line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line.encode("utf-8", "backslashreplace") + b"\n"


class Journal:
    """A line of settings, then a line for each record."""

    def __init__(self, path: Path, file: IO[bytes], settings: Record) -> None:
        self.path, self.file = path, file
        self.heading = json_line({"unfinished spacy-aste extract": settings})

    def lines(self) -> Iterator[bytes]:
        """The whole lines of records. A kill or a full disk can leave part of one after them."""
        self.file.seek(0)
        self.file.readline()
        return (line for line in self.file if line.endswith(b"\n"))

    def records(self) -> Iterator[Record]:
        return map(json.loads, self.lines())

    def resume(self, reviews: Iterator[Review]) -> Iterator[Record]:
        """Yield the finished records, taking their reviews from `reviews`. New ones then follow."""
        self.file.seek(0)
        heading, end = self.file.readline(), len(self.heading)
        for number, line in enumerate(self.lines(), 1):
            if heading != self.heading:
                raise self._foreign("used another model or threshold")
            try:
                record = json.loads(line)
                done = (record["id"], record["text"], record.get("fields", {}))
            except (ValueError, KeyError, TypeError):
                raise self._foreign(f"is damaged at record {number}") from None
            if done != next(reviews, ())[:3]:
                raise self._foreign(f"read other input: record {number} differs")
            end += len(line)
            yield record
        fresh = end == len(self.heading)
        self.file.truncate(0 if fresh else end)
        self.file.write(self.heading if fresh else b"")

    def _foreign(self, cause: str) -> InputError:
        return InputError(
            f"The unfinished run in {self.path} {cause}. "
            "Pass --restart to discard it, or write to another file."
        )


@contextmanager
def keeping(path: Path, settings: Record, resume: bool) -> Iterator[Journal]:
    """The journal at `path`. It is deleted on success, and kept on failure if it holds a record."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {path}.") from None
    finished = False
    try:
        if not resume:
            path.unlink(missing_ok=True)
        with path.open("a+b") as file:
            yield Journal(path, file, settings)
        finished = True
    finally:
        if finished or not _holds_a_record(path):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # Windows deletes it on release
            Path(lock.lock_file).unlink()
        lock.release()


def _holds_a_record(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.readline()
        return file.readline().endswith(b"\n")
    return False

"""A text file or standard input, read once from start to end."""

import sys
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..errors import InputError

STDIN = "-"
MAX_CHARS = 10_000_000  # in one line, cell or JSON record
_PIECE = 65_536


class Row(NamedTuple):
    """One row of a table. `place` says where it lies, as in "line 7"."""

    place: str
    cells: dict[str, Any]
    error: str | None = None


class Source:
    """Text in pieces: whole lines, except that a very long line comes in several."""

    def __init__(self, name: str, encoding: str, binary: IO[bytes] | None = None) -> None:
        self.name = "standard input" if name == STDIN else name
        self.suffix = Path(name).suffix.lower()
        self.pieces = self._decode(name, encoding, binary)
        if "".join(self.peek(1))[:8].count("\0") > 1:
            raise InputError(f"{self.name} is not {encoding} text. Try --encoding utf-16-le.")

    def _decode(self, name: str, encoding: str, binary: IO[bytes] | None) -> Iterator[str]:
        try:
            with TextIOWrapper(binary or _open(name), encoding, newline="") as file:
                if first := file.readline(_PIECE).removeprefix("\ufeff"):
                    yield first
                yield from iter(lambda: file.readline(_PIECE), "")
        except LookupError:
            raise InputError(f"--encoding {encoding} is not a text encoding.") from None
        except UnicodeError as error:
            seen = getattr(error, "object", b"")[max(getattr(error, "start", 0) - 20, 0) :][:40]
            raise InputError(
                f"{self.name} is not {encoding.removesuffix('-sig')} text, near {seen!r}. Name its "
                "encoding, as in --encoding cp1252 (Excel on Windows) or --encoding utf-16."
            ) from None

    def peek(self, count: int) -> list[str]:
        """The next pieces, which stay unread."""
        head = list(islice(self.pieces, count))
        self.pieces = chain(head, self.pieces)
        return head

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line end."""
        number, line = 1, ""
        for piece in self.pieces:
            line += piece
            if len(line) > MAX_CHARS:
                raise InputError(f"{self.name}, line {number} is over {MAX_CHARS:,} characters.")
            if piece[-1] in "\r\n":
                yield number, line
                number, line = number + 1, ""
        if line:
            yield number, line


def _open(name: str) -> IO[bytes]:
    if name == STDIN:
        return sys.stdin.buffer
    try:
        return open(name, "rb")
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None

"""A text file or standard input, read once from start to end."""

import sys
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..errors import InputError

STDIN = "-"
MAX_CHARS = 10_000_000  # in one line, cell or JSON record
_PIECE = 65_536
_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")  # 32-le starts like 16-le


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
        self.pieces = self._decode(binary or _open(name), encoding)
        if "".join(self.peek(1))[:8].count("\0") > 1:
            raise InputError(f"{self.name} is not {encoding} text. Try --encoding utf-16-le.")

    def _decode(self, binary: Any, encoding: str) -> Iterator[str]:
        try:
            with binary if hasattr(binary, "peek") else BufferedReader(binary) as buffer:
                start = buffer.peek(4)
                if start.startswith(b"PK\3\4"):
                    raise InputError(
                        f"{self.name} is a workbook or a zip. Give it as a file named like one."
                    )
                marked = (name for name in _MARKED if start.startswith("\ufeff".encode(name)))
                encoding = next(marked, encoding)
                file = TextIOWrapper(buffer, encoding, newline="")
                while piece := file.readline(_PIECE):
                    if piece := piece.removeprefix("\ufeff"):  # joined files have several
                        yield piece
        except LookupError:
            raise InputError(f"--encoding {encoding} is not a text encoding.") from None
        except UnicodeError as error:
            seen = getattr(error, "object", b"")[max(getattr(error, "start", 0) - 20, 0) :][:40]
            raise InputError(
                f"{self.name} is not {encoding.removesuffix('-sig')} text, near {seen!r}. Name its "
                "encoding, as in --encoding cp1252 (Excel on Windows)."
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

"""Keeping a CSV cell from running as a formula, by an apostrophe that can be taken off again."""

import re

_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?")


def guard(cell: str) -> str:
    return f"'{cell}" if _RISKY.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell

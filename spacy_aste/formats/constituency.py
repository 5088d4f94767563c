"""JSON records with tokens, aspects and trees, as published with BiSyn-GAT+."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..heads.base import Syntax
from ..tables.source import Row
from .hashed import join_words
from .record import Labelled, Reading, Tokens, located

_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"'}


def read(name: str, rows: Iterable[Row], reading: Reading) -> Iterator[Labelled]:
    for place, cells, _ in rows:
        with located(name, place):
            words = [_ESCAPES.get(word, word) for word in _strings(cells["token"], "tokens")]
            if not all(map(str.strip, words)):
                raise ValueError("one of its tokens is empty")
            text, ranges = join_words(words, reading.lang)
            aspects = []
            for label in cells["aspects"]:
                start, end = label["from"], label["to"]
                if not 0 <= start < end <= len(words):
                    raise ValueError(f"the aspect {start}-{end} is not among its tokens")
                term = ranges[start][0], ranges[end - 1][1]
                aspects.append(reading.aspect(term, label.get("polarity")))
            record = Labelled.of_aspects(place, text, aspects)
            if "con_head" in cells:
                spaces = [text.startswith(" ", end) for _, end in ranges]
                record.tokens = Tokens(words, spaces, _trees(cells, len(words)))
        yield record


def _strings(values: Any, what: str) -> list[str]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"its {what} are not a list of strings")
    return values


def _trees(cells: dict[str, Any], length: int) -> Syntax:
    parents = cells["dep_head"]
    _bottom_up(parents, "dep_head")
    heads = [i if parent < 0 else parent for i, parent in enumerate(parents)]
    named = _strings(cells.get("deprel") or [""] * length, "deprel")
    tags = _strings(cells.get("pos") or [""] * length, "pos")
    if {len(heads), len(named), len(tags)} != {length}:
        raise ValueError(f"its dependency tree does not have {length} tokens")
    deps = [dep or ("ROOT" if heads[i] == i else "dep") for i, dep in enumerate(named)]
    return Syntax(heads, deps, tags, _phrases(cells["con_head"], length))


def _phrases(parents: Any, length: int) -> list[tuple[int, int]]:
    """The first and last token under each inner node. The leaves are the tokens, in order."""
    order, inner = _bottom_up(parents, "con_head"), set(parents)
    leaves = [node for node in range(len(parents)) if node not in inner]
    if len(leaves) != length:
        raise ValueError(f"its constituency tree has {len(leaves)} leaves for {length} tokens")
    covers = {node: (i, i) for i, node in enumerate(leaves)}
    for node in order:
        first, last = covers[node]
        other = covers.get(parents[node], (first, last))
        covers[parents[node]] = min(first, other[0]), max(last, other[1])
    return list(dict.fromkeys(covers[node] for node in sorted(inner - {-1})))


def _bottom_up(parents: Any, key: str) -> list[int]:
    """The nodes, each before its parent. A root's parent is -1."""
    if not isinstance(parents, list) or not all(
        type(parent) is int and -1 <= parent < len(parents) for parent in parents
    ):
        raise ValueError(f"its {key} is not a list of positions in itself, with -1 for the root")
    tree = TopologicalSorter({node: [parent] for node, parent in enumerate(parents)})
    try:
        return [node for node in tree.static_order() if node >= 0][::-1]
    except CycleError:
        raise ValueError(f"its {key} runs in a circle") from None

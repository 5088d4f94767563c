"""One Doc's triplets in the manner of displaCy: marked terms, joined by labelled arcs."""

import sys
from html import escape

from spacy.tokens import Doc, Span

from ..aspects import read_aspects
from ..errors import InputError
from ..triplets import StoredTriplet, read_stored
from .passages import Passage, Piece, passages

# Styles are inline, so that the view neither takes from a notebook's styles nor adds to them.
_LOOKS = {  # label, line colour, fill
    "POS": ("▲ positive", "#0b7268", "#cdeee7"),
    "NEG": ("▼ negative", "#b8400f", "#ffdcc8"),
    "NEU": ("● neutral", "#59636e", "#e4e7eb"),
    None: ("no polarity", "#59636e", "#e4e7eb"),
}
_FRAME = (
    "background:#fff;color:#1c2430;padding:12px 20px;border-radius:8px;overflow-x:auto;"
    "font:17px/1.5 system-ui,sans-serif"
)
_CLASSES = "aste tex2jax_ignore mathjax_ignore"  # or Jupyter typesets "$5, not $10" as a formula
_LEVEL = 28  # pixels from one arc to the next above it
_ARC = "right:0;border:2px solid;border-bottom:0;border-radius:12px 12px 0 0"
_STEM = "border-left:2px solid"
_ROW = "position:relative;display:grid;width:max-content;padding:8px 24px;white-space:pre"
_ROLE = "display:block;font-size:10px;letter-spacing:.06em;color:#59636e;text-align:center"
_LABEL = (
    "position:absolute;left:50%;top:0;transform:translate(-50%,-112%);"
    "font-size:12px;font-weight:600;line-height:1.3"
)


class Html(str):
    """HTML that a notebook shows as such."""

    def _repr_html_(self) -> str:
        return str(self)


def _piece(piece: Piece, triplets: list[StoredTriplet], place: str) -> str:
    text = escape(" ".join(piece.text.splitlines()))
    if not piece.aspect_of and not piece.opinion_of:
        return f'<span style="{place};padding-top:2px">{text}</span>'
    bearers = piece.opinion_of or [n for n in piece.aspect_of if not triplets[n].opinion]
    polarities = {triplets[n].polarity for n in bearers}
    fill = _LOOKS[polarities.pop() if len(polarities) == 1 else None][2]
    look = f"background:{fill if bearers else '#e3e8fb'}"
    look += ";font-weight:650" if piece.aspect_of else ""
    role = " + ".join(["ASPECT"] * bool(piece.aspect_of) + ["OPINION"] * bool(piece.opinion_of))
    return (
        f'<span style="{place};text-align:center">'
        f'<mark style="{look};color:inherit;display:block;padding:2px 6px;border-radius:6px">'
        f'{text}</mark><small style="{_ROLE}">{role}</small></span>'
    )


def _row(text: str, passage: Passage) -> str:
    """A grid with two columns a piece, so that an arc can end at the middle of each."""
    pieces = passage.pieces(text)
    arcs = []
    for n, triplet in enumerate(passage.triplets):
        aspect = [i for i, piece in enumerate(pieces) if n in piece.aspect_of]
        opinion = [i for i, piece in enumerate(pieces) if n in piece.opinion_of]
        ends = [2 * term[len(term) // 2] + 2 for term in (aspect, opinion) if term]
        arcs.append((min(ends), max(ends), triplet))
    cells = []
    placed: list[tuple[int, int, int]] = []
    for left, right, triplet in sorted(arcs, key=lambda arc: arc[1] - arc[0]):
        level = 1 + max((up for a, b, up in placed if a <= right + 2 and left <= b + 2), default=0)
        placed.append((left, right, level))
        label, colour, _ = _LOOKS[triplet.polarity]
        label += f" · {escape(triplet.category)}" if triplet.category else ""
        named = [triplet.aspect, triplet.opinion] if triplet.opinion else [triplet.aspect]
        terms = " → ".join(text[slice(*term)] if term else "(implicit)" for term in named)
        shape = _ARC if left < right else _STEM
        cells.append(
            f'<span title="{escape(terms)}: {label}, score {triplet.score:.2f}" style="'
            f"position:absolute;grid-area:1/{left}/2/{max(right, left + 1)};left:0;bottom:0;"
            f'height:{_LEVEL * level - 10}px;color:{colour};{shape}">'
            f'<span style="{_LABEL}">{label}</span></span>'
        )
    words = [
        _piece(piece, passage.triplets, f"grid-area:2/{2 * i + 1}/3/{2 * i + 3}")
        for i, piece in enumerate(pieces)
    ]
    height = _LEVEL * max(level for *_, level in placed) + 8
    return f'<div style="{_ROW};grid-template-rows:{height}px auto">{"".join(words + cells)}</div>'


def render(doc: Doc | Span) -> Html:
    """A Doc or Span with its triplets, or else its aspects, as HTML that a notebook displays."""
    stored = read_stored(doc.doc)
    if stored is None and (stored := read_aspects(doc.doc)) is None:
        raise InputError(
            "This Doc has no triplets or aspects set. Run a pipeline with the aste component, "
            "or with an aspect_extractor."
        )
    text, start = doc.text, doc.start_char if isinstance(doc, Span) else 0
    shifted = (triplet.shifted(-start) for triplet in stored)
    triplets = [t for t in shifted if t.extent[0] >= 0 and t.extent[1] <= len(text)]
    blocks, done = [], 0
    for passage in [*passages(text, triplets, sys.maxsize), Passage(len(text), len(text), [])]:
        if between := text[done : passage.start].strip():
            blocks.append(f'<div style="padding:8px 24px;color:#59636e">{escape(between)}</div>')
        if passage.triplets:
            blocks.append(_row(text, passage))
        done = passage.end
    return Html(f'<div class="{_CLASSES}" style="{_FRAME}">{"".join(blocks)}</div>')

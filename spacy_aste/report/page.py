"""The summary as one HTML page that needs no other file."""

from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from .store import encodable
from .summary import to_json


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def to_page(summary: dict[str, Any], title: str) -> str:
    page = Template(_asset("page.html")).substitute(
        title=escape(title),
        style=_asset("page.css"),
        script=_asset("page.js"),
        data=to_json(summary),
    )
    return encodable(page)

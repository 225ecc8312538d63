"""Fills the templates. Whatever comes from a crawl is escaped, and only http(s) addresses become links."""

from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from scrapy_forager.commands.common import printable, span
from scrapy_forager.commands.report import outcomes
from scrapy_forager.pages.urls import resolve
from scrapy_forager.policies.forms.summary import lines_about


def render(template: str, *, served: bool = False, **values: Any) -> str:
    return _environment().get_template(template).render(served=served, **values)


@cache
def content_policy() -> str:
    """Nothing may run or load. The one style sheet is known by its hash."""
    digest = b64encode(sha256(_source("style.css").encode()).digest()).decode()
    return (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; form-action 'self'; base-uri 'none'"
    )


def _source(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_harmless,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        counted=_counted,
        share=_share,
        span=span,
        when=_when,
        clip=_clip,
        web_address=resolve,
        in_words=outcomes.in_words,
    )
    environment.globals.update(
        style=Markup(_source("style.css")),
        policy=content_policy(),
        meanings=outcomes.MEANINGS,
        states=outcomes.STATES,
        lines_about=lines_about,
    )
    return environment


def _harmless(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _share(part: float, whole: float = 1) -> str:
    share = part / (whole or 1)
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _when(moment: float | str) -> str:
    at = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment, UTC)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


def _clip(text: str, length: int = 160) -> str:
    """Leave out the middle, since addresses often differ only at their ends."""
    tail = length // 4
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"

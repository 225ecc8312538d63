"""Fills the templates. Whatever comes from a crawl is escaped, and only http(s) addresses become links."""

from base64 import b64encode
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from scrapy_forager.collection.chains import HOP_NAMES
from scrapy_forager.collection.health import Health
from scrapy_forager.commands.common import printable, span
from scrapy_forager.commands.report import list_words, outcomes
from scrapy_forager.commands.report.addresses import readable, without_logins
from scrapy_forager.commands.report.charts import run_curve
from scrapy_forager.pages.urls import resolve
from scrapy_forager.policies.forms.summary import lines_about


def render(template: str, *, served: bool = False, **values: Any) -> str:
    policy = content_policy(served=served)
    return _environment().get_template(template).render(served=served, policy=policy, **values)


def compile_templates() -> None:
    """So that a screen's first reader does not wait for it."""
    for file in (files(__package__) / "templates").iterdir():
        if file.name.endswith(".html"):
            _environment().get_template(file.name)


@cache
def content_policy(*, served: bool = False) -> str:
    """Nothing may run or load but the one style sheet and the console's one script, known by their hashes."""
    policy = (
        f"default-src 'none'; style-src {_hash(_style())}; img-src data:; form-action 'self'; base-uri 'none'"
    )
    return f"{policy}; script-src {_hash(_source('refresh.js'))}; connect-src 'self'" if served else policy


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _style() -> str:
    """The common rules first, then those of single screens."""
    names = {file.name for file in (files(__package__) / "templates").iterdir() if file.name.endswith(".css")}
    return "".join(map(_source, ["style.css", *sorted(names - {"style.css"})]))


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
        readable=readable,
        in_words=outcomes.in_words,
        hop_in_words=lambda kind: HOP_NAMES.get(kind, kind),
    )
    environment.globals.update(
        style=Markup(_style()),
        script=Markup(_source("refresh.js")),
        href=_href,
        Health=Health,
        run_curve=run_curve,
        words=list_words,
        meanings=outcomes.MEANINGS,
        states=outcomes.STATES,
        lines_about=lines_about,
    )
    return environment


def _harmless(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(without_logins(value)) if is_text else value


def _href(screen: str, asked: Mapping[str, Any] | None = None, /, **changed: Any) -> str:
    """A relative link, with the parameters that were `asked` and those `changed`. Empty ones are left out."""
    given = {**(asked or {}), **changed}
    query = urlencode({name: without_logins(str(value)) for name, value in given.items() if value})
    return f"{screen}?{query}" if query else screen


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

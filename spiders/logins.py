"""HTTP logins for seeds, and which sites have a login of any kind. A secret stays in memory."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import unquote, urlsplit

from scrapy import Request, Spider
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.python import to_unicode
from w3lib.http import basic_auth_header

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.options.sites import Sites
from scrapy_forager.pages.urls import domain_of, host_of, origin_of, without_credentials, without_route
from scrapy_forager.scheduler_ext.faults import Refusal

HIDDEN = "(hidden)"

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$?(\w+)", re.ASCII)
_IN_CAPITALS = re.compile(r"[A-Z_][A-Z0-9_]*")


def variable_named_by(text: str) -> str | None:
    """None if the text may be a password, as any word may: it takes a variable that holds a login, or
    capitals with a `$` before them or a `_` among them.
    """
    if not (match := _VARIABLE.fullmatch(text)):
        return None
    name = match[1] or match[2]
    is_marked = (text.startswith("$") or "_" in name) and _IN_CAPITALS.fullmatch(name)
    return name if is_marked or ":" in os.environ.get(name, "") else None


def shown_variable(variable: str) -> str:
    """A store may hold a password that was once taken for the name of a variable."""
    return variable_named_by(f"${variable}") or HIDDEN


def lack_in(variable: str) -> str | None:
    """What is wrong with the environment variable of a login."""
    if not (value := os.environ.get(variable)):
        return f"the environment variable {shown_variable(variable)} is not set"
    return None if ":" in value else f"the environment variable {variable} does not hold NAME:PASSWORD"


class Logins:
    def __init__(self, given: Iterable[str]) -> None:
        """`given` are this run's seeds, whose URLs may hold logins."""
        self._in_urls = {
            without_credentials(url): (unquote(parts.username), unquote(parts.password or ""))
            for url in given
            if "@" in url and (parts := urlsplit(url)).username
        }
        self._sites, self._is_everywhere = Sites(), False
        self.use({})

    def note_others(self, spider: Spider, sites: Sites) -> None:
        """Take note of the logins that come by settings, and that other middlewares send."""
        headers = {to_unicode(name).lower() for name in spider.settings.getdict("DEFAULT_REQUEST_HEADERS")}
        basic = [spider.settings["HTTPAUTH_USER"], spider.settings["HTTPAUTH_PASS"]]
        basic += [getattr(spider, name, None) for name in ("http_user", "http_pass")]
        self._sites, self._is_everywhere = sites, any(basic) or bool(headers & {"cookie", "authorization"})

    def covers(self, url: str) -> bool:
        """Whether the site may know the user. One login often serves a whole domain, by a cookie."""
        host = host_of(url)
        has_seed = bool(self._domains) and domain_of(host) in self._domains
        return self._is_everywhere or has_seed or bool(self._sites.rule_for(host).cookies)

    def use(self, variables: Mapping[str, str]) -> None:
        """Take the names of the environment variables, by seed."""
        self._variables = dict(variables)
        self._seeds: defaultdict[str, list[str]] = defaultdict(list)
        for url in (*self._in_urls, *variables):
            self._seeds[origin_of(url)].append(url)
        self._domains = {domain_of(host_of(origin)) for origin in self._seeds}

    def header_for(self, request: Request) -> bytes | None:
        """Of several logins on one origin, that of the seed whose folder most closely holds the URL."""
        if not (seeds := self._seeds and self._seeds.get(origin_of(request.url))):
            return None
        seed = max(seeds, key=lambda url: _closeness(url, request.url))
        if seed in self._in_urls:
            return basic_auth_header(*self._in_urls[seed], encoding="utf-8")
        if lack := lack_in(self._variables[seed]):
            if request.callback is NO_CALLBACK:  # robots.txt, whose failure would count against the site
                return None
            raise Refusal(State.BLOCKED, Reason(Code.NO_LOGIN, lack))
        name, _, password = os.environ[self._variables[seed]].partition(":")
        return basic_auth_header(name, password, encoding="utf-8")


def _closeness(seed: str, url: str) -> int:
    folder = without_route(seed).partition("?")[0].rpartition("/")[0] + "/"
    return max(len(start) * url.startswith(start) for start in (seed, folder))

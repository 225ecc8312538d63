"""Which URLs belong to a crawl: its seeds' scopes, and the rules for links."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum

from scrapy_forager.errors import ForagerError
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.pages.media import FILE_ENDINGS
from scrapy_forager.pages.pdf import NEEDS_EXTRA, can_read_pdfs
from scrapy_forager.pages.urls import domain_of, host_of, normalise, origin_of, without_route

# These end the names of products and domains too, as in Node.js and acme.ai, so only the answer can tell.
_IN_NAMES = {"ai", "au", "bat", "bin", "css", "js", "mid", "ps", "py", "qt", "ra", "rb", "rm", "sh"}
_NOT_PAGES = tuple(ending for ending in FILE_ENDINGS if ending[1:] not in _IN_NAMES)
# A wiki's page about a file, as in File:Cat.jpg. The time in a file's name has a digit before its colon.
_TITLE = re.compile(r"/(?:[^\W\d]|%[89a-f][0-9a-f])++(?::|%3a)[^/]*$")
_OUT_OF_SCOPE = Reason(Code.OUT_OF_SCOPE)
_DENIED = Reason(Code.DENIED, "it matches `deny`")
_FILE_NAME = re.compile(r"\.[A-Za-z]\w*$")


class Scope(StrEnum):
    SITE = "site"
    DOMAIN = "domain"
    HOST = "host"
    PREFIX = "prefix"
    ANY = "any"


class ScopeUnion:
    """The union of the seeds' scopes. Schemes never matter, and ports only to a prefix."""

    def __init__(self) -> None:
        self._everywhere = False
        self._hosts: set[str] = set()
        self._parents: set[str] = set()  # hosts that bring their subdomains
        self._prefixes: dict[str, set[str]] = {}
        self._documents: set[tuple[str, str]] = set()  # of the prefixes that lie within routes

    def add(self, url: str, scope: Scope) -> None:
        host = host_of(url)
        if scope is Scope.ANY:
            self._everywhere = True
        elif scope is Scope.HOST:
            self._hosts.add(host)
        elif scope is Scope.PREFIX:
            authority, path = _authority_and_path(url)
            if "#" in path:
                self._documents.add(_authority_and_path(without_route(url)))
            folder, _, name = path.rpartition("/")
            self._prefixes.setdefault(authority, set()).add(
                (folder if _FILE_NAME.search(name) else path).rstrip("/") + "/"
            )
        else:
            self._parents.add(domain_of(host) if scope is Scope.DOMAIN else _without_www(host))

    def __contains__(self, url: str) -> bool:
        host = host_of(url)
        if self._everywhere or host in self._hosts:
            return True
        if self._prefixes:
            authority, path = _authority_and_path(url)
            prefixes = tuple(self._prefixes.get(authority, ()))
            if f"{path}/".startswith(prefixes) or (authority, path) in self._documents:
                return True
        while host and host not in self._parents:
            host = host.partition(".")[2]
        return bool(host)


def _without_www(host: str) -> str:
    """`www.gov.uk` keeps its name: what is left would be a public suffix."""
    return host if domain_of(host) == host else host.removeprefix("www.")


def _authority_and_path(url: str) -> tuple[str, str]:
    """A route counts as a path below its document."""
    url, _, route = normalise(url).partition("#")
    origin = origin_of(url)
    path = url[len(origin) :].partition("?")[0]
    if route:
        path = f"{path.removesuffix('/')}/#/{route.lstrip('!/').partition('?')[0]}"
    return origin.partition("://")[2], path


class LinkRules:
    CODES = (Code.OUT_OF_SCOPE, Code.DENIED, Code.NOT_ALLOWED, Code.URL_TOO_LONG, Code.FILE_TYPE)

    def __init__(
        self, allow: Sequence[str], deny: Sequence[str], longest_url: int, keep: Sequence[str] = ()
    ) -> None:
        self.scopes = ScopeUnion()
        self.act_refusal: Callable[[str], Reason | None] = lambda url: None
        self._allow = _patterns("allow", allow)
        self._deny = _patterns("deny", deny)
        self._keep = _patterns("keep", keep)
        self._longest_url = longest_url

    def keeps(self, url: str) -> bool:
        return not self._keep or any(pattern.search(url) for pattern in self._keep)

    def denial(self, url: str) -> Reason | None:
        return _DENIED if any(pattern.search(url) for pattern in self._deny) else None

    def refusal(self, url: str, *, linked: bool = True, named_for: str | None = None) -> Reason | None:
        """`allow` and file types choose among links, and do not apply to where a redirect leads.

        A sitemap may lie anywhere, while the URL for whose site robots.txt named it is in scope.
        """
        if 0 < self._longest_url < len(url):
            return Reason(Code.URL_TOO_LONG, "over URLLENGTH_LIMIT")
        if url not in self.scopes and not (named_for and named_for in self.scopes):
            return _OUT_OF_SCOPE
        if refusal := self.denial(url):
            return refusal
        if linked and (refusal := self.act_refusal(url)):
            return refusal
        if linked and self._allow and not any(pattern.search(url) for pattern in self._allow):
            return Reason(Code.NOT_ALLOWED, "it does not match `allow`")
        if linked and (address := without_route(url).partition("?")[0].lower()).endswith(_NOT_PAGES):
            if _TITLE.search(address):
                return None
            if address.endswith(".pdf"):
                return None if can_read_pdfs() else Reason(Code.FILE_TYPE, NEEDS_EXTRA)
            return Reason(Code.FILE_TYPE, "its extension is not that of a page")
        return None


def _patterns(name: str, texts: Sequence[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(text) for text in texts]
    except re.error as error:
        raise ForagerError(f"`{name}` is not a regular expression: {error} in {error.pattern!r}.") from None

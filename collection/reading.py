"""One page, with no crawl."""

from typing import Any, Protocol

from w3lib.encoding import html_to_unicode

from scrapy_forager.collection.page import Page
from scrapy_forager.crawling.items import bulky_fields, described
from scrapy_forager.crawling.parse import parse
from scrapy_forager.errors import ForagerError
from scrapy_forager.model.items import BULKY_FIELDS
from scrapy_forager.pages.media import HTML, PDF, content_type, page_type
from scrapy_forager.pages.parsed import ParseJob
from scrapy_forager.pages.pdf import is_pdf
from scrapy_forager.pages.urls import resolve, without_credentials


class Response(Protocol):
    """Scrapy's."""

    status: int
    headers: Any

    @property
    def url(self) -> str: ...

    @property
    def body(self) -> bytes: ...


def read(html: str | bytes | Response, url: str | None = None) -> Page:
    """A page's text, Markdown, links and metadata, from its HTML and its address, or from a response."""
    header, status, encoding = None, None, None
    if isinstance(html, str):
        body, encoding = html.encode(errors="replace"), "utf-8"
    elif isinstance(html, bytes):
        body = html
    elif hasattr(html, "body"):
        body, url, status, header = html.body, url or html.url, html.status, html.headers.get("Content-Type")
        encoding = getattr(html, "encoding", None)
    else:
        raise ForagerError(f"`read` takes HTML or a Scrapy response, not {type(html).__name__}.")
    if not (address := resolve(url or "")):
        raise ForagerError(f"`read` needs an http or https URL, not {without_credentials(url or '')!r}.")
    stated = content_type([header.decode("latin-1")] if header else ["text/html"])
    media_type = PDF if is_pdf(header, body) else page_type(stated, body) if header else HTML
    encoding = encoding or html_to_unicode(None, body)[0]
    page = parse(ParseJob(address, body, media_type, encoding, to_store=True, fields=frozenset(BULKY_FIELDS)))
    if page.problem or not page.is_page:
        raise ForagerError(f"{address} cannot be read: {page.problem or 'it is neither HTML nor a PDF'}.")
    return Page.of({"url": address, "status": status, **described(page), **bulky_fields(page, BULKY_FIELDS)})

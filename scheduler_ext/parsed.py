"""The one parse of a response, shared by the middlewares and the spider."""

from weakref import WeakKeyDictionary

from scrapy.http import Headers, HtmlResponse, Response
from scrapy.settings import BaseSettings

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.media import XHTML, ContentType, content_type, page_type
from scrapy_forager.pages.robots import directives, product_token
from scrapy_forager.pages.xhtml import as_html

_pages: WeakKeyDictionary[Response, Page] = WeakKeyDictionary()


def page_of(response: Response) -> Page | None:
    """None for a response that is not HTML, unless it has been given a page."""
    page = _pages.get(response)
    if page is None and isinstance(response, HtmlResponse):
        is_xhtml = page_type(content_type_of(response.headers), response.body) == XHTML
        html = as_html(response.text) if is_xhtml else response.text
        page = _pages[response] = Page(html, response.url, response.encoding)
    return page


def set_page(response: Response, page: Page) -> None:
    _pages[response] = page


def header_values(response: Response, name: str) -> list[str]:
    headers = response.headers
    return [value.decode(errors="replace") for value in headers.getlist(name)] if name in headers else []


def content_type_of(headers: Headers) -> ContentType:
    return content_type(value.decode("latin-1") for value in headers.getlist("Content-Type"))


def own_token(settings: BaseSettings) -> str:
    return product_token(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or "")


def robots_directives(response: Response, token: str) -> frozenset[str]:
    page = page_of(response)
    return directives(
        [*header_values(response, "X-Robots-Tag"), *(page.robots(token) if page else ())], token
    )

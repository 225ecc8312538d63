"""The one parse of a response, shared by the middlewares and the spider."""

from weakref import WeakKeyDictionary

from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings

from scrapy_forager.pages.document import Page
from scrapy_forager.pages.robots import directives, product_token

_pages: WeakKeyDictionary[Response, Page] = WeakKeyDictionary()


def page_of(response: Response) -> Page | None:
    """None for a response that is not HTML, unless it has been given a page."""
    page = _pages.get(response)
    if page is None and isinstance(response, HtmlResponse):
        page = _pages[response] = Page(response.text, response.url, response.encoding)
    return page


def set_page(response: Response, page: Page) -> None:
    _pages[response] = page


def header_values(response: Response, name: str) -> list[str]:
    headers = response.headers
    return [value.decode(errors="replace") for value in headers.getlist(name)] if name in headers else []


def own_token(settings: BaseSettings) -> str:
    return product_token(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or "")


def robots_directives(response: Response, token: str) -> frozenset[str]:
    page = page_of(response)
    return directives(
        [*header_values(response, "X-Robots-Tag"), *(page.robots(token) if page else ())], token
    )

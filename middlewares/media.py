"""Gives each decompressed answer of the `forager` spider the class of what it really is."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response, XmlResponse

from scrapy_forager.middlewares.asker import asker_of
from scrapy_forager.model.records import State
from scrapy_forager.model.visits import MAY_LIST
from scrapy_forager.pages.media import is_xml_listing, may_be_listing, page_type
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.faults import TOO_LARGE_DECOMPRESSED, Refusal
from scrapy_forager.scheduler_ext.parsing import content_type_of


class MediaTypeMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        self._largest_page = crawler.settings.getint("DOWNLOAD_MAXSIZE")

    def process_response(self, request: Request, response: Response) -> Response:
        if asker_of(request):
            return response
        body, headers = response.body, response.headers
        if headers.get("Content-Encoding"):  # it could not be decompressed
            return response
        had_more_room = request.meta.get(MAY_LIST) and 0 < self._largest_page < len(body)
        if had_more_room and not may_be_listing(body, expected=True):
            raise Refusal(State.SKIPPED, TOO_LARGE_DECOMPRESSED)
        if is_xml_listing(body):
            return response.replace(cls=XmlResponse) if isinstance(response, HtmlResponse) else response
        stated = content_type_of(headers)
        kind = page_type(stated, body)
        is_plain = kind == stated.name and b"," not in b",".join(headers.getlist("Content-Type"))
        if kind is None or (is_plain and isinstance(response, HtmlResponse)):
            return response
        headers = headers.copy()
        headers["Content-Type"] = f"{kind}; charset={stated.charset}" if stated.charset else kind
        return response.replace(cls=HtmlResponse, headers=headers, encoding=None)

"""What the downloader middlewares know of a subrequest: one that a page makes in the browser."""

from collections.abc import Callable
from dataclasses import dataclass, field

from scrapy import Request

ASKER = "forager_asker"  # in `meta`
LONGEST_WAIT = 10.0  # a page does not stay open through a longer pause


@dataclass(frozen=True, slots=True)
class Asker:
    is_same_origin: bool  # only then does the user's login go along
    is_same_site: bool  # and only then the cookies of the crawl's jar
    has_own_login: bool  # its script has set Authorization
    has_left: Callable[[], bool]
    cookies: bytes = field(repr=False)  # the browser's


def asker_of(request: Request) -> Asker | None:
    return request.meta.get(ASKER)

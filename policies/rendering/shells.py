"""Pages that have nothing to give without their scripts."""

from collections.abc import Mapping

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.parsed import ParsedPage, Version
from scrapy_forager.pages.quality import SHELL
from scrapy_forager.pages.redirects import is_brief
from scrapy_forager.pages.urls import site_of


def awaits_browser(record: UrlRecord) -> bool:
    """A stored page quotes the reason of its last visit, and format 1 has more words after it."""
    return SHELL in record.reason


def shortfall(page: ParsedPage, previous: Version | None, failed: Mapping[str, Reason]) -> Reason | None:
    """Why a rendered page is not to be believed: a request of its scripts has failed, and it shows.

    Many a page is whole without some script of another site's, which may be down for good.
    """
    has_lost_text = page.is_shell or (previous and len(page.text) < len(previous.text) / 2)
    may_be_error = is_brief(page.text) and page.changed
    for url, reason in failed.items():
        if has_lost_text or (may_be_error and site_of(url) == site_of(page.url)):
            return Reason(Code.RENDER_FAILED, f"its scripts need {url}, which gave {reason}")
    return None


def withheld(page: ParsedPage, refused: Mapping[str, Reason]) -> Reason | None:
    """Why a page stays empty, if that may be for a request which the crawl's rules forbid."""
    for url, reason in refused.items() if page.is_shell else ():
        return Reason(Code.THIN, f"its scripts ask for {url}, which is not fetched ({reason})")
    return None

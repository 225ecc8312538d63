"""Pages that have nothing to give without their scripts."""

from collections.abc import Mapping

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.parsed import ParsedPage, Version
from scrapy_forager.pages.quality import SHELL
from scrapy_forager.pages.redirects import is_brief
from scrapy_forager.pages.urls import site_of

_TRIES = 2


def awaits_browser(record: UrlRecord) -> bool:
    """A stored page quotes the reason of its last visit, and format 1 has more words after it."""
    return SHELL in record.reason


def stays_empty(page: ParsedPage, source: ParsedPage) -> bool:
    return not page.redirect and (page.is_shell or (source.is_shell and page.uncut_text == source.uncut_text))


def shortfall(
    page: ParsedPage,
    source: ParsedPage,
    previous: Version | None,
    failed: Mapping[str, Reason],
    failures: int,
) -> Reason | None:
    """Why a rendered page is not to be believed: a request of its scripts has failed, and it shows.

    Many a page is whole without some script of another site's, which may be down for good. So may one of its
    own site's, and so a small loss is believed after some `failures` in a row.
    """
    lost = 1 - len(page.text) / len(previous.text) if previous and previous.text and not page.redirect else 0
    is_broken = stays_empty(page, source) or lost > 1 / 2
    may_be_broken = page.redirect or (
        page.changed and (is_brief(page.text) or (lost > 0 and failures < _TRIES))
    )
    for url, reason in failed.items():
        if is_broken or (may_be_broken and site_of(url) == site_of(page.url)):
            return Reason(Code.RENDER_FAILED, f"its scripts need {url}, which gave {reason}")
    return None


def withheld(page: ParsedPage, source: ParsedPage, refused: Mapping[str, Reason]) -> Reason | None:
    """Why a page stays empty, if that may be for a request which the crawl's rules forbid."""
    for url, reason in refused.items() if stays_empty(page, source) else ():
        return Reason(Code.THIN, f"its scripts ask for {url}, which is not fetched ({reason})")
    return None

"""Keeps the marks of calendars' months in the store's site state."""

from dataclasses import replace

from cachetools import LRUCache

from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.pages.months import month_mark
from scrapy_forager.pages.parsed import ParsedPage
from scrapy_forager.scheduler_ext.writer import StoreWriter
from scrapy_forager.store.format import EMPTY_MONTH

_REMEMBERED = 4096
_EMPTY = Reason(Code.THIN, "it is a month or a year of a calendar, with nothing in it")


class EmptyMonths:
    def __init__(self, writer: StoreWriter) -> None:
        self._writer = writer
        self._firsts: LRUCache[str, int] = LRUCache(_REMEMBERED)

    async def judge(self, record: UrlRecord, page: ParsedPage) -> ParsedPage:
        """The page as thin, if it is an empty month; otherwise as it is."""
        reading = page.reading
        if not reading or reading.fault or record.state is State.STORED or not record.depth:
            return page
        if (mark := month_mark(record.url, reading)) is None:
            return page
        if (name := f"{EMPTY_MONTH} {mark}") not in self._firsts:
            saved = await self._writer.site_state(name)
            self._writer.set_site_state(name, self._firsts.setdefault(name, saved or record.key))
        if self._firsts[name] == record.key:
            return page
        return replace(page, reading=reading._replace(quality=0.0, fault=_EMPTY))

"""The fields that a subclass of the `forager` spider adds to its pages."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from inspect import isawaitable
from typing import Any

from itemadapter import ItemAdapter
from scrapy.http import Response
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_forager.collection.page import FIELDS, Page
from scrapy_forager.crawling.items import bulky_fields, item_of
from scrapy_forager.model.items import BULKY_FIELDS
from scrapy_forager.model.records import State, UrlRecord
from scrapy_forager.model.visits import Fetch
from scrapy_forager.pages.parsed import ParsedPage

logger = logging.getLogger(__name__)

Fields = Mapping[str, Any] | None

_WHOLE_NUMBERS = range(-(2**63), 2**63)  # that a store can hold


class ExtraFields:
    def __init__(self, hook: Callable[[Response, Page], Fields | Awaitable[Fields]]) -> None:
        self._hook = hook
        self._clashes: set[str] = set()

    async def of(
        self, response: Response, record: UrlRecord, fetch: Fetch, page: ParsedPage, stored: Mapping[str, Any]
    ) -> Mapping[str, Any]:
        """As a JSON feed would have them. If the hook fails, the page keeps those that are `stored`."""
        item = item_of(record, fetch, "changed" if record.state is State.STORED else "new", page)
        try:
            given = self._hook(response, Page.of(item, **bulky_fields(page, BULKY_FIELDS)))
            given = await given if isawaitable(given) else given
            encoded = ScrapyJSONEncoder().encode(ItemAdapter(given or {}).asdict())
        except Exception:
            logger.exception("`extra_fields` failed on %s. The page is kept all the same.", record.url)
            return stored
        fields = json.loads(encoded, parse_int=_whole_number, parse_constant=lambda _: None)
        for name in fields.keys() & set(FIELDS) - self._clashes:
            self._clashes.add(name)
            logger.error("`extra_fields` gives %r, which every page has. Choose another name.", name)
        return {name: value for name, value in fields.items() if name not in FIELDS}


def _whole_number(digits: str) -> int | str:
    return number if (number := int(digits)) in _WHOLE_NUMBERS else digits

"""The requests that are kept in memory beside their entries in the store."""

import logging

from scrapy import Request, Spider

from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.scheduler_ext import codec

logger = logging.getLogger(__name__)

IN_MEMORY = "in memory"  # stands in the store for a request that it cannot hold

_MOST_ORIGINALS = 20_000
_IMMUTABLE = (type(None), bool, int, float, str, bytes)


class Shelf:
    """Holds a request that cannot be stored, and, while there is room, the original of one whose
    values can change: spiders often let several requests fill one item or list.
    """

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._originals: dict[int, Request] = {}
        self._unstorable: dict[int, Request] = {}
        self._warned = False

    @property
    def has_unstorable(self) -> bool:
        return bool(self._unstorable)

    def put(self, key: int, request: Request) -> str:
        """The text to store for a request."""
        try:
            text = codec.encode(request, self._spider)
        except codec.UnstorableError as error:
            self._warn(request, error)
            self._unstorable[key] = request
            return IN_MEMORY
        values = (*request.meta.values(), *request.cb_kwargs.values())
        special = type(request) is not Request or not all(isinstance(value, _IMMUTABLE) for value in values)
        if special and len(self._originals) < _MOST_ORIGINALS:
            self._originals[key] = request
        return text

    def get(self, key: int, text: str) -> Request:
        return self._unstorable.get(key) or self._originals.get(key) or codec.decode(text, self._spider)

    def holds(self, key: int) -> bool:
        return key in self._unstorable or key in self._originals

    def remove(self, key: int, request: Request | None = None) -> None:
        """Let go of what is held under a key, unless a request other than `request` has taken its place."""
        for held in (self._originals, self._unstorable):
            if key in held and request in (None, held[key]):
                del held[key]

    def _warn(self, request: Request, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            logger.warning(
                "The request for %s cannot be stored, because %s. Such requests wait in memory, and a run"
                " that is interrupted while any wait is done again from its start. This is logged once.",
                without_credentials(request.url).partition("?")[0],
                error,
            )

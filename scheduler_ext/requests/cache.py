"""What of a waiting request stays in memory, because a copy from the store would not do.

That is a request that cannot be stored, and the values in `meta` and `cb_kwargs` that can change:
spiders often let several requests fill one item or list. The text that is stored for a request is a
line that names these, and then the request as JSON.
"""

import json
import logging
import os
import sys
from dataclasses import dataclass
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from cachetools import FIFOCache
from scrapy import Request, Spider

from scrapy_forager.pages.urls import without_credentials
from scrapy_forager.scheduler_ext.compat import AUTH_PROXY, SCHEME_PROXY
from scrapy_forager.scheduler_ext.requests import codec

logger = logging.getLogger(__name__)

_IMMUTABLE = (type(None), int, float, str, bytes)
_PROXY_META = ("proxy", SCHEME_PROXY, AUTH_PROXY)
_INHERITED = "inherited"
_LATEST_VALUES = 2_000
_LATEST_REQUESTS = 500
_SMALL_REQUEST = 4_000  # characters
_LARGEST_SHARED = 250_000  # characters; writing more again for each request would stall the crawl


@dataclass(slots=True)
class _Held:
    value: Any
    since: int  # the number of the first request that holds it; an identity can pass to another value
    users: int = 0
    shared: bool = False
    large: bool = False

    def references(self) -> int:
        return sys.getrefcount(self.value)


_HELD_ALONE = _Held([], 0).references()


class RequestCache:
    def __init__(self, spider: Spider, *, alone: bool = True) -> None:
        """Unless this worker is `alone`, others take some of its requests, which it then never releases."""
        self._alone = alone
        self._spider = spider
        self._name = os.urandom(4).hex()  # tells this process's texts from those of an earlier one
        self._numbers = count()
        self._unstorable: dict[int, Request] = {}
        self._originals: WeakValueDictionary[int, Request] = WeakValueDictionary()  # that the spider keeps
        self._latest: FIFOCache[int, Request] = FIFOCache(_LATEST_REQUESTS)  # to spare building them again
        self._values: dict[int, _Held] = {}  # by identity
        self._sweep_at = 2 * _LATEST_VALUES
        self._warned = False

    @property
    def has_unstorable(self) -> bool:
        return bool(self._unstorable)

    def put(self, request: Request, parent: str | None = None) -> str:
        """The text to store for a request. Give it to `release` when the request is done or dropped.

        `parent` is the text of the request that it came of.
        """
        number = next(self._numbers)
        values = [self._hold(holder[name], number) for holder, name in _changeable(request)]
        try:
            if any(held.large for held in values):
                raise codec.UnstorableError("it shares a large value with other requests")
            body = codec.encode(self._without_logins(request), self._spider)
            self._originals[number] = request
            if len(body) < _SMALL_REQUEST:
                self._latest[number] = request
        except codec.UnstorableError as error:
            self._warn(request, error)
            body, self._unstorable[number] = "", request
        if len(body) > _LARGEST_SHARED:
            for held in values:
                held.large = held.shared and len(repr(held.value)) > _LARGEST_SHARED // 2
        line = [self._name, number, [id(held.value) for held in values]]
        return f"{json.dumps(line + [_INHERITED] * self.is_inherited(parent))}\n{body}"

    def is_inherited(self, text: str | None) -> bool:
        """Whether another process made the request, or one that it came of."""
        line = (text or "").partition("\n")[0]
        return bool(line) and (not line.startswith(f'["{self._name}"') or _INHERITED in line)

    def get(self, text: str) -> Request:
        number, values, body = self._read(text)
        if request := self._unstorable.get(number) or self._originals.pop(number, None):
            return request
        if not body:
            raise codec.UnstorableError("it was held in the memory of an earlier run")
        request = codec.decode(body, self._spider)
        for (holder, name), held in zip(_changeable(request), values, strict=False):
            if held:
                holder[name] = held.value
        return request

    def _without_logins(self, request: Request) -> Request:
        """A retry or a redirect carries the login of the environment's proxy. It is added anew when the
        request is sent, so the store need not see it.
        """
        meta = request.meta
        if SCHEME_PROXY in meta and AUTH_PROXY in meta and meta[AUTH_PROXY] == meta.get("proxy"):
            request = request.replace(meta={name: meta[name] for name in meta if name not in _PROXY_META})
            request.headers.pop("Proxy-Authorization", None)
        return request

    def release(self, text: str | None) -> None:
        if text is None:
            return
        number, values, _ = self._read(text)
        self._unstorable.pop(number, None)
        self._latest.pop(number, None)
        for held in filter(None, values):
            held.users -= 1
            if not held.users:
                del self._values[id(held.value)]

    def _read(self, text: str) -> tuple[int, list[_Held | None], str]:
        line, _, body = text.partition("\n")
        try:
            name, number, identities, *_ = json.loads(line)
        except (ValueError, TypeError):  # damaged, but the body may be whole
            return -1, [], body
        if name != self._name:
            return -1, [], body
        values = map(self._values.get, identities)
        return number, [held if held and held.since <= number else None for held in values], body

    def _hold(self, value: Any, number: int) -> _Held:
        if len(self._values) >= self._sweep_at:
            self._sweep()
        held = self._values.setdefault(id(value), _Held(value, number))
        held.users += 1
        held.shared |= held.users > 1
        return held

    def _sweep(self) -> None:
        """Let go of the older values that only one request uses: nobody can tell a copy of those."""
        for identity, held in list(self._values.items())[:-_LATEST_VALUES]:
            if not (held.shared and self._alone) and held.references() <= _HELD_ALONE:
                del self._values[identity]
        self._sweep_at = 2 * len(self._values)

    def _warn(self, request: Request, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            logger.warning(
                "The request for %s cannot be stored, because %s. Such requests wait in memory, and a run"
                " that is interrupted while any wait is done again from its start. This is logged once.",
                without_credentials(request.url).partition("?")[0],
                error,
            )


def _changeable(request: Request) -> list[tuple[dict[str, Any], str]]:
    return [
        (holder, name)
        for holder in (request.meta, request.cb_kwargs)
        for name, value in holder.items()
        if not isinstance(value, _IMMUTABLE)
    ]

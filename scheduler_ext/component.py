"""The base of a middleware or an extension that needs nothing but the crawler to be built."""

from collections.abc import Callable
from typing import TypeVar

from scrapy.crawler import Crawler

_C = TypeVar("_C")


class Component:
    @classmethod
    def from_crawler(cls: Callable[[Crawler], _C], crawler: Crawler) -> _C:
        return cls(crawler)

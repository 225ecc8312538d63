"""A search engine's crawler, as a Scrapy add-on.

The names here and `scrapy_forager.settings` are public. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_forager.addon import Addon
    from scrapy_forager.collection.collection import Collection
    from scrapy_forager.collection.page import Page
    from scrapy_forager.collection.reading import read
    from scrapy_forager.errors import ForagerError
    from scrapy_forager.middlewares.redirects import RedirectMiddleware
    from scrapy_forager.model.records import Link
    from scrapy_forager.pipelines.duplicates import DuplicatePipeline
    from scrapy_forager.policies.ordering.orders import Order
    from scrapy_forager.spiders.forager import ForagerSpider

__all__ = [
    "Addon",
    "Collection",
    "DuplicatePipeline",
    "ForagerError",
    "ForagerSpider",
    "Link",
    "Order",
    "Page",
    "RedirectMiddleware",
    "read",
]

# Every `scrapy` command imports this package for its entry point, so nothing is loaded until it is used.
_MODULES = {
    "Addon": "addon",
    "Collection": "collection.collection",
    "DuplicatePipeline": "pipelines.duplicates",
    "ForagerError": "errors",
    "ForagerSpider": "spiders.forager",
    "Link": "model.records",
    "Order": "policies.ordering.orders",
    "Page": "collection.page",
    "RedirectMiddleware": "middlewares.redirects",
    "read": "collection.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

"""What nearly every crawl imports. The process that crawls are forked from imports it once for them all."""

import gc
from importlib import import_module
from pkgutil import walk_packages

from scrapy.settings import default_settings

from scrapy_forager.pages.minhash import warm_up
from scrapy_forager.pages.urls import domain_of

_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS")
_PACKAGES = (
    "scrapy.commands",
    "scrapy_forager.middlewares",
    "scrapy_forager.pipelines",
    "scrapy_forager.commands",
)
_MODULES = (
    *(path.rpartition(".")[0] for kind in _COMPONENTS for path in getattr(default_settings, f"{kind}_BASE")),
    "scrapy.cmdline",
    "scrapy.core.downloader.handlers.http11",  # a second by itself, when it is imported from a deep stack
    "scrapy.core.engine",
    "scrapy_forager.addon",
    "scrapy_forager.spiders.forager",
    *(
        module.name
        for package in _PACKAGES
        for module in walk_packages(import_module(package).__path__, f"{package}.")
    ),
    "datasketch",
    "rich.console",
    "rich.table",
    "support.crawls",
)

for module in _MODULES:
    import_module(module)
domain_of("a.test")  # reads the public suffix list
warm_up()
# Otherwise the first collection in each fork walks over all of it, and so copies it.
gc.freeze()

"""Pages that are dead although their server does not say so with a status.

`pages` and `redirects` each judge one kind of answer. `prober` asks the site for made-up addresses to compare
them with, and `outages` makes sure that the site is not merely down.
"""

from scrapy_forager.middlewares.soft404.pages import Soft404Middleware
from scrapy_forager.middlewares.soft404.redirects import DeadRedirectMiddleware

__all__ = ["DeadRedirectMiddleware", "Soft404Middleware"]

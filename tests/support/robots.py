"""For a crawl's `prepare`, so that a test need not wait a minute."""

from scrapy_forager.middlewares import robots


def let_robots_expire_at_once():
    robots.SHORTEST_LIFE = 0

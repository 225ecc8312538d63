"""A ready Scrapy project: SCRAPY_SETTINGS_MODULE=scrapy_forager.settings."""

from scrapy_forager.spiders import defaults as _defaults

BOT_NAME = "forager"
ADDONS = {"scrapy_forager.Addon": 0}
SPIDER_MODULES = ["scrapy_forager.spiders.forager"]  # `scrapy list` and scrapyd load no add-ons

# Add a page or an address where site owners can reach you: -s USER_AGENT="forager/0.2 (+https://...)"
USER_AGENT = "forager/0.2 (scrapy-forager)"
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY = 1.0
CONCURRENT_REQUESTS = 32

# The `forager` spider has these in any project. Here every spider has them.
globals().update(_defaults.SAFE_SETTINGS)
FEED_EXPORTERS = dict(_defaults.SAFE_EXPORTERS)

LOG_LEVEL = "INFO"
FEED_EXPORT_ENCODING = "utf-8"

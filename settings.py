"""A ready Scrapy project: SCRAPY_SETTINGS_MODULE=scrapy_forager.settings."""

BOT_NAME = "forager"
ADDONS = {"scrapy_forager.Addon": 0}
SPIDER_MODULES = ["scrapy_forager.spiders.forager"]  # `scrapy list` and scrapyd load no add-ons

# Add a page or an address where site owners can reach you: -s USER_AGENT="forager/0.1 (+https://...)"
USER_AGENT = "forager/0.1 (scrapy-forager)"
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY = 1.0
CONCURRENT_REQUESTS = 32

DOWNLOAD_MAXSIZE = 16 * 2**20
DOWNLOAD_TIMEOUT = 60
DOWNLOAD_VERIFY_CERTIFICATES = True
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {"csv": "scrapy_forager.pipelines.spreadsheet.SpreadsheetCsvExporter"}

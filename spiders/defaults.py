"""What keeps the `forager` spider safe in any project. Scrapy's defaults suit sites that one knows."""

from scrapy.settings import BaseSettings

from scrapy_forager.pages.limits import MAX_BODY

SAFE_SETTINGS = {
    "DOWNLOAD_MAXSIZE": MAX_BODY,
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}
SAFE_EXPORTERS = {
    "csv": "scrapy_forager.pipelines.spreadsheet.SpreadsheetCsvExporter",
    "xml": "scrapy_forager.pipelines.xml_feeds.WellFormedXmlExporter",
}


def set_safe_defaults(settings: BaseSettings) -> None:
    """Below a project's priority, so that its own values stand."""
    settings.setdict(SAFE_SETTINGS, priority="addon")
    # FEED_EXPORTERS is replaced whole by whoever sets it, even for another format.
    settings.set("FEED_EXPORTERS_BASE", settings.getdict("FEED_EXPORTERS_BASE") | SAFE_EXPORTERS, "addon")


def skip_remote_control(settings: BaseSettings) -> None:
    """Scrapy would import it, and with it aiohttp, only to find that it is off."""
    if not settings.getbool("REMOTE_CONTROL_ENABLED"):
        off = {"scrapy.extensions.remote_control.RemoteControl": None}
        settings.set("EXTENSIONS_BASE", settings.getdict("EXTENSIONS_BASE") | off, "addon")

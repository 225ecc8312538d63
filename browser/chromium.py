"""The browser of one crawl, on a thread and an event loop of its own."""

from concurrent.futures import Future

from scrapy_forager.browser.messages import Fetcher, Rendered, Resource


class Browser:
    def __init__(self, executable: str, user_agent: str) -> None:
        """Nothing is started until the first page."""

    def render(self, url: str, document: Resource, fetch: Fetcher) -> Future[Rendered]:
        """The future fails with RenderError or LaunchError. Pages beyond the bound wait their turn."""
        raise NotImplementedError

    def close(self) -> None:
        """Pages that are still open fail."""

"""The kind of spider whose frontier is made of plain URLs."""

from collections.abc import Awaitable, Callable, Collection

from scrapy import Request, Spider
from scrapy.http import Response

from scrapy_forager.model.reasons import Reason
from scrapy_forager.model.records import UrlRecord
from scrapy_forager.pages.parsed import ParsedPage


class UrlSpider(Spider):
    """A spider that needs no Request for a link until its turn comes, and keeps its pages between runs."""

    watching = False  # whether it stays up when there is nothing to fetch

    @property
    def seed_hosts(self) -> Collection[str]:
        raise NotImplementedError

    @property
    def seed_urls(self) -> Collection[str]:
        raise NotImplementedError

    def request_for(self, record: UrlRecord) -> Request:
        raise NotImplementedError

    def login_for(self, request: Request) -> bytes | None:
        """The value of its Authorization header."""
        raise NotImplementedError

    def has_login(self, url: str) -> bool:
        """Whether the user has given cookies or a login for the URL's site, by any way."""
        raise NotImplementedError

    def act_refusal(self, url: str, sign: str | None) -> Reason | None:
        """Why the URL is not to be fetched under a login. `sign` is what a link to it has shown."""
        raise NotImplementedError

    async def read(self, request: Request, response: Response) -> ParsedPage:
        raise NotImplementedError

    async def confirm(
        self, request: Request, response: Response, fetch_again: Callable[[], Awaitable[Response | None]]
    ) -> Response:
        """Find out whether a page's short edits are noise. Gives the answer to go on with."""
        raise NotImplementedError

    def refusal(self, url: str, *, linked: bool = True, named_for: str | None = None) -> Reason | None:
        """Why the URL is not to be fetched, if it is not. Fewer rules apply where a redirect leads."""
        raise NotImplementedError

    def denial(self, url: str) -> Reason | None:
        """The refusal by `deny` alone."""
        raise NotImplementedError

    def keeps(self, url: str) -> bool:
        raise NotImplementedError

    def seed_refusal(self, record: UrlRecord) -> Reason | None:
        """Why a URL that was queued as a seed is not to be fetched after all, if it is not."""
        raise NotImplementedError

    def seed_error(self) -> str | None:
        """Why none of the seeds could be fetched, if none could. It waits for the store."""
        raise NotImplementedError

    def seed_moved(self, seed: str, target: str) -> None:
        raise NotImplementedError

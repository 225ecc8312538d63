"""Which addresses may be fetched. Every request passes here, so links and redirects are alike."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError
from scrapy.http import Response

from scrapy_forager.middlewares.dns import Address, Names, parse_address, unmapped
from scrapy_forager.model.reasons import Code, Reason
from scrapy_forager.model.records import State
from scrapy_forager.options import Guess, Options
from scrapy_forager.pages.urls import domain_of, host_of
from scrapy_forager.scheduler_ext.component import Component
from scrapy_forager.scheduler_ext.context import CrawlContext
from scrapy_forager.scheduler_ext.faults import Refusal

_ADVICE = (
    "Requests to private addresses that no start request is on: %d."
    " To refuse such requests, add 'private-address' to FORAGER_GUESSES."
)


def listed_refusal(address: Address, options: Options) -> Reason | None:
    if any(address in network for network in options.deny_ips):
        return Reason(Code.DENIED_ADDRESS, f"{address} is in FORAGER_DENY_IPS")
    if options.allow_ips and not any(address in network for network in options.allow_ips):
        return Reason(Code.DENIED_ADDRESS, f"{address} is not in FORAGER_ALLOW_IPS")
    return None


class AddressMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._guesses, self._options = context.guesses, context.options
        self._pacer, self._start_hosts = context.pacer, context.start_hosts
        self._tracker, self._url_spider = context.tracker, context.url_spider
        cached = crawler.settings.getbool("DNSCACHE_ENABLED")
        self._names = Names(crawler.settings.getint("DNSCACHE_SIZE") if cached else 0)
        options = context.options
        self._guards = bool(Guess.PRIVATE_ADDRESS in options.guesses or options.allow_ips or options.deny_ips)
        self._admitted: set[Address] = set()  # private addresses that a seed is on
        self._signals = crawler.signals
        crawler.signals.connect(self._opened, signals.spider_opened)

    def _opened(self) -> None:
        if not self._tracker.schedules:  # our own scheduler notes the start requests itself
            self._signals.connect(self._note_start, signals.request_scheduled)

    def _note_start(self, request: Request) -> None:
        meta = request.meta
        # Redirects inherit the mark, and so does a link whose spider copies `meta`.
        if meta.get("is_start_request") and not (meta.get("depth") or meta.get("redirect_urls")):
            self._start_hosts.add(host_of(request.url))

    async def process_request(self, request: Request) -> None:
        host = host_of(request.url)
        # A proxy resolves names itself, and maybe to other addresses than we would.
        if not request.url.startswith("http") or (request.meta.get("proxy") and not parse_address(host)):
            return
        addresses = await self._names.addresses(host)
        if not addresses:
            if self._guards:  # a second lookup, by the download handler, would go unchecked
                raise CannotResolveHostError(f"DNS lookup failed: no results for hostname lookup: {host}.")
            return
        for address in addresses:
            await self._check(address, host)
        self._pacer.locate(host, str(addresses[0]))

    async def process_response(self, request: Request, response: Response) -> Response:
        """Some download handlers resolve names themselves, and may have got another answer."""
        if self._guards and response.ip_address and not request.meta.get("proxy"):
            await self._check(unmapped(response.ip_address), host_of(request.url))
        return response

    async def _check(self, address: Address, host: str) -> None:
        options = self._options
        if refusal := listed_refusal(address, options):
            raise Refusal(State.BLOCKED, refusal)
        if options.allow_ips or address in self._admitted or address.is_global:
            return
        if await self._holds_a_seed(address, host):
            self._admitted.add(address)
        elif self._guesses.acts_on(Guess.PRIVATE_ADDRESS, host):
            reason = Reason(
                Code.PRIVATE_ADDRESS, f"no seed is on {address}; list it in FORAGER_ALLOW_IPS to fetch it"
            )
            raise Refusal(State.BLOCKED, reason)
        else:
            self._guesses.advise(Guess.PRIVATE_ADDRESS, _ADVICE)

    async def _holds_a_seed(self, address: Address, host: str) -> bool:
        spider = self._url_spider
        seeds = spider.seed_hosts if spider else self._start_hosts
        if host in seeds or str(address) in seeds:
            return True
        # A resumed run may not have met its seeds. Of very many, only the host's relatives are looked up.
        for seed in [seed for seed in seeds if len(seeds) <= 20 or domain_of(seed) == domain_of(host)]:
            if address in await self._names.addresses(seed):
                return True
        return False

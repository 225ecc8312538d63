"""A site with all that an ordinary spider may rely on, and spiders that rely on it."""

import json
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import parse_qs, urlsplit

import scrapy
from scrapy import FormRequest, Request, signals
from scrapy.http import JsonRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider

from scrapy_forager.commands.web.server import Reply
from support.sites import moved, page, prose

PRODUCTS = 6
SPIDERS = {"SPIDER_MODULES": ["support.shop"]}


class Shop:
    """Each login form has a new token, and the account pages need the cookie that it leads to."""

    def __init__(self, orders=3):
        self.orders = orders
        self._tokens = count()
        self._asked = Counter()

    def __call__(self, hit):
        url = urlsplit(hit.path)
        _, section, name, *_ = [*url.path.split("/"), ""]
        answer = getattr(self, section.replace(".", "_") or "home", None)
        return answer and (Reply(reply) if isinstance(reply := answer(hit, name), str) else reply)

    def home(self, hit, name):
        return page("home", *(f"/product/{n}" for n in range(PRODUCTS)), "/old/0", "/refresh", "/status/404")

    def robots_txt(self, hit, name):
        return f"User-agent: *\nDisallow: /private\nSitemap: http://{hit.headers['Host']}/sitemap.xml\n"

    def sitemap_xml(self, hit, name):
        urls = "".join(f"<url><loc>http://{hit.headers['Host']}/product/{n}</loc></url>" for n in range(3))
        return Reply(f"<urlset>{urls}</urlset>", headers={"Content-Type": "text/xml"})

    def product(self, hit, name):
        head = '<link rel="canonical" href="/product/0">'
        return page(f"Shirt {name}", "/", "/product/0?ref=related", head=head, text=prose("shirt"))

    def login(self, hit, name):
        if hit.method == "GET":
            return f"<input value={next(self._tokens)}>"
        return moved("/account", **{"Set-Cookie": f"user={parse_qs(hit.body.decode())['user'][0]}; Path=/"})

    def account(self, hit, name):
        if "Cookie" not in hit.headers:
            return moved("/login")
        links = () if name else (f"/account/{n}" for n in range(self.orders))
        return Reply(page(hit.headers["Cookie"], *links), delay=0.01)

    def search(self, hit, name):
        return hit.body.decode()

    def echo(self, hit, name):
        return json.dumps([hit.method, hit.headers.get("Cookie"), hit.headers.get("X-Own"), hit.body.hex()])

    def status(self, hit, name):
        return Reply("no", int(name))

    def old(self, hit, name):
        return moved(f"/echo/moved{name}", 301)

    def refresh(self, hit, name):
        return page("wait", head='<meta http-equiv="refresh" content="0;url=/echo/refreshed">')

    def flaky(self, hit, name):
        self._asked[hit.path] += 1
        return Reply("at last", 500 if self._asked[hit.path] % 2 else 200)

    def file(self, hit, name):
        return Reply(f"content of {name}", headers={"Content-Type": "text/plain"})


@dataclass
class Review:
    product: str
    stars: list = field(default_factory=list)


class Product(scrapy.Item):
    sku = scrapy.Field()
    body = scrapy.Field()


class SignedRequest(Request):
    def __init__(self, *arguments, signature=None, **options):
        super().__init__(*arguments, **options)
        self.signature = signature


class QueryBlindFingerprinter:
    def fingerprint(self, request):
        return f"{request.method} {request.url.partition('?')[0]} ".encode() + request.body


class ProxyMiddleware:
    def __init__(self, proxy):
        self._proxy = proxy

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.settings["SHOP_PROXY"])

    def process_request(self, request):
        request.meta["proxy"] = self._proxy


def path_of(response):
    return "/" + response.url.split("/", 3)[3]


class AccountSpider(scrapy.Spider):
    name = "account"
    users = ("ann",)

    async def start(self):
        for user in self.users:
            yield Request(f"{self.site}/login", self.log_in, meta={"cookiejar": user}, dont_filter=True)

    def log_in(self, response):
        user = response.meta["cookiejar"]
        form = {"user": user, "password": "hunter2", "token": response.css("input::attr(value)").get()}
        yield Request(f"{self.site}/echo/help", self.ignore)
        yield FormRequest(
            response.url, self.account, formdata=form, meta={"cookiejar": user}, dont_filter=True
        )

    def account(self, response):
        jar = response.meta["cookiejar"]
        yield {"page": path_of(response), "cookie": response.css("title::text").get(), "jar": jar}
        for link in response.css("a::attr(href)").getall():
            yield response.follow(f"{link}?for={jar}", self.account, meta={"cookiejar": jar})

    def ignore(self, response):
        pass


class EverythingSpider(AccountSpider):
    name = "everything"
    users = ("ann", "bob")
    allowed_domains = ["127.0.0.1"]
    custom_settings = {"RETRY_TIMES": 1}

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        spider.afterthoughts, spider.totals, spider.sent, spider.dropped = [1, 2], [], set(), 0
        crawler.signals.connect(spider.idle, signals.spider_idle)
        crawler.signals.connect(spider.count_dropped, signals.request_dropped)
        return spider

    async def start(self):
        yield {"from": "start", "body": prose("start")}
        yield {"from": "start again", "body": prose("start")}
        async for request in super().start():
            yield request
        yield Request(f"{self.site}/", self.home)
        yield self.search(0)
        yield Request("data:,inline", self.show)

    def get(self, path, callback=None, **options):
        return Request(self.site + path, callback or self.show, errback=self.failed, **options)

    def home(self, response):
        for n in range(PRODUCTS):
            yield self.get(f"/product/{n}", self.product, meta={"item": Product(sku=n)}, priority=n)
        yield self.get("/product/0")
        yield from (self.get("/echo/again", dont_filter=True) for _ in range(3))
        own = {"cookies": {"a": "b"}, "headers": {"X-Own": "é"}, "meta": {"cookiejar": 1}}
        yield self.get("/echo/own", method="PUT", body=b"\xff\x00", **own)
        yield JsonRequest(f"{self.site}/echo/json", self.__private, data={"a": [1]})
        yield from map(self.get, ("/old/1", "/refresh", "/flaky", "/status/404", "/status/500", "/private"))
        yield self.get("/old/2", meta={"dont_redirect": True})
        yield self.get("/old/3", meta={"handle_httpstatus_list": [301]})
        yield self.get("/status/410", meta={"handle_httpstatus_list": range(400, 500)})
        yield Request(self.closed_port, errback=self.failed)
        yield Request("http://elsewhere.test/", errback=self.failed)
        review = Review("shirt")
        for n in range(4):
            yield self.get(f"/echo/stars{n}", self.stars, cb_kwargs={"review": review, "stars": (n,)})
        yield self.get("/echo/total", self.total, meta={"totals": self.totals})
        self.sent.add(kept := self.get("/echo/kept", self.kept))
        yield kept
        yield self.get("/echo/lambda", lambda response: {"from": "a lambda"})
        yield self.get("/echo/live", self.live, meta={"response": response})
        yield SignedRequest(f"{self.site}/echo/signed", self.signed, signature="x")

    def search(self, number):
        return FormRequest(
            f"{self.site}/search", self.results, formdata={"page": str(number)}, cb_kwargs={"number": number}
        )

    def results(self, response, number):
        yield {"results": response.text, "depth": response.meta["depth"]}
        yield self.search(min(number + 1, 4))

    def product(self, response):
        response.meta["item"]["body"] = response.css("p::text").get()
        yield response.meta["item"]
        yield {"file_urls": [f"{self.site}/file/{response.meta['item']['sku']}.txt"]}

    def stars(self, response, review, stars):
        review.stars = sorted([*review.stars, *stars])
        if len(review.stars) == 4:
            yield review

    def total(self, response):
        response.meta["totals"].append(1)

    def kept(self, response):
        return {"the request that was sent": response.request in self.sent}

    def live(self, response):
        return {"came from": path_of(response.meta["response"])}

    def signed(self, response):
        return {"signature": response.request.signature}

    def __private(self, response):
        return self.show(response)

    def show(self, response):
        hops = response.meta.get("redirect_reasons")
        return {"url": response.url, "status": response.status, "answer": response.text, "hops": hops}

    def failed(self, failure):
        response = getattr(failure.value, "response", None)
        kind = next(kind for kind in failure.type.__mro__ if kind.__module__.startswith("scrapy."))
        return {"failed": failure.request.url, "error": kind.__name__, "status": response and response.status}

    def count_dropped(self):
        self.dropped += 1

    def idle(self):
        if self.afterthoughts:
            self.crawler.engine.crawl(self.get(f"/echo/idle{self.afterthoughts.pop()}", self.summary))

    def summary(self, response):
        return {"idle": path_of(response), "totals": self.totals, "dropped": self.dropped}


class RulesSpider(CrawlSpider):
    name = "rules"
    rules = (Rule(LinkExtractor(), "found", follow=True),)

    async def start(self):
        yield Request(f"{self.site}/", dont_filter=True)

    def found(self, response):
        """
        @url data:text/html,<p>hello
        @returns items 1 1
        """
        return {
            "url": response.url,
            "link": response.meta.get("link_text"),
            "body": response.css("p::text").get(),
        }


class MapSpider(SitemapSpider):
    name = "map"

    async def start(self):
        self.sitemap_urls = [f"{self.site}/robots.txt"]
        async for request in super().start():
            yield request

    def parse(self, response):
        return {"url": response.url}


class PrioritySpider(scrapy.Spider):
    name = "priorities"
    custom_settings = {"CONCURRENT_REQUESTS": 1}

    async def start(self):
        yield Request(f"{self.site}/")

    def parse(self, response):
        for priority in (0, 5, -3, 100, 1, -50):
            yield Request(f"{self.site}/echo/{priority}", self.found, priority=priority)

    def found(self, response):
        return {"priority": response.request.priority}

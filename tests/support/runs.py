"""Spiders and sites for one run after another: a nightly list, a catalogue and an API with tokens."""

import json
from itertools import count

import scrapy
from scrapy.exceptions import CloseSpider

from scrapy_forager.commands.web.server import Reply
from support.sites import moved

SPIDERS = {"SPIDER_MODULES": ["support.runs"], "CONCURRENT_REQUESTS": 2, "LOG_LEVEL": "INFO"}


def as_json(value):
    return Reply(json.dumps(value), headers={"Content-Type": "application/json"})


class News:
    """Lists its articles five to a page, newest first."""

    def __init__(self):
        self.newest = 100

    def __call__(self, hit):
        first = self.newest - 5 * int(hit.path.rpartition("/")[2])
        return as_json(list(range(first, first - 5, -1)))


class NightlySpider(scrapy.Spider):
    name = "nightly"

    async def start(self):
        yield scrapy.Request(f"{self.site}/0", cb_kwargs={"page": 0})

    def parse(self, response, page):
        yield response.follow(f"/{page + 1}", cb_kwargs={"page": page + 1})
        for article in response.json():
            if article <= self.settings.getint("LAST_SEEN"):
                raise CloseSpider("caught up")
            yield {"article": article}


class CatalogueSpider(scrapy.Spider):
    name = "catalogue"

    def __init__(self, site, cat, **others):
        super().__init__(**others)
        self.start_urls = [f"{site}/{cat}"]

    def parse(self, response):
        yield from (response.follow(f"{response.url}/{n}", self.product) for n in range(30))

    def product(self, response):
        yield {"product": "/".join(response.url.split("/")[3:])}


class Api:
    """Four lists of ten records, for the bearer of the latest token. `refusal` is what others get."""

    def __init__(self, refusal=None):
        self.login_status, self.forbidden = 200, ()
        self._refusal = refusal or Reply("", 401)
        self._tokens = count()
        self._token = None

    def __call__(self, hit):
        kind, _, number = hit.path[1:].partition("/")
        if kind == "login":
            self._token = f"token{next(self._tokens)}"
            return Reply(self._token, self.login_status)
        if hit.headers.get("Authorization") != self._token:
            return self._refusal
        if hit.path in self.forbidden:
            return Reply("", 403)
        if kind == "record":
            return as_json({"record": int(number)})
        links = [f"/record/{10 * int(number) + n}" for n in range(10)] if number else None
        return as_json(links or [f"/list/{n}" for n in range(4)])


REFUSALS = {
    "401": Reply("", 401),
    "403": Reply("", 403),
    "a redirect to the login": moved("/login"),
    "a login form": Reply("<form><input name=user><input type='password' name=word></form>"),
}


class ApiSpider(scrapy.Spider):
    name = "api"

    async def start(self):
        yield scrapy.Request(f"{self.site}/login", self.logged_in, dont_filter=True)

    def logged_in(self, response):
        if response.text:
            yield response.follow("/list", headers={"Authorization": response.text})

    def parse(self, response):
        if isinstance(answer := response.json(), dict):
            yield answer
        else:
            headers = {"Authorization": response.request.headers["Authorization"]}
            yield from (response.follow(link, headers=headers, errback=self.failed) for link in answer)

    def failed(self, failure):
        yield {"failed": failure.request.url.rpartition("/")[2]}


class OpenSpider(ApiSpider):
    name = "open"

    async def start(self):
        yield scrapy.Request(f"{self.site}/list", headers={"Authorization": "none"}, dont_filter=True)


class SignedSpider(ApiSpider):
    name = "signed"

    def logged_in(self, response):
        yield response.follow(f"/{response.text}/list/0", headers={"Authorization": "none"})

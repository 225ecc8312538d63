"""An ordinary spider with secrets on its requests, for comparing its hops with those of stock Scrapy."""

from scrapy import Request, Spider

HOPPING = {"SPIDER_MODULES": [__name__]}


class HoppingSpider(Spider):
    name = "hopping"
    dont_filter = ""

    async def start(self):
        for url in self.seeds.split(","):
            yield Request(
                url,
                headers={"X-Api-Key": "secret"},
                cookies={"given": "secret"},
                errback=self.failed,
                dont_filter=bool(self.dont_filter),
                cb_kwargs={"seed": url},
            )

    def parse(self, response, seed):
        hop = response.meta.get("forager_next_hop")
        yield {"seed": seed, "url": response.url, "body": response.body.decode("latin-1"), "hop": hop}
        if b"own request" in response.body:
            yield Request(response.urljoin("/own"), meta=response.meta, cb_kwargs={"seed": seed})

    def failed(self, failure):
        yield {"seed": failure.request.cb_kwargs["seed"], "url": failure.request.url, "body": "failed"}


class Signer:
    def process_request(self, request):
        request.headers["X-Signature"] = "secret"
        request.cookies["signed"] = "secret"

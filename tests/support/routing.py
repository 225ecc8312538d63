"""What stands in for a browser on a site with routes, and a spider of a project's own."""

from scrapy import Request, Spider

from support.sites import page

CANONICAL = '<link rel=canonical href="/app/">'
GUIDES = [f"#/guide/{name}" for name in "abcdefghijklmnopqrst"]


class Router:
    def process_response(self, request, response):
        route = request.url.partition("#")[2].partition("?")[0]
        if not route or response.status != 200:
            return response
        is_known = f"#{route}" in GUIDES or route == "/start"
        body = page(route, head=CANONICAL) if is_known else page("Page not found", text="It does not exist.")
        return response.replace(url=request.url, body=body)


class OwnSpider(Spider):
    name = "own"

    async def start(self):
        for route in ("#/a", "#/b"):
            yield Request(self.url + route)

    def parse(self, response):
        yield {"url": response.url}
